//===- Dft.cpp - Fourier transforms on the host ---------------------------===//
//
// Radix 2, and for every other length Bluestein's convolution, which follows
// from 2jk = j² + k² - (k - j)². It has nothing of the kernels' mixed radices.
//
//===----------------------------------------------------------------------===//

#include "Dft.h"

#include <algorithm>
#include <bit>
#include <numbers>

using namespace mlir::tc::reference;

template <typename FloatT>
auto Dft<FloatT>::getRoot(int64_t k, int64_t n) -> Complex {
  Complex root = std::polar(FloatT(1), -std::numbers::pi_v<FloatT> / 2 *
                                           FloatT(4 * k % n) / FloatT(n));
  for (int64_t turn = 0; turn < 4 * k / n; ++turn)
    root = {root.imag(), -root.real()};
  return root;
}

template <typename FloatT>
Dft<FloatT>::Dft(int64_t length) : length(length) {
  bool isPowerOfTwo = std::has_single_bit(uint64_t(length));
  int64_t size =
      std::bit_ceil(uint64_t(isPowerOfTwo ? length : 2 * length - 1));
  roots.resize(size);
  for (int64_t k = 0; k < size / 2; ++k)
    roots[size / 2 + k] = getRoot(k, size);
  for (int64_t i = size / 2 - 1; i > 0; --i)
    roots[i] = roots[2 * i];
  if (isPowerOfTwo)
    return;

  filter.resize(size);
  for (int64_t k = 0; k < length; ++k) {
    chirp.push_back(getRoot(k * k % (2 * length), 2 * length));
    filter[k] = filter[(size - k) % size] = std::conj(chirp[k]) / FloatT(size);
  }
  scramble(filter.data(), size);
}

template <typename FloatT>
void Dft<FloatT>::scramble(Complex *x, int64_t size) const {
  int64_t half = size / 2;
  for (int64_t k = 0; k < half; ++k) {
    Complex a = x[k], b = x[half + k];
    x[k] = a + b;
    x[half + k] = (a - b) * roots[half + k];
  }
  if (half > 1) {
    scramble(x, half);
    scramble(x + half, half);
  }
}

template <typename FloatT>
void Dft<FloatT>::unscramble(Complex *x, int64_t size) const {
  int64_t half = size / 2;
  if (half > 1) {
    unscramble(x, half);
    unscramble(x + half, half);
  }
  for (int64_t k = 0; k < half; ++k) {
    Complex a = x[k], b = x[half + k] * std::conj(roots[half + k]);
    x[k] = a + b;
    x[half + k] = a - b;
  }
}

template <typename FloatT>
void Dft<FloatT>::transformLine(std::vector<Complex> &line) const {
  int64_t size = line.size();
  if (chirp.empty()) {
    scramble(line.data(), size);
    for (int64_t i = 1, reversed = 0; i < size; ++i) {
      // Adds one at the top, and carries downward.
      int64_t bit = size / 2;
      for (; reversed & bit; bit /= 2)
        reversed ^= bit;
      reversed |= bit;
      if (i < reversed)
        std::swap(line[i], line[reversed]);
    }
    return;
  }
  for (int64_t k = 0; k < size; ++k)
    line[k] = k < length ? line[k] * chirp[k] : 0;
  scramble(line.data(), size);
  for (int64_t k = 0; k < size; ++k)
    line[k] *= filter[k];
  unscramble(line.data(), size);
  for (int64_t k = 0; k < length; ++k)
    line[k] *= chirp[k];
}

template <typename FloatT>
void Dft<FloatT>::transform(std::span<Complex> data, int64_t stride) const {
  std::vector<Complex> line(roots.size());
  for (; !data.empty(); data = data.subspan(length * stride))
    for (int64_t first = 0; first < stride; ++first) {
      for (int64_t k = 0; k < length; ++k)
        line[k] = data[first + k * stride];
      transformLine(line);
      for (int64_t k = 0; k < length; ++k)
        data[first + k * stride] = line[k];
    }
}

template class mlir::tc::reference::Dft<double>;
template class mlir::tc::reference::Dft<long double>;
