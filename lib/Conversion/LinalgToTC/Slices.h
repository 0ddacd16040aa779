//===- Slices.h - Data movement as slices and reshapes ----------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_SLICES_H
#define TC_LIB_CONVERSION_LINALGTOTC_SLICES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// Rewrites each pad, concatenation, `tensor.reshape` and rank-reducing slice
/// with fills, `tensor.expand_shape`, `tensor.collapse_shape` and slices that
/// keep their rank. It must run before any slice is canonicalized.
void decomposeIntoSlices(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_SLICES_H
