//===- Narrow.h - Operands from before they were widened --------*- C++ -*-===//
//
// Front ends write an f16 linear layer as an f32 product of operands that they
// have extended to f32. That is what the f16 Tensor Cores compute from the
// original operands, without the two conversion kernels or 3xTF32.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_NARROW_H
#define TC_LIB_CONVERSION_LINALGTOTC_NARROW_H

#include "mlir/IR/Builders.h"

namespace mlir::tc {

struct NarrowType {
  Type type;
  bool isUnsigned = false;
};

/// The element type that `tensor` was exactly converted from, looking through
/// views, or else its own. What makes `tensor` must have been imported.
NarrowType getNarrowType(Value tensor);

/// `tensor` with elements of that type.
Value narrow(ImplicitLocOpBuilder &b, Value tensor);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_NARROW_H
