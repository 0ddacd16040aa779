//===- Pieces.h - Pads and concatenations as indexing -----------*- C++ -*-===//

#ifndef TC_DIALECT_TC_FUSION_PIECES_H
#define TC_DIALECT_TC_FUSION_PIECES_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tc {

/// Makes one group of the chain of updates that ends with `last`, if that does
/// better than a kernel for each piece. Returns whether it did.
bool indexChain(tensor::InsertSliceOp last);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_PIECES_H
