//===- Convolutions.h - linalg's convolutions as tc.conv --------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H
#define TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// Whether the body is `out + a * b`, with signed widening of `a` and `b`.
bool isSumOfProducts(linalg::LinalgOp op);

/// Whether a sum that starts from `init` need not read it.
bool isZeroOrUndefined(Value init);

/// The two inputs of such an op, in types that Tensor Cores multiply and sum in
/// enough bits.
FailureOr<SmallVector<Value>> getFactorsOf(ImplicitLocOpBuilder &b,
                                           linalg::LinalgOp op);

/// Rewrites each `linalg` op that is a convolution, and folds the pads before
/// every `tc.conv` into it.
LogicalResult importConvolutions(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H
