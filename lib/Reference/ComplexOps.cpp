//===- ComplexOps.cpp - The complex dialect -------------------------------===//
//
// A function moves a disc's points by at most its radius times the largest
// derivative within it. Kernels compute with real formulas, in several
// roundings, for which each op has an allowance.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "llvm/ADT/StringSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

using Complex = std::complex<double>;
using Operands = ArrayRef<Element>;

namespace {
struct Function {
  Complex (*value)(Complex z) = nullptr;
  /// At least the derivative's modulus within `r` of `z`.
  double (*slope)(Complex z, double r) = nullptr;
  /// It jumps across the real axis to the left of this.
  double cut = -HUGE_VAL;
};
} // namespace

/// The most that 1/|z| can be, if |z| is within `r` of `modulus`.
static double mostInverse(double modulus, double r) {
  return modulus > r ? 1 / (modulus - r) : HUGE_VAL;
}

static double tanhSlope(Complex z, double r) {
  // Far from the imaginary axis it is flat, and cosh overflows.
  if (std::abs(z.real()) - r > 20)
    return 0x1p-50;
  return std::pow(mostInverse(std::abs(std::cosh(z)),
                              r * std::cosh(std::abs(z.real()) + r)),
                  2);
}

/// These two keep the digits of a small `z`.
static Complex expMinusOne(Complex z) {
  return std::abs(z) < 1 ? 2.0 * std::sinh(z / 2.0) * std::exp(z / 2.0)
                         : std::exp(z) - 1.0;
}
static Complex logOfOnePlus(Complex z) {
  return std::abs(z) < 0.5 ? 2.0 * std::atanh(z / (2.0 + z))
                           : std::log(1.0 + z);
}

static Function getFunction(StringRef name) {
#define OP(name, value, slope, cut)                                            \
  .Case(name, Function{[](Complex z) -> Complex { return value; },             \
                       [](Complex z, double r) { return slope; }, cut})
  constexpr double none = -HUGE_VAL;
  // clang-format off
  return llvm::StringSwitch<Function>(name)
      OP("exp", std::exp(z), std::exp(z.real() + r), none)
      OP("expm1", expMinusOne(z), std::exp(z.real() + r), none)
      OP("log", std::log(z), mostInverse(std::abs(z), r), 0)
      OP("log1p", logOfOnePlus(z), mostInverse(std::abs(1.0 + z), r), -1)
      OP("sqrt", std::sqrt(z), std::sqrt(mostInverse(std::abs(z), r)) / 2, 0)
      OP("rsqrt", 1.0 / std::sqrt(z),
         std::pow(mostInverse(std::abs(z), r), 1.5) / 2, 0)
      OP("sin", std::sin(z), std::cosh(std::abs(z.imag()) + r), none)
      OP("cos", std::cos(z), std::cosh(std::abs(z.imag()) + r), none)
      OP("tan", std::tan(z), tanhSlope({z.imag(), z.real()}, r), none)
      OP("tanh", std::tanh(z), tanhSlope(z, r), none)
      OP("sign", z == 0.0 ? z : z / std::abs(z),
         mostInverse(std::abs(z), r), none)
      .Default({});
  // clang-format on
#undef OP
}

static bool touchesCut(Disc x, double end) {
  return x.radius > 0 && x.real < end && std::abs(x.imaginary) <= x.radius;
}

/// The disc of a formula that may be off by `units` in the last place. Formulas
/// differ in what they make of infinities, so those leave nothing known.
static Disc approximately(const NumberFormat &format, Complex value,
                          double radius, double units) {
  radius += units * format.getEpsilon() *
            (std::abs(value) + radius + format.getSmallestNormal());
  if (format.getWidth() >= 32)
    radius += units * format.getSmallestNormal();
  return Disc::around(value, std::isfinite(radius) ? radius : HUGE_VAL);
}

static Disc apply(const NumberFormat &format, const Function &function,
                  Disc x) {
  Complex z = x.getValue();
  // A formula may round what it derives from the operand, such as its modulus.
  double radius = x.radius + 2 * format.getEpsilon() * std::abs(z);
  if (touchesCut(x, function.cut))
    return Disc::around(function.value(z), HUGE_VAL);
  return approximately(format, function.value(z),
                       radius == 0 ? 0 : radius * function.slope(z, radius),
                       16);
}

static Disc multiply(const NumberFormat &format, Disc a, Disc b) {
  double radius = std::abs(a.getValue()) * b.radius +
                  (std::abs(b.getValue()) + b.radius) * a.radius;
  return approximately(format, a.getValue() * b.getValue(), radius, 1.25);
}

static Disc divide(const NumberFormat &format, Disc a, Disc b) {
  Complex quotient = a.getValue() / b.getValue();
  double radius = (a.radius + std::abs(quotient) * b.radius) *
                  mostInverse(std::abs(b.getValue()), b.radius);
  return approximately(format, quotient, radius, 8);
}

static Disc raise(const NumberFormat &format, Disc base, Disc power) {
  return apply(
      format, getFunction("exp"),
      multiply(format, power, apply(format, getFunction("log"), base)));
}

/// -i·log((x + iy) / √(x² + y²)), which kernels compute in f32 or f64.
static Disc arcTangent(NumberFormat format, Disc y, Disc x) {
  if (format.getWidth() < 32)
    format = NumberFormat::floating(APFloat::IEEEsingle());
  // A common factor changes nothing, and keeps the product in range.
  double size = std::max(x.getModulus(), y.getModulus());
  auto combine = [&](double sign) {
    return approximately(
        format, (x.getValue() + Complex(0, sign) * y.getValue()) / size,
        (x.radius + y.radius) / size, 1);
  };
  Disc root = apply(format, getFunction("sqrt"),
                    multiply(format, combine(1), combine(-1)));
  Disc angle =
      apply(format, getFunction("log"), divide(format, combine(1), root));
  return {angle.imaginary, -angle.real, angle.radius};
}

static Real getModulus(const NumberFormat &format, Disc x) {
  Disc modulus = approximately(format, std::abs(x.getValue()), x.radius, 4);
  Real range = getInterval(modulus.real, modulus.radius);
  if (!range.isUnbounded())
    range.low = std::max(range.low, 0.0);
  return roundTo(format, range);
}

static Real getAngle(const NumberFormat &format, Disc x) {
  double modulus = std::abs(x.getValue()), angle = std::arg(x.getValue());
  double turn = x.radius == 0 ? 0 : std::asin(x.radius / modulus);
  if (x.radius > 0 && (x.radius >= modulus || touchesCut(x, 0)))
    turn = x.isUnbounded() ? HUGE_VAL : 2 * std::numbers::pi;
  return roundTo(
      format, getInterval(angle, approximately(format, angle, turn, 8).radius));
}

static Element compareDiscs(Disc a, Disc b, bool wantsEqual) {
  bool value = (a.getValue() == b.getValue()) == wantsEqual;
  double reach = a.radius + b.radius;
  bool isCertain = reach == 0 || std::abs(a.getValue() - b.getValue()) > reach;
  return {.integer =
              isCertain ? Integer::exactly(value) : Integer{value, 0, 1}};
}

/// The ops that have a real or an i1 result.
static ElementRule getPartRule(StringRef name, const NumberFormat &format) {
  if (name == "re" || name == "im")
    return
        [=, part = name == "re" ? &Disc::real : &Disc::imaginary](Operands x) {
          return Element{getInterval(x[0].complex.*part, x[0].complex.radius)};
        };
  if (name == "abs" || name == "angle")
    return [=, get = name == "abs" ? getModulus : getAngle](Operands x) {
      return Element{get(format, x[0].complex)};
    };
  if (name == "eq" || name == "neq")
    return [wantsEqual = name == "eq"](Operands x) {
      return compareDiscs(x[0].complex, x[1].complex, wantsEqual);
    };
  return nullptr;
}

/// The ops that have a complex result, before it is rounded.
static std::function<Disc(Operands)> getDiscRule(StringRef name,
                                                 const NumberFormat &format) {
  if (Function function = getFunction(name); function.value)
    return [=](Operands x) { return apply(format, function, x[0].complex); };
  if (name == "add" || name == "sub")
    return [sign = name == "add" ? 1.0 : -1.0](Operands x) {
      Disc a = x[0].complex, b = x[1].complex;
      return Disc::around(a.getValue() + sign * b.getValue(),
                          a.radius + b.radius);
    };
  if (auto *rule = name == "mul" ? multiply : name == "div" ? divide : nullptr)
    return [=](Operands x) { return rule(format, x[0].complex, x[1].complex); };
  if (name == "pow")
    return
        [=](Operands x) { return raise(format, x[0].complex, x[1].complex); };
  if (name == "atan2")
    return [=](Operands x) {
      return arcTangent(format, x[0].complex, x[1].complex);
    };
  if (name == "powi")
    return [=](Operands x) {
      Integer power = x[1].integer;
      return raise(format, x[0].complex,
                   Disc::around(double(power.value),
                                double(power.high) - double(power.low)));
    };
  return nullptr;
}

/// The ops that have a complex result and round nothing.
static ElementRule getExactRule(Operation *op, StringRef name) {
  if (name == "constant") {
    auto part = [&](unsigned index) {
      return cast<FloatAttr>(op->getAttrOfType<ArrayAttr>("value")[index])
          .getValueAsDouble();
    };
    return [value = Disc{part(0), part(1), 0}](Operands) {
      return Element{.complex = value};
    };
  }
  if (name == "create")
    return [](Operands x) {
      Real real = x[0].real, imaginary = x[1].real;
      return Element{
          .complex = {real.value, imaginary.value,
                      std::hypot(getRadius(real), getRadius(imaginary))}};
    };
  if (name == "neg" || name == "conj")
    return [negates = name == "neg"](Operands x) {
      Disc z = x[0].complex;
      return Element{
          .complex = {negates ? -z.real : z.real, -z.imaginary, z.radius}};
    };
  return nullptr;
}

/// The real part is the low half of the bits. Those of a NaN are not known.
static Element bitcast(const NumberFormat &from, const NumberFormat &to,
                       Element x) {
  if (from.isComplex()) {
    if (x.complex.radius > 0 || std::isnan(x.complex.real) ||
        std::isnan(x.complex.imaginary))
      return Element::unknown(to);
    uint64_t bits = from.encode(x.complex.real) |
                    from.encode(x.complex.imaginary) << from.getWidth();
    return {.integer = Integer::exactly(wrapTo(to, bits))};
  }
  if (!x.integer.isExact())
    return Element::unknown(to);
  uint64_t bits = x.integer.value, mask = llvm::maxUIntN(to.getWidth());
  return {.complex = {to.decode(bits & mask),
                      to.decode(bits >> to.getWidth() & mask), 0}};
}

ElementRule reference::getComplexRule(OpResult result) {
  Operation *op = result.getOwner();
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("complex."))
    return nullptr;
  NumberFormat format = getFormat(result);
  if (name == "bitcast") {
    NumberFormat from = getFormat(op->getOperand(0));
    if (!from.isInteger() && !format.isInteger())
      return nullptr;
    return [=](Operands x) { return bitcast(from, format, x[0]); };
  }
  if (!format.isComplex())
    return getPartRule(name, format);
  if (auto rule = getDiscRule(name, format))
    return [=](Operands x) {
      return Element{.complex = roundDisc(format, rule(x))};
    };
  return getExactRule(op, name);
}
