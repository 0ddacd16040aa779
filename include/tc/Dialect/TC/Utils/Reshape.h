//===- Reshape.h - Rearranging tensors, for rewrites ------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_RESHAPE_H
#define TC_DIALECT_TC_UTILS_RESHAPE_H

#include "tc/Dialect/TC/Utils/Groups.h"

namespace mlir::tc {

bool isReshape(Operation *op);
/// Whether `op` is a cast, or a reshape that only adds sizes of 1.
bool keepsSizes(Operation *op);
/// The op that makes `value`, before any reshapes.
Operation *skipReshapes(Value value);
/// Whether `value` is all of some memory, in row-major order.
bool isDense(Value value);

/// All sizes of a tensor, as `index` values that fold where they are static.
SmallVector<Value> getSizes(ImplicitLocOpBuilder &b, Value tensor);

/// A tensor that has all of `sizes` that are constant in its type.
RankedTensorType getTensorType(ValueRange sizes, Type element);

/// A `tc.group` whose dimension i is dimension `order[i]` of `tensor`.
Value permute(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> order);

/// The order with which `permute` made `tensor`, and from what; or null.
std::pair<Value, SmallVector<int64_t>> matchPermute(Value tensor);

/// Dimension i of the result takes the next `counts[i]` dimensions of `tensor`.
/// For 0 it has size 1.
Value collapse(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> counts);

/// The inverse: dimension i of `tensor` becomes the next `counts[i]` of
/// `sizes`.
Value expand(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> counts,
             ValueRange sizes);

/// `size` elements of dimension `dim`, from `offset` on and `step` apart.
struct Cut {
  int64_t dim, offset = 0, size, step = 1;
};

/// The slice that `cuts` give. It has all of any other dimension.
Value slice(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Cut> cuts);

/// `whole` with that slice replaced by `part`.
Value insert(ImplicitLocOpBuilder &b, Value part, Value whole,
             ArrayRef<Cut> cuts);

/// The sizes of a channels-last image as those of a matrix, with a row for each
/// pixel.
SmallVector<Value> flattenPixels(ImplicitLocOpBuilder &b, ValueRange sizes);

/// `tensor` as `type`, which differs at most in which sizes are static.
Value castTo(ImplicitLocOpBuilder &b, Value tensor, Type type);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_RESHAPE_H
