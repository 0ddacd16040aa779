//===- Complex.cpp - The ops of the complex dialect, on parts -------------===//
//
// Upstream's formulas overflow early and cancel near poles, so these replace
// them. Each is accurate relative to the modulus of its result, has no branch,
// and gives the zeros and infinities of C's Annex G.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Emission/Complex.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using std::numbers::ln2;
using tile::Int;
using tile::Real;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

Complex Complex::of(ImplicitLocOpBuilder &b, Numbers numbers) {
  Real re(b, numbers.re);
  return {re, numbers.im ? Real(b, numbers.im) : re.like(0)};
}

template <typename OpT>
static Real call(Real x, auto... others) {
  return x.like(OpT::create(x.getBuilder(), Value(x), Value(others)...));
}

static Real over(Real x, Real y) { return call<arith::DivFOp>(x, y); }
static Int isInfinite(Real x) { return x.abs().equals(kInfinity); }
static Int isZero(Complex z) { return z.re.equals(0.0) & z.im.equals(0.0); }
static Real getAngle(Complex z) { return call<math::Atan2Op>(z.im, z.re); }

/// (cos x, sin x).
static Complex getPhasor(Real x) {
  Type type = Value(x).getType();
  auto both =
      math::SincosOp::create(x.getBuilder(), TypeRange{type, type}, Value(x));
  return {x.like(both.getCos()), x.like(both.getSin())};
}

//===----------------------------------------------------------------------===//
// Quotients, roots and logarithms
//===----------------------------------------------------------------------===//

namespace {
/// A number as `parts` times an even power of two, such that the squares of the
/// parts neither overflow nor vanish. An infinite number is its direction times
/// an infinite power, whatever its other part is.
struct Scaled {
  explicit Scaled(Complex z)
      : shift(z.re.getBias() * 9 / 25 * 2), parts(z),
        isInfinity(isInfinite(z.re) | isInfinite(z.im)),
        isLarge(z.re.abs().atLeast(z.im.abs()) > getLimit(z.re)),
        isSmall(z.re.abs().atLeast(z.im.abs()) < 1 / getLimit(z.re)) {
    Real factor = getPower(-1);
    for (Real *part : {&parts.re, &parts.im}) {
      Real direction =
          part->like(0.0).unless(isInfinite(*part), 1.0).withSignOf(*part);
      *part = (*part * factor).unless(isInfinity, direction);
    }
  }

  /// The power of two, raised to `exponent`.
  Real getPower(double exponent) const {
    return choose(std::exp2(-shift * exponent), 1, std::exp2(shift * exponent),
                  std::pow(kInfinity, exponent));
  }
  Real getLogOfPower() const {
    return choose(-shift * ln2, 0, shift * ln2, kInfinity);
  }
  /// The squared modulus of the parts.
  Real getNorm() const { return parts.re.fma(parts.re, parts.im * parts.im); }

  static double getLimit(Real x) { return std::exp2(x.getBias() * 2 / 5); }
  Real choose(double small, double usual, double large, double infinite) const {
    return parts.re.like(usual)
        .unless(isSmall, small)
        .unless(isLarge, large)
        .unless(isInfinity, infinite);
  }

  int shift;
  Complex parts;
  Int isInfinity, isLarge, isSmall;
};
} // namespace

static Real getModulus(Complex z) {
  Scaled scaled(z);
  return call<math::SqrtOp>(scaled.getNorm()) * scaled.getPower(1);
}

static Complex sign(Complex z) {
  Scaled scaled(z);
  Real modulus = call<math::SqrtOp>(scaled.getNorm());
  return z.where(isZero(z), {over(scaled.parts.re, modulus),
                             over(scaled.parts.im, modulus)});
}

static Complex divide(Complex x, Complex y) {
  Scaled top(x), bottom(y);
  Complex product = top.parts * bottom.parts.conjugate();
  Real norm = bottom.getNorm();
  // Powers that cancel must not be applied one after the other.
  Int cancel = (top.isLarge & bottom.isLarge) | (top.isSmall & bottom.isSmall);
  cancel = cancel & (top.isInfinity | bottom.isInfinity).equals(0);
  Real first = bottom.getPower(-1).unless(cancel, 1.0),
       second = top.getPower(1).unless(cancel, 1.0);
  Real pole = y.re.like(kInfinity).withSignOf(y.re);
  return Complex{x.re * pole, x.im * pole}.where(
      isZero(y), {over(product.re, norm) * first * second,
                  over(product.im, norm) * first * second});
}

static Complex sqrt(Complex z) {
  // The larger part of the root comes from a sum that cannot cancel.
  Scaled scaled(z);
  Real sum = call<math::SqrtOp>(scaled.getNorm()) + scaled.parts.re.abs();
  Real larger = call<math::SqrtOp>(sum * 0.5) * scaled.getPower(0.5);
  Real smaller = over(z.im.abs(), larger * 2.0)
                     .unless(isZero(z), 0.0)
                     .unless(isInfinite(z.im), kInfinity);
  Int isLeft = z.re < 0.0;
  return {larger.unless(isLeft, smaller),
          smaller.unless(isLeft, larger).withSignOf(z.im)};
}

static Complex rsqrt(Complex z) {
  return divide({z.re.like(1.0), z.re.like(0.0)}, sqrt(z));
}

/// log z. Near the unit circle its real part comes from `excess`, which is
/// |z|² - 1 without the rounding of |z|².
static Complex logWithExcess(Complex z, Real excess) {
  Scaled scaled(z);
  Real far =
      call<math::LogOp>(scaled.getNorm()).fma(0.5, scaled.getLogOfPower());
  return {far.unless(excess.abs() < 0.5, call<math::Log1pOp>(excess) * 0.5),
          getAngle(z)};
}

static Complex log(Complex z) {
  Real larger = z.re.abs().atLeast(z.im.abs()),
       smaller = z.re.abs().atMost(z.im.abs());
  return logWithExcess(z, smaller.fma(smaller, larger.fma(larger, -1.0)));
}

static Complex log1p(Complex z) {
  return logWithExcess({z.re + 1.0, z.im},
                       z.im.fma(z.im, z.re.fma(z.re, z.re * 2.0)));
}

/// -i log(u / sqrt(u v)), where u = x + iy and v = x - iy.
static Complex atan2(Complex y, Complex x) {
  Scaled u(x + y.timesI()), v(x - y.timesI());
  Complex angle = log(divide(u.parts, sqrt(u.parts * v.parts)));
  return {angle.im,
          (v.getLogOfPower() - u.getLogOfPower()).fma(0.5, -angle.re)};
}

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

/// A whole number whose exponential is still finite.
static double getExpLimit(Real x) { return std::floor(x.getBias() * 0.69); }

/// (even · cos y, odd · sin y), where both amplitudes grow like e^x and were
/// taken with x cut to its limit. The rest of the growth comes last, since a
/// small sine can bring the result back into range.
static Complex modulate(Real even, Real odd, Real x, Real y) {
  double limit = getExpLimit(x);
  Real half =
      call<math::ExpOp>((x - limit).atLeast(0.0).atMost(2 * limit) * 0.5);
  Complex phasor = getPhasor(y);
  // A zero factor hides a NaN, unless it is only one that has underflowed.
  Int isExact = x.equals(0.0) | x.equals(-kInfinity);
  auto getPart = [&](Real amplitude, Real wave) {
    Real product = amplitude * wave * half * half;
    Int hasZero = (amplitude.equals(0.0) & isExact) | wave.equals(0.0);
    return product.unless(product.isNaN() & hasZero, 0.0);
  };
  Real re = getPart(even, phasor.re);
  return {re.unless(x.equals(kInfinity) & re.isNaN(), kInfinity),
          getPart(odd, phasor.im)};
}

static Complex exp(Complex z) {
  Real size = call<math::ExpOp>(z.re.atMost(getExpLimit(z.re)));
  return modulate(size, size, z.re, z.im);
}

static Complex expm1(Complex z) {
  // e^x cos y - 1 = expm1(x) cos y - sin² y / (1 + cos y)
  Complex phasor = getPhasor(z.im), whole = exp(z);
  Real near = call<math::ExpM1Op>(z.re).fma(
      phasor.re, -over(phasor.im * phasor.im, phasor.re + 1.0));
  return {(whole.re - 1.0).unless((z.re < 1.0) & (phasor.re > 0.0), near),
          whole.im};
}

/// cosh x and sinh x, with |x| cut to `limit`.
static std::pair<Real, Real> getHyperbolics(Real x, double limit) {
  x = x.atMost(limit).atLeast(-limit);
  return {call<math::CoshOp>(x), call<math::SinhOp>(x)};
}

static Complex cos(Complex z) {
  auto [cosh, sinh] = getHyperbolics(z.im, getExpLimit(z.im));
  return modulate(cosh, -sinh, z.im.abs(), z.re);
}

static Complex sin(Complex z) {
  auto [cosh, sinh] = getHyperbolics(z.im, getExpLimit(z.im));
  Complex swapped = modulate(sinh, cosh, z.im.abs(), z.re);
  return {swapped.im, swapped.re};
}

/// (sinh x cosh x + i sin y cos y) / (sinh² x + cos² y), in which nothing
/// cancels at a pole.
static Complex tanh(Complex z) {
  double limit = std::floor(getExpLimit(z.re) / 2);
  auto [cosh, sinh] = getHyperbolics(z.re, limit);
  Complex phasor = getPhasor(z.im);
  Real norm = sinh.fma(sinh, phasor.re * phasor.re);
  Real decay = call<math::ExpOp>((z.re.abs() - limit).atLeast(0.0) * -2.0);
  Real re = over(sinh * cosh, norm),
       im = over(phasor.im * phasor.re, norm) * decay;
  Int isFar = isInfinite(z.re) | ((z.re.abs() > 20.0) & (norm > 0.0));
  return {re.unless(z.re.equals(0.0), z.re)
              .unless(isFar, z.re.like(1.0).withSignOf(z.re)),
          im.unless(z.im.equals(0.0), z.im)
              .unless(isInfinite(z.re) & im.isNaN(), 0.0)};
}

static Complex tan(Complex z) {
  Complex swapped = tanh({z.im, z.re});
  return {swapped.im, swapped.re};
}

static Complex pow(Complex base, Complex power) {
  Real zero = base.re.like(0.0);
  Complex result = exp(power * log(base));
  result = Complex{zero, zero}.where(isZero(base) & (power.re > 0.0), result);
  return Complex{zero.like(1.0), zero}.where(isZero(power), result);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// Each of the four products is rounded, so z · conj(z) is real.
static Complex multiplyAsWritten(Complex x, Complex y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

/// The ops whose parts are computed in f32 or f64, and rounded at the end.
static Numbers buildFormula(Operation *op, Complex x, Complex y) {
  if (auto product = dyn_cast<complex::MulOp>(op))
    return bitEnumContainsAll(product.getFastmath(),
                              arith::FastMathFlags::contract)
               ? x * y
               : multiplyAsWritten(x, y);
  if (isa<complex::DivOp>(op))
    return divide(x, y);
  if (isa<complex::PowOp, complex::PowiOp>(op))
    return pow(x, y);
  if (isa<complex::Atan2Op>(op))
    return atan2(x, y);
  if (isa<complex::AbsOp, complex::AngleOp>(op))
    return {isa<complex::AbsOp>(op) ? getModulus(x) : getAngle(x)};
  auto *function =
      llvm::StringSwitch<Complex (*)(Complex)>(op->getName().stripDialect())
          .Case("sign", sign)
          .Case("sqrt", sqrt)
          .Case("rsqrt", rsqrt)
          .Case("log", log)
          .Case("log1p", log1p)
          .Case("exp", exp)
          .Case("expm1", expm1)
          .Case("cos", cos)
          .Case("sin", sin)
          .Case("tan", tan)
          .Case("tanh", tanh)
          .DefaultUnreachable("the complex dialect has no other op");
  return function(x);
}

Numbers tc::buildComplexOp(ImplicitLocOpBuilder &b, Operation *op,
                           ArrayRef<Numbers> operands) {
  Numbers first = operands.front(), second = operands.back();
  if (isa<complex::CreateOp>(op))
    return {first.re, second.re};
  if (isa<complex::ReOp, complex::ImOp>(op))
    return {isa<complex::ReOp>(op) ? first.re : first.im};

  Complex x = Complex::of(b, first);
  Type part = x.re.getType();
  Type wide = part.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : part;
  if (isa<complex::PowiOp>(op))
    second.re = arith::SIToFPOp::create(b, tile::withElements(second.re, wide),
                                        second.re);
  Complex y = Complex::of(b, second);
  if (isa<complex::AddOp, complex::SubOp>(op))
    return isa<complex::AddOp>(op) ? x + y : x - y;
  if (isa<complex::NegOp, complex::ConjOp>(op))
    return {isa<complex::NegOp>(op) ? -x.re : x.re, -x.im};
  if (isa<complex::EqualOp, complex::NotEqualOp>(op)) {
    Int isEqual = x.re.equals(y.re) & x.im.equals(y.im);
    return {isa<complex::EqualOp>(op) ? isEqual : isEqual.equals(0)};
  }

  Numbers result = buildFormula(op, {x.re.to(wide), x.im.to(wide)},
                                {y.re.to(wide), y.im.to(wide)});
  for (Value *value : {&result.re, &result.im})
    if (*value)
      *value = Real(b, *value).to(part);
  return result;
}
