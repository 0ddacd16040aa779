//===- Convolutions.h - linalg's convolutions as tc.conv --------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H
#define TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// Rewrites each `linalg` op that is a convolution, and folds the pads before
/// every `tc.conv` into it.
LogicalResult importConvolutions(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_CONVOLUTIONS_H
