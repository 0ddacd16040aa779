//===- Chirp.cpp - The table of Bluestein's algorithm ---------------------===//
//
// The table can take hundreds of megabytes, too many for a constant of the
// program. It needs one transform of a smooth length, which a short recursion
// does without making every compiled object depend on an FFT library.
//
//===----------------------------------------------------------------------===//

#include "Chirp.h"

#include <numbers>

using namespace tcrt;

static constexpr int64_t kMaxPoints = int64_t{1} << 26;
static constexpr int64_t kMaxPrime = 31;

/// `operator*` would call a function that treats infinities.
template <typename Complex>
static Complex multiply(Complex x, Complex y) {
  return {x.real() * y.real() - x.imag() * y.imag(),
          x.real() * y.imag() + x.imag() * y.real()};
}

namespace {
/// The powers of exp(-2πi / n), as products from two short tables.
template <typename Complex>
class Roots {
public:
  explicit Roots(int64_t n) {
    using Real = typename Complex::value_type;
    Real angle = -2 * std::numbers::pi_v<Real> / static_cast<Real>(n);
    for (int64_t i = 0; i < std::min(n, kStep); ++i)
      fine.push_back(std::polar(Real{1}, angle * static_cast<Real>(i)));
    for (int64_t i = 0; i < n; i += kStep)
      coarse.push_back(std::polar(Real{1}, angle * static_cast<Real>(i)));
  }
  Complex operator[](int64_t power) const {
    return multiply(coarse[power / kStep], fine[power % kStep]);
  }

private:
  static constexpr int64_t kStep = 4096;
  std::vector<Complex> coarse, fine;
};
} // namespace

static int64_t findSmallestFactor(int64_t n) {
  int64_t factor = 2;
  while (factor < n && n % factor != 0)
    ++factor;
  return factor;
}

/// Writes to `out` the transform of the `n` points `input(first + j * stride)`.
/// The roots are those of `n * stride`.
template <typename Complex, typename Input>
static void transform(Complex *out, int64_t n, const Input &input,
                      int64_t first, int64_t stride,
                      const Roots<Complex> &roots) {
  if (n == 1) {
    *out = input(first);
    return;
  }
  int64_t radix = findSmallestFactor(n), m = n / radix;
  for (int64_t p = 0; p < radix; ++p)
    transform(out + p * m, m, input, first + p * stride, stride * radix, roots);

  Complex terms[kMaxPrime], turns[kMaxPrime];
  for (int64_t p = 0; p < radix; ++p)
    turns[p] = roots[p * m * stride];
  for (int64_t k = 0; k < m; ++k) {
    for (int64_t p = 0; p < radix; ++p)
      terms[p] = multiply(out[p * m + k], roots[p * k * stride]);
    for (int64_t q = 0; q < radix; ++q) {
      Complex sum = terms[0];
      for (int64_t p = 1, power = q; p < radix; ++p) {
        sum += multiply(terms[p], turns[power]);
        power += power + q < radix ? q : q - radix;
      }
      out[q * m + k] = sum;
    }
  }
}

static Result<int64_t> countPoints(int64_t length,
                                   const std::vector<int64_t> &factors) {
  int64_t points = 1;
  for (int64_t factor : factors) {
    if (factor < 1 || factor > kMaxPoints / points)
      return Status::error("a chirp's table has from 1 to 2^26 points");
    points *= factor;
  }
  int64_t rough = points;
  for (int64_t prime = 2; prime <= kMaxPrime; ++prime)
    while (rough % prime == 0)
      rough /= prime;
  if (length < 1 || length > (points + 1) / 2 || rough != 1)
    return Status::error("a chirp of " + std::to_string(length) +
                         " points cannot have a table of " +
                         std::to_string(points));
  return points;
}

template <typename Part>
Result<std::vector<std::complex<Part>>>
tcrt::computeChirpSpectrum(int64_t length,
                           const std::vector<int64_t> &factors) {
  using Real =
      std::conditional_t<std::is_same_v<Part, float>, double, long double>;
  using Complex = std::complex<Real>;
  Result<int64_t> counted = countPoints(length, factors);
  TCRT_TRY(counted.status());
  int64_t points = *counted;

  // The square is reduced in integers, since the angle itself would lose bits.
  Roots<Complex> chirps(2 * length);
  auto chirp = [&](int64_t j) {
    j = std::min(j, points - j);
    return j < length ? std::conj(chirps[j * j % (2 * length)]) : Complex();
  };
  std::vector<Complex> spectrum(points);
  transform(spectrum.data(), points, chirp, 0, 1, Roots<Complex>(points));

  std::vector<std::complex<Part>> table(points);
  for (int64_t k = 0; k < points; ++k) {
    int64_t position = 0, rest = k;
    for (int64_t factor : factors) {
      position = position * factor + rest % factor;
      rest /= factor;
    }
    table[position] =
        std::complex<Part>(spectrum[k] / static_cast<Real>(points));
  }
  return table;
}

template Result<std::vector<std::complex<float>>>
tcrt::computeChirpSpectrum(int64_t, const std::vector<int64_t> &);
template Result<std::vector<std::complex<double>>>
tcrt::computeChirpSpectrum(int64_t, const std::vector<int64_t> &);
