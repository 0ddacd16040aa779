//===- Conv.h - What follows a convolution ----------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_FUSION_CONV_H
#define TC_DIALECT_TC_FUSION_CONV_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Whether `value` is the result of a product through a window, perhaps
/// reshaped.
bool isConvolution(Value value);

/// Whether `op`, which may be null, is an elementwise op that can join the
/// kernel of such a product.
bool followsConvolution(FusedOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_CONV_H
