//===- PatchProducts.h - The K loop of a patch ------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_PATCHPRODUCTS_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_PATCHPRODUCTS_H

#include "tc/Dialect/TC/Strategies/Gemm/Products.h"

namespace mlir::tc {

/// Emits a convolution's products for the tile of `scope`, which is one of
/// Patches.h, and returns its accumulator.
Value emitPatchProducts(TileScope &scope, const Summation &summation);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_PATCHPRODUCTS_H
