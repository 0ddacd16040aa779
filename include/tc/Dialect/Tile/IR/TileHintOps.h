//===- TileHintOps.h - Ops that change no result ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEHINTOPS_H
#define TC_DIALECT_TILE_IR_TILEHINTOPS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#define GET_OP_CLASSES
#include "tc/Dialect/Tile/IR/TileHintOps.h.inc"

#endif // TC_DIALECT_TILE_IR_TILEHINTOPS_H
