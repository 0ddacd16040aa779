//===- Dft.h - Fourier transforms on the host -------------------*- C++ -*-===//

#ifndef TC_LIB_REFERENCE_DFT_H
#define TC_LIB_REFERENCE_DFT_H

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

namespace mlir::tc::reference {

/// X[k] = sum of x[j]·exp(-2πi·jk/n), for one length n from 1 to 2^30. `FloatT`
/// is `double` or `long double`.
template <typename FloatT>
class Dft {
public:
  using Complex = std::complex<FloatT>;

  explicit Dft(int64_t length);

  /// Transforms each line of `data` in place. It is a row-major array of the
  /// shape (any, length, stride).
  void transform(std::span<Complex> data, int64_t stride) const;

private:
  /// exp(-2πi·k/n). Quarter turns are exact, so that zeros stay zeros.
  static Complex getRoot(int64_t k, int64_t n);
  void transformLine(std::vector<Complex> &line) const;
  /// The transform of a power of two, with its result in bit-reversed order.
  void scramble(Complex *x, int64_t size) const;
  /// Its inverse, times `size`.
  void unscramble(Complex *x, int64_t size) const;

  int64_t length;
  /// `roots[size / 2 + k]` is exp(-2πi·k/size), for each power of two.
  std::vector<Complex> roots;
  /// For other lengths: exp(-πi·k²/length), and the transform of its conjugate.
  std::vector<Complex> chirp, filter;
};

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_DFT_H
