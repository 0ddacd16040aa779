//===- Parts.h - Adding the parts of a split K ------------------*- C++ -*-===//
//
// Both ways add the parts in the order of their numbers, so they give the same
// bits as each other, and in every run.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_PARTS_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_PARTS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

/// Takes the number of a piece of rows in its tile, how many pieces the tile
/// has, and the piece of each total.
using FinishPiece =
    function_ref<void(Value piece, int64_t pieces, ValueRange totals)>;

/// Adds `sums` over the blocks of a cluster, among which this one has the rank
/// `part`. The blocks share out the tile's rows, and each finishes its own.
void addInCluster(ImplicitLocOpBuilder &b, tile::KernelOp kernel, Value part,
                  ValueRange sums, FinishPiece finish);

/// `scratch` is a memref of the parts of each product in turn, and then the
/// batches, rows and columns. `indices` name a tile in the last three.
void storePart(ImplicitLocOpBuilder &b, Value scratch, Value part,
               ValueRange indices, ValueRange sums);

/// The total of each product for a tile of `shape`.
SmallVector<Value> addStoredParts(ImplicitLocOpBuilder &b, Value scratch,
                                  int64_t parts, tile::Coord shape,
                                  ValueRange indices);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_PARTS_H
