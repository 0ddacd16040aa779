//===- Contractions.h - Sums of products in linalg --------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H
#define TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H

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

/// The `tc.group` with factors that replaces such an op.
FailureOr<SmallVector<Value>> importContraction(ImplicitLocOpBuilder &b,
                                                linalg::LinalgOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H
