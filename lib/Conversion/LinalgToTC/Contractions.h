//===- Contractions.h - Sums of products in linalg --------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H
#define TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// Whether a sum that starts from `init` need not read it.
bool isZeroOrUndefined(Value init);

/// The group with a contraction that replaces a sum of products.
FailureOr<SmallVector<Value>> importContraction(ImplicitLocOpBuilder &b,
                                                linalg::LinalgOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_CONTRACTIONS_H
