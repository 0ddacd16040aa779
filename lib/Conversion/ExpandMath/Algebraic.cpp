//===- Algebraic.cpp - Quotients and roots --------------------------------===//

#include "Formulas.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;

/// It lifts every subnormal number, of f64 too, well into the normal ones.
static constexpr double kLift = 0x1p64;

/// The hardware's estimate: good to an ulp or two in f32, and to 20 bits in
/// f64.
static Real estimate(StringRef function, Real x) {
  if (x.isF32())
    return intrinsic(x, function + ".approx.ftz.f");
  // The low word is zero anyway. Saying so keeps a more exact implementation
  // from hiding a fault in the steps that follow.
  return x.withBits(intrinsic(x, function + ".approx.ftz.d").getBits() &
                    -(int64_t{1} << 32));
}

Real formula::reciprocal(Real x) {
  Real y = estimate("rcp", x);
  if (x.isF32())
    return y;
  // 1/x = y / (1 - e) = y (1 + e + e^2 + ...)
  Real e = (-x).fma(y, 1.0);
  Real refined = y.fma(e.fma(e, e), y);
  return refined.unless(refined.isNaN(), y);
}

/// `first + step * residual`, unless a zero or an infinity has spoilt that.
static Real correct(Real first, Real step, Real residual) {
  Real second = residual.fma(step, first);
  return first.unless(second.abs() > 0.0, second);
}

Real formula::divide(Real x, Real y) {
  Real size = y.abs();
  Real scale = y.like(1.0)
                   .unless(size < 1 / kLift, kLift)
                   .unless(size > std::ldexp(1, y.getBias() - 2), 0.125);
  x = x * scale;
  y = y * scale;
  // With the correction, a quotient that is representable comes out exact.
  Real inverse = reciprocal(y);
  Real quotient = x * inverse;
  return correct(quotient, inverse, (-y).fma(quotient, x));
}

Real formula::remainder(Real x, Real y) {
  // Long division, in which every difference is exact.
  ImplicitLocOpBuilder &b = x.getBuilder();
  Real size = x.abs(), modulus = y.abs();
  Int divides = (modulus > 0.0) & (modulus <= size) & (size < kInfinity);
  Real divisor = x.like(1.0).unless(divides, modulus);
  Real dividend = x.like(0.0).unless(divides, size);
  Value multiple = emitWhile(
      b, Values{divisor},
      [&](ValueRange now) { return x.like(now[0]) * 2.0 <= dividend; },
      [&](ValueRange now) { return Values{x.like(now[0]) * 2.0}; })[0];
  Value rest = emitWhile(
      b, Values{dividend, multiple},
      [&](ValueRange now) { return divisor <= now[0]; },
      [&](ValueRange now) {
        Real left = x.like(now[0]), part = x.like(now[1]);
        return Values{left.unless(part <= left, left - part), part * 0.5};
      })[0];
  return x.like(kNaN)
      .unless(size < modulus, size)
      .unless(divides, rest)
      .withSignOf(x);
}

static Real rsqrtOfNormal(Real x) {
  Real y = estimate("rsqrt", x);
  if (x.isF32())
    return y;
  // 1/sqrt(x) = y / sqrt(1 - e) = y (1 + e/2 + 3 e^2/8 + ...)
  Real e = (-x * y).fma(y, 1.0);
  return correct(y, y * e, e.fma(0.375, 0.5));
}

Real formula::rsqrt(Real x) {
  Int isSmall = x < 1 / kLift;
  Real y = rsqrtOfNormal(x.unless(isSmall, x * kLift));
  return y.unless(isSmall, y * std::sqrt(kLift));
}

Real formula::sqrt(Real x) {
  Int isSmall = x < 1 / kLift;
  Real lifted = x.unless(isSmall, x * kLift);
  Real inverse = rsqrtOfNormal(lifted);
  Real root = lifted * inverse;
  root = (-root).fma(root, lifted).fma(inverse * 0.5, root);

  return root.unless(isSmall, root * (1 / std::sqrt(kLift)))
      .unless(x.equals(0.0) | x.equals(kInfinity), x);
}

Real formula::cbrt(Real x) {
  Real size = x.abs();
  Real y = exp2(log2(size) * (1.0 / 3));
  Real inverse = reciprocal(y * y);
  return correct(y, y.like(1.0 / 3), size.fma(inverse, -y))
      .unless(size.equals(kInfinity), size)
      .withSignOf(x);
}
