//===- Convolution.h - The loops over taps and channels ---------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H

#include "tc/Dialect/TC/Strategies/Gemm/Products.h"

namespace mlir::tc {

/// Emits an implicit GEMM for one tile, and returns its accumulator. `image`
/// has a window, and `filter` has one batch for each spatial dimension. `work`
/// is the group, if there are several, the tile's row and its column.
Value emitConvolution(ImplicitLocOpBuilder &b, const Summation &summation,
                      KernelOperand image, KernelOperand filter,
                      ValueRange work);

/// `sums` are a tile of such a GEMM, whose filter is block diagonal with blocks
/// of so many filters and channels. Returns them without the NaNs that the
/// zeros outside the blocks made of another block's infinities and NaNs.
Value isolateDiagonalBlocks(ImplicitLocOpBuilder &b, const Summation &summation,
                            KernelOperand image, KernelOperand filter,
                            ValueRange work, ArrayRef<int64_t> block,
                            Value sums);

/// `emitConvolution` where each column has one input channel of its own, on
/// ordinary cores. `filter` is one image, whose pixels are the taps.
Value emitDepthwise(ImplicitLocOpBuilder &b, const Summation &summation,
                    KernelOperand image, KernelOperand filter, ValueRange work);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H
