//===- Passes.h - Passes on tile IR -----------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_TRANSFORMS_PASSES_H
#define TC_DIALECT_TILE_TRANSFORMS_PASSES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tile {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_TRANSFORMS_PASSES_H
