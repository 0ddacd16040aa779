//===- Reductions.h - Reductions and softmax --------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_REDUCTIONS_H
#define TC_LIB_CONVERSION_LINALGTOTC_REDUCTIONS_H

#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// Gives `operand` one dimension for all of `summed`, as its last.
Mapped mergeSummedDims(ImplicitLocOpBuilder &b, Mapped operand,
                       ArrayRef<AffineExpr> summed);

/// Whether `op`, which reduces, is meant for Tensor Cores.
bool isProduct(linalg::LinalgOp op);

/// Any other op that reduces becomes a `tc.group` with its results.
FailureOr<SmallVector<Value>> importReduction(ImplicitLocOpBuilder &b,
                                              linalg::LinalgOp op);

FailureOr<SmallVector<Value>> importSoftmax(ImplicitLocOpBuilder &b,
                                            linalg::SoftmaxOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_REDUCTIONS_H
