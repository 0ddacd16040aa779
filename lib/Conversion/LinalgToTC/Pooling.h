//===- Pooling.h - Reductions over windows ----------------------*- C++ -*-===//
//
// The group of a pooling has the taps of the window as its reduced dimensions,
// and looks the pixel up:
//
//   %pixel = tc.lookup %image[%n, 2 * %y + %dy - 1, 2 * %x + %dx - 1, %c]
//   %term  = arith.select %inside, %pixel, %padding
//   %most  = tc.reduce maximumf %term along [dy, dx]
//
// Its kernel loops over the taps with whole tiles of the result.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_POOLING_H
#define TC_LIB_CONVERSION_LINALGTOTC_POOLING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// Makes each reduction that is not meant for Tensor Cores read its windowed
/// inputs with `tensor.extract`, through any `tensor.pad` with one value.
void lookUpWindows(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_POOLING_H
