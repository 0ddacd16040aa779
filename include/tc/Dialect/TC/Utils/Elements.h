//===- Elements.h - Reading a tensor at computed indices --------*- C++ -*-===//
//
// These build index arithmetic in the region of a `tc.group`. It is unsigned,
// and has 32 bits wherever the sizes allow. An index before the start of a
// tensor wraps around, and so counts as one past its end.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_ELEMENTS_H
#define TC_DIALECT_TC_UTILS_ELEMENTS_H

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

namespace mlir::tc {

/// An `i32` or an `i64` for each dimension of a tensor.
using Indices = SmallVector<tile::Int>;

/// The positions along the first `count` dimensions of the group.
Indices createPositions(ImplicitLocOpBuilder &b, unsigned count);
/// The dimension whose position `index` is, if it is just that.
std::optional<unsigned> matchPosition(Value index);
/// A size or an offset of the host, as an integer of `bits`.
tile::Int createNumber(ImplicitLocOpBuilder &b, OpFoldResult number,
                       unsigned bits = 32);

/// Reads `table` with a speculative `tc.lookup`.
Value readElement(ImplicitLocOpBuilder &b, Value table,
                  ArrayRef<tile::Int> indices);

/// Whether `op` is a slice, a reshape or a cast of its first operand.
bool isView(Operation *op);
/// The tensor of which `value` is a view, or else itself.
Value skipViews(Value value);
/// Where the element of `view` at `indices` lies in its operand.
Indices getSourceIndices(ImplicitLocOpBuilder &b, Operation *view,
                         ArrayRef<tile::Int> indices);

/// The sizes of `tensor`, built before `user` from the operands of the ops that
/// make it. A `tensor.dim` would count as a use of it, and hinder fusion.
SmallVector<OpFoldResult> resolveSizes(Operation *user, Value tensor);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_ELEMENTS_H
