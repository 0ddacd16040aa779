//===- Positions.h - Indices and look-ups, on tiles -------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_POSITIONS_H
#define TC_LIB_CONVERSION_TCTOTILE_POSITIONS_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"

namespace mlir::tc {

/// Gives each table of `op` the type that a kernel takes, or fails with an
/// error.
LogicalResult prepareTables(FusedOp op);

/// Makes the indices and reductions of `op` name the dimensions of `nest`.
void renumberDims(FusedOp op, const LoopNest &nest);

/// Each element's position along `dim`, in the tile of `shape` that `place`
/// names with one index for each batch, and its row and column.
Value emitPositions(ImplicitLocOpBuilder &b, tile::Coord shape,
                    ValueRange place, size_t dim);

/// Reads `table`, a kernel's argument, at the tiles `indices`. With
/// `followsColumns`, the last of them is the position along the columns.
Value emitLookup(ImplicitLocOpBuilder &b, Value table, ValueRange indices,
                 bool followsColumns);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_POSITIONS_H
