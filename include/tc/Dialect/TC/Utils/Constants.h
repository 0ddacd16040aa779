//===- Constants.h - The data of constant tensors ---------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_CONSTANTS_H
#define TC_DIALECT_TC_UTILS_CONSTANTS_H

#include "mlir/IR/Builders.h"

namespace mlir::tc {

/// The bytes behind a `dense` or `dense_resource` attribute, which are not
/// copied. Any other attribute has none, and nor does an elided resource.
std::optional<ArrayRef<char>> getRawBytes(Attribute value);

/// Fails with an error at `loc` unless `value` has data for all its elements.
LogicalResult checkConstant(Location loc, ElementsAttr value);

/// `value` as a splat, if it is one or has a single element; otherwise null.
SplatElementsAttr getSplat(ElementsAttr value);

/// A tensor with the elements of `value`, which reads a `tc.table`.
Value createConstantTensor(ImplicitLocOpBuilder &b, ElementsAttr value);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_CONSTANTS_H
