//===- Transforms.h - One transform, in a block -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H

#include "Operand.h"
#include "Points.h"

namespace mlir::tc::fft {

/// Applies `transform`, which is the next of the block's plan, to its points.
void emitTransform(Points &held, const Transform &transform);

/// Frequency `k` of `length` real points, from the given half of their spectrum
/// at k and at `length` - k.
Complex completeSpectrum(const Index &k, int64_t length, Complex own,
                         Complex image);

/// The host's table for Bluestein's algorithm, as an operand of `rank` whose
/// dimensions from `dim` on are `factors`.
class ChirpSpectrum {
public:
  ChirpSpectrum(Frame &kernel, int64_t length, ArrayRef<int64_t> factors,
                unsigned dim, size_t rank);

  /// `points` times the table, or for an inverse times its conjugate.
  Complex multiply(Numbers points, const Chunk &chunk, bool inverse) const;

private:
  Frame *kernel;
  Operand table;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_TRANSFORMS_H
