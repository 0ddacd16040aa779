//===- Convolution.h - The loops over taps and channels ---------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H

#include "tc/Dialect/TC/Strategies/Gemm/Products.h"

namespace mlir::tc {

/// Where a convolution's tile lies.
struct ConvWork {
  ConvWork(TileScope &scope, const Gemm &gemm);
  /// A tile that starts at any position.
  ConvWork(Value first, Value column)
      : column(column), first(first), isPerImage(true) {}

  /// Its group, if there are several.
  SmallVector<Value, 1> groups;
  /// The numbers of the tile along the positions and the output channels.
  Value row, column;
  /// Its first position among those of all images.
  Value first;
  /// Whether `row` counts within an image, so that `first` is no multiple of
  /// the tile's rows.
  bool isPerImage;
};

/// Emits an implicit GEMM for one tile, and returns its accumulator. `image`
/// has a window, and `filter` has one batch for each spatial dimension.
Value emitConvolution(ImplicitLocOpBuilder &b, const Summation &summation,
                      KernelOperand image, KernelOperand filter,
                      const ConvWork &work);

/// `sums` are a tile of such a GEMM, whose filter is block diagonal. Returns
/// them without the NaNs that the zeros outside the blocks made of another
/// block's infinities and NaNs. If `work` has no group, the columns and the
/// image's channels run over all groups.
Value isolateDiagonalBlocks(ImplicitLocOpBuilder &b, const Gemm &gemm,
                            KernelOperand image, KernelOperand filter,
                            const ConvWork &work, Value sums);

/// Operand `index` of `gemm` in the type of its sums, for ordinary cores.
Value widenFactor(ImplicitLocOpBuilder &b, const Gemm &gemm, unsigned index,
                  Value factor);
/// `sum + lhs * rhs`, elementwise, for such factors.
Value multiplyAdd(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sum);

/// `emitConvolution` where each column has one input channel of its own, on
/// ordinary cores. `filter` is one image, whose pixels are the taps.
Value emitDepthwise(ImplicitLocOpBuilder &b, const Summation &summation,
                    KernelOperand image, KernelOperand filter,
                    const ConvWork &work);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_CONVOLUTION_H
