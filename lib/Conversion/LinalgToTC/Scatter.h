//===- Scatter.h - Scatters as placed results -------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_SCATTER_H
#define TC_LIB_CONVERSION_LINALGTOTC_SCATTER_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"

namespace mlir::tc {

/// A scatter is an update of a slice, so it is in place where those are. The
/// slice has all the scattered pieces along one dimension with a step of 0, and
/// `tc.place` moves each piece to its coordinates.
Value importScatter(ImplicitLocOpBuilder &b, tensor::ScatterOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_SCATTER_H
