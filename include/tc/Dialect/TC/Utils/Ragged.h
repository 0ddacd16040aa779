//===- Ragged.h - Scalars that steer a whole tile ---------------*- C++ -*-===//
//
// A tile has one place in memory and one trip count. Where those come from
// tensors, the dimensions that they vary along must stay off the tile's axes:
//
//   scatter       table[rows[t], c] = x[t, c]             one t for each tile
//   ragged sum    y[r, c] = sum over k of                 one r for each tile
//                   k < count[r] ? x[start[r] + k, c] : 0
//
// The second is an ordinary reduction over the most terms that a row can have.
// Its loop stops at `count[r]`, so its time is that of the terms that exist.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_RAGGED_H
#define TC_DIALECT_TC_UTILS_RAGGED_H

#include "tc/Dialect/TC/IR/GroupDims.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::tc {

/// Whether `value`, in a group, is integer arithmetic on inputs, positions and
/// look-ups, which a thread can compute without a tile.
bool isScalarFormula(Value value);

/// The dimensions along which the places of the results of `group` vary.
DimSet getPlacedDims(GroupOp group, const GroupDims &dims);

/// The test `k < length` past which no reduction of `group` has any terms, and
/// nothing else has any work; or null. `length` is a scalar formula.
arith::CmpIOp findRaggedEnd(GroupOp group, const GroupDims &dims);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_RAGGED_H
