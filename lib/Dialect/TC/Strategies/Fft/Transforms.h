//===- Transforms.h - One transform, in a block -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H

#include "Points.h"

namespace mlir::tc::fft {

/// Applies `transform`, which is the next of the block's plan, to its points.
void emitTransform(Points &held, const Transform &transform);

/// The host's table for Bluestein's algorithm, as an operand of `rank` whose
/// dimensions from `dim` on are `factors`.
Strided getChirpSpectrum(ImplicitLocOpBuilder &host, int64_t length,
                         ArrayRef<int64_t> factors, unsigned dim, size_t rank);

/// Multiplies the points by that table, or for an inverse by its conjugate.
void multiplyBySpectrum(Points &held, const Strided &spectrum, bool inverse);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H
