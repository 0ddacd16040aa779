//===- TileOps.td - Operations of the tile dialect ---------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEOPS_TD
#define TC_DIALECT_TILE_IR_TILEOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"
include "tc/Dialect/Tile/IR/TileIndexedOps.td"
include "tc/Dialect/Tile/IR/TileElementOps.td"
include "tc/Dialect/Tile/IR/TileLayoutOps.td"
include "tc/Dialect/Tile/IR/TileReductionOps.td"
include "tc/Dialect/Tile/IR/TileConcurrentOps.td"
include "tc/Dialect/Tile/IR/TileTeamOps.td"
include "tc/Dialect/Tile/IR/TileHintOps.td"

#endif // TC_DIALECT_TILE_IR_TILEOPS_TD
