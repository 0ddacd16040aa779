//===- Gather.h - Gathers as look-ups ---------------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_GATHER_H
#define TC_LIB_CONVERSION_LINALGTOTC_GATHER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"

namespace mlir::tc {

/// An `i64`. Integers are signed, but an `i1` is 0 or 1.
Value widenIndex(ImplicitLocOpBuilder &b, Value index);

Value importGather(ImplicitLocOpBuilder &b, tensor::GatherOp op);

/// Makes the body of `op` read with `tensor.extract` each input whose map does
/// more than permute and broadcast. An index out of bounds fails the call.
void gatherInputs(ImplicitLocOpBuilder &b, linalg::LinalgOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_GATHER_H
