//===- Gather.h - tensor.gather as a look-up --------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_GATHER_H
#define TC_LIB_CONVERSION_LINALGTOTC_GATHER_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"

namespace mlir::tc {

Value importGather(ImplicitLocOpBuilder &b, tensor::GatherOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_GATHER_H
