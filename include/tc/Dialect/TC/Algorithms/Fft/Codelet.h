//===- Codelet.h - The straight-line code of a butterfly --------*- C++ -*-===//
//
// A codelet, in FFTW's word, transforms a few points that one thread holds. All
// its steps are one FMA on real numbers. For radix 2 they are
//
//     v4 = v0 + 1·v2     v5 = v1 + 1·v3     v6 = v0 - 1·v2     v7 = v1 - 1·v3
//
// where v0 to v3 are the real and imaginary parts of the inputs.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_FFT_CODELET_H
#define TC_DIALECT_TC_ALGORITHMS_FFT_CODELET_H

#include <complex>
#include <cstdint>
#include <vector>

namespace mlir::tc::fft {

/// Wide enough that rounding it to f64 is all of the error.
using Root = std::complex<long double>;

/// exp(-2πi·power / order), exact at the quarter turns.
Root computeRoot(int64_t power, int64_t order);

/// A forward transform. The parts of the inputs are the first values, and each
/// step adds one.
struct Codelet {
  /// The value `term` plus `factor` times the value `scaled`.
  struct Step {
    int term, scaled;
    double factor;
  };
  std::vector<Step> steps;
  /// The value that is each part of each output.
  std::vector<int> outputs;
  /// By how much rounded factors make its outputs too large, on average. That
  /// adds up over stages and repeated transforms, where other errors mostly
  /// cancel.
  double excessGain = 0;

  static const Codelet &get(int64_t radix);

  /// One with as many steps, whose factors f32 holds.
  static Codelet getInF32(int64_t radix);
};

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_ALGORITHMS_FFT_CODELET_H
