//===- Exponential.cpp - exp, log and their kin ---------------------------===//

#include "Formulas.h"

#include "mlir/IR/Matchers.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using formula::reciprocal;
using std::numbers::ln2;
using std::numbers::log2e;

namespace {
/// A sum that has about twice the precision of its terms.
struct Pair {
  Real high, low;
};
} // namespace

static Pair exactProduct(Real x, auto y) {
  Real high = x * y;
  return {high, x.fma(y, -high)};
}

/// `larger` may also be zero.
static Pair exactSum(Real larger, Real smaller) {
  Real high = larger + smaller;
  return {high, (larger - high) + smaller};
}

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

/// Beyond this, any exponential has overflowed or vanished.
static constexpr double kExponentLimit = 1100;

static Real clampExponent(Real x) {
  return x.atLeast(-kExponentLimit).atMost(kExponentLimit);
}

/// x - n ln(2).
static Real subtractLn2(Real x, Real n) {
  for (double term : pick(x, kLn2))
    x = n.fma(-term, x);
  return x;
}

static Real expm1NearZero(Real x) {
  return x.fma(polynomial(x, kExpm1) * x, x);
}

/// e^r 2^n, for a small r. Two factors reach the subnormal numbers.
static Real scaledExp(Real r, Real n) {
  Real half = (n * 0.5).floor();
  return (expm1NearZero(r) + 1.0) * half.getPowerOfTwo() *
         (n - half).getPowerOfTwo();
}

/// e^(x + tail), where the tail is about a rounding error of x.
static Real expWithTail(Real x, std::optional<Real> tail) {
  x = clampExponent(x);
  Real n = x.isF32() ? x * log2e : x.roundProduct(log2e);
  Real rest = subtractLn2(x, n);
  if (tail)
    rest = rest + *tail;
  // In f32 the hardware takes all of n. What is left is the rounding error of
  // that product, which would otherwise cost up to 64 ulps.
  return x.isF32() ? formula::exp2(n) * (rest + 1.0) : scaledExp(rest, n);
}

Real formula::exp(Real x) { return expWithTail(x, std::nullopt); }

/// Whether a lower limit on `x` keeps 2^x from being subnormal.
static bool hasNormalPower(Real x) {
  auto limited = Value(x).getDefiningOp<arith::MaxNumFOp>();
  FloatAttr least;
  return limited && matchPattern(limited.getRhs(), m_Constant(&least)) &&
         least.getValueAsDouble() >= 1 - x.getBias();
}

Real formula::exp2(Real x) {
  // Subnormal results take three more instructions.
  if (x.isF32())
    return intrinsic(x, hasNormalPower(x) ? "ex2.approx.ftz" : "ex2.approx");
  x = clampExponent(x);
  Real n = x.roundProduct(1);
  return scaledExp((x - n) * ln2, n);
}

/// 2^x for a term that is added to 1, so that underflow does not matter.
static Real exp2BesideOne(Real x) {
  return x.isF32() ? intrinsic(x, "ex2.approx.ftz") : formula::exp2(x);
}

Real formula::expm1(Real x) {
  // 2^n expm1(r) + (2^n - 1), halved so that the largest 2^n is finite.
  Real inside = x.atLeast(-64.0).atMost((x.getBias() + 1.25) * ln2);
  Real n = inside.roundProduct(log2e);
  Real half = (n - 1.0).getPowerOfTwo();
  Real result =
      expm1NearZero(subtractLn2(inside, n)).fma(half, half - 0.5) * 2.0;
  return result.unless(x.abs() < 0x1p-60, x);
}

//===----------------------------------------------------------------------===//
// Logarithms
//===----------------------------------------------------------------------===//

namespace {
/// x = 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Then
/// ln(1 + f) = 2 atanh(s), where s = f / (2 + f). The hardware's `lg2` is of no
/// use: its error is absolute, and so has no bound in ulps near 1.
struct Logarithm {
  explicit Logarithm(Real x) : x(x), exponent(x), f(x), inverse(x), s(x) {
    ImplicitLocOpBuilder &b = x.getBuilder();
    Int isSubnormal = x < std::ldexp(1, 1 - x.getBias());
    Int bits = x.unless(isSubnormal, x * 0x1p64).getBits();
    Int above = (bits - x.like(std::sqrt(0.5)).getBits()) &
                -(int64_t{1} << x.getFractionBits());
    exponent = x.like(arith::SIToFPOp::create(b, x.getType(), above))
                   .fma(std::ldexp(1, -x.getFractionBits()),
                        x.like(0.0).unless(isSubnormal, -64.0));
    f = x.withBits(bits - above) - 1.0;
    inverse = reciprocal(f + 2.0);
    s = f * inverse;
  }

  /// ln(1 + f). With f - s f for 2 s, the error of s hardly shows.
  Real ofFraction() const {
    Real z = s * s;
    return z.fma(polynomial(z, kAtanh), 2.0 / 3).fma(z, -f).fma(s, f);
  }

  /// ln(x), for a positive and finite x.
  Pair getPrecise() const {
    Real sLow = (-s).fma(f, s.fma(-2.0, f)) * inverse;
    Pair square = exactProduct(s, s), cube = exactProduct(square.high, s);
    Real cubeLow = (square.high * 3.0).fma(sLow, square.low.fma(s, cube.low));
    ArrayRef<double> twoThirds = pick(x, kTwoThirds), logOfTwo = pick(x, kLn2);
    Pair cubic = exactProduct(cube.high, twoThirds[0]),
         whole = exactProduct(exponent, logOfTwo[0]);
    Pair first = exactSum(whole.high, s * 2.0),
         second = exactSum(first.high, cubic.high);

    Real low = exponent.fma(logOfTwo[1], whole.low) + first.low + second.low +
               cubic.low;
    low = cubeLow.fma(twoThirds[0], sLow.fma(2.0, low));
    Real series =
        polynomial(square.high, kAtanh).fma(square.high, twoThirds[1]);
    return exactSum(second.high, cube.high.fma(series, low));
  }

  /// `result`, or what any logarithm gives if x is not positive and finite.
  Real withEdges(Real result) const {
    return x.like(kNaN)
        .unless(x > 0.0, result)
        .unless(x.equals(0.0), -kInfinity)
        .unless(x.equals(kInfinity), x);
  }

  Real x, exponent, f, inverse, s;
};
} // namespace

Real formula::log(Real x) {
  Logarithm parts(x);
  return parts.withEdges(parts.exponent.fma(ln2, parts.ofFraction()));
}

Real formula::log2(Real x) {
  Logarithm parts(x);
  return parts.withEdges(parts.ofFraction().fma(log2e, parts.exponent));
}

Real formula::log10(Real x) {
  constexpr double log10Of2 = 0.30102999566398120;
  Logarithm parts(x);
  return parts.withEdges(
      parts.exponent.fma(log10Of2, parts.ofFraction() * std::numbers::log10e));
}

Real formula::log1p(Real x) {
  // The derivative restores what the sum has lost.
  Real sum = x + 1.0, rough = log(sum);
  Real result = (x - (sum - 1.0)).fma(reciprocal(sum), rough);
  return result.unless(result.isNaN(), rough).unless(sum.equals(1.0), x);
}

/// |x|^y. The exponential magnifies the logarithm's error by up to 700.
static Real powOfSize(Real x, Pair y) {
  Real size = x.abs();
  Logarithm parts(size);
  Pair logarithm = parts.getPrecise();
  Pair product = exactProduct(y.high, parts.withEdges(logarithm.high));
  Real tail = y.low.fma(logarithm.high, y.high.fma(logarithm.low, product.low));
  tail = x.like(0.0).unless(product.high.abs() < kExponentLimit, tail);
  Int isOne = y.high.equals(0.0) | x.equals(1.0) |
              (size.equals(1.0) & y.high.abs().equals(kInfinity));
  return expWithTail(product.high, tail).unless(isOne, 1.0);
}

Real formula::pow(Real x, Real y) {
  Real result = powOfSize(x, {y, y.like(0.0)}), half = y * 0.5;
  Int isFraction = y.floor() < y;
  Int isOdd = y.floor().equals(y) & (half.floor() < half);
  return result.unless(isOdd, result.withSignOf(x))
      .unless(isFraction & (x < 0.0) & (x > -kInfinity), kNaN);
}

Real formula::powInteger(Real x, Value n) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  if (n.getType().getIntOrFloatBitWidth() < 32)
    n = arith::ExtSIOp::create(b, b.getI32Type(), n);
  // Each part is exact, for any power that neither overflows nor vanishes.
  auto getPart = [&](int64_t mask) {
    return x.like(arith::SIToFPOp::create(b, x.getType(), Int(b, n) & mask));
  };
  Real high = getPart(~2047);
  Real result = powOfSize(x, exactSum(high, getPart(2047)));
  return result.unless((Int(b, n) & 1).equals(1), result.withSignOf(x));
}

bool formula::isShortPower(double exponent) {
  constexpr double kLongest = 8;
  return std::abs(exponent) == 0.5 ||
         (std::abs(exponent) <= kLongest && exponent == std::trunc(exponent));
}

static Real times(Real x, Real y) { return x * y; }

static Pair times(Pair x, Pair y) {
  Pair product = exactProduct(x.high, y.high);
  return {product.high, x.high.fma(y.low, x.low.fma(y.high, product.low))};
}

/// x^n for a positive n, by squaring.
template <typename Number>
static Number raiseTo(Number x, int n) {
  if (n == 1)
    return x;
  Number left = raiseTo(x, n % 2 ? n - 1 : n / 2);
  return times(left, n % 2 ? x : left);
}

Real formula::powConstant(Real x, double exponent) {
  if (exponent == 0)
    return x.like(1.0);
  // Unlike a root, a power ignores the sign of -0 and of -inf.
  if (std::abs(exponent) == 0.5) {
    Real base = (x + 0.0).unless(x.equals(-kInfinity), kInfinity);
    return exponent > 0 ? sqrt(base) : rsqrt(base);
  }

  // Inverting first keeps each step between the base and the result, so that
  // none overflows or vanishes early.
  Real base = exponent < 0 ? divide(x.like(1.0), x) : x;
  int count = static_cast<int>(std::abs(exponent));
  // Up to three roundings stay within the bound.
  if (exponent >= -2 && exponent <= 4)
    return raiseTo(base, count);
  Real low = exponent < 0 ? (-x).fma(base, 1.0) * base : x.like(0.0);
  Pair power = raiseTo(Pair{base, low}, count);
  Real sum = power.high + power.low;
  return power.high.unless(sum.abs() > 0.0, sum);
}

//===----------------------------------------------------------------------===//
// Hyperbolic and error functions
//===----------------------------------------------------------------------===//

/// e^x / 2, which is finite a little longer than e^x.
static Real halfExp(Real x) {
  return formula::exp(x - 1.0) * (std::numbers::e / 2);
}

Real formula::sinh(Real x) {
  Real size = x.abs(), half = halfExp(size);
  return reciprocal(half)
      .fma(-0.25, half)
      .unless(size < 1.0, oddPolynomial(size, kSinh))
      .withSignOf(x);
}

Real formula::cosh(Real x) {
  Real half = halfExp(x.abs());
  return reciprocal(half).fma(0.25, half).atLeast(1.0);
}

Real formula::tanh(Real x) {
  // The hardware's own tanh has only 11 good bits.
  Real size = x.abs();
  Real far = reciprocal(exp2BesideOne(size * (2 * log2e)) + 1.0).fma(-2.0, 1.0);
  return far.unless(size < 0.6, oddPolynomial(size, kTanh)).withSignOf(x);
}

/// ln(1 + near); or ln(2 x), where that is the same and squares may overflow.
static Real inverseHyperbolic(Real x, Real near) {
  Int isFar = x > 0x1p60;
  Real result = formula::log1p(near.unless(isFar, x));
  return result.unless(isFar, result + ln2);
}

Real formula::asinh(Real x) {
  Real size = x.abs();
  Real ratio = size * reciprocal(sqrt(size.fma(size, 1.0)) + 1.0);
  return inverseHyperbolic(size, size.fma(ratio, size)).withSignOf(x);
}

Real formula::acosh(Real x) {
  Real excess = x - 1.0;
  return inverseHyperbolic(x, sqrt(excess.fma(x, excess)) + excess)
      .unless(x < 1.0, kNaN);
}

Real formula::atanh(Real x) {
  Real size = x.abs();
  Real result = log1p(reciprocal(-size + 1.0) * (size * 2.0)) * 0.5;
  return result.unless(size > 1.0, kNaN).withSignOf(x);
}

Real formula::erf(Real x) {
  Real size = x.abs();
  Real near = size.fma(polynomial(x * x, kErf), size);
  Real beyond = size.atMost(x.isF32() ? 4.0 : 6.0) - 1.0;
  Real far = -exp2BesideOne(polynomial(beyond, kErfTail)) + 1.0;
  return far.unless(size < 1.0, near).withSignOf(x);
}

Real formula::roughErf(Real x) {
  // From here on, the errors of the estimates could lift the result above 1.
  constexpr double kSaturation = 3.62;
  Real size = x.abs();
  Real excess = exp2BesideOne(polynomial(x * x, kRoughErf));
  Real result = size * intrinsic(x.fma(x, excess), "rsqrt.approx.ftz.f");
  return result.unless(size > kSaturation, 1.0).withSignOf(x);
}

Real formula::erfc(Real x) {
  Real size = x.abs().atMost(x.isF32() ? 10.5 : 28.0);
  Real q = reciprocal(size + 3.0) * (size - 3.0);
  Real inverse = reciprocal(size.fma(2.0, 1.0));
  Real scaled = polynomial(q, kErfc).fma(inverse, inverse);
  Pair square = exactProduct(-size, size);
  Real result = expWithTail(square.high, square.low) * scaled;
  return result.unless(x < 0.0, -result + 2.0);
}
