//===- Slices.h - Pads and concatenations as slices -------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_SLICES_H
#define TC_LIB_CONVERSION_LINALGTOTC_SLICES_H

#include "mlir/IR/Operation.h"

namespace mlir::tc {

/// Rewrites each `tensor.pad` and `tensor.concat` under `root` as fills and
/// inserted slices, and each slice that MLIR would fold wrongly as a slice and
/// a reshape.
void decomposeIntoSlices(Operation *root);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_SLICES_H
