//===- FloatOps.cpp - Elementwise ops on floats ---------------------------===//
//
// Nearly every op is monotonic in each operand on either side of zero. Its
// extremes over intervals are then at their ends, or at a zero between them.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
using Operands = const double *;

struct Definition {
  double (*function)(Operands) = nullptr;
  /// How far a kernel may be from the exact result, in units in the last place
  /// of f32 or f64. With 0 it must round correctly.
  int ulps = 0;
};
} // namespace

/// IEEE's maximum, for which a NaN wins and -0 is less than 0.
static double maximum(double a, double b) {
  return llvm::maximum(APFloat(a), APFloat(b)).convertToDouble();
}
static double minimum(double a, double b) { return -maximum(-a, -b); }

static Definition getDefinition(StringRef name) {
#define OP(name, ulps, result)                                                 \
  .Case(name, Definition{[](Operands x) -> double { return result; }, ulps})
#define LIBM(name) OP("math." #name, 8, std::name(x[0]))
  // clang-format off
  return llvm::StringSwitch<Definition>(name)
      OP("arith.addf", 0, x[0] + x[1])
      OP("arith.subf", 0, x[0] - x[1])
      OP("arith.mulf", 0, x[0] * x[1])
      OP("arith.divf", 2, x[0] / x[1])
      OP("arith.remf", 0, std::fmod(x[0], x[1]))
      OP("arith.negf", 0, -x[0])
      OP("arith.maximumf", 0, maximum(x[0], x[1]))
      OP("arith.minimumf", 0, minimum(x[0], x[1]))
      OP("arith.maxnumf", 0, std::fmax(x[0], x[1]))
      OP("arith.minnumf", 0, std::fmin(x[0], x[1]))
      OP("math.clampf", 0, maximum(minimum(x[0], x[2]), x[1]))
      OP("math.fma", 0, std::fma(x[0], x[1], x[2]))
      OP("math.absf", 0, std::abs(x[0]))
      OP("math.copysign", 0, std::copysign(x[0], x[1]))
      OP("math.floor", 0, std::floor(x[0]))
      OP("math.ceil", 0, std::ceil(x[0]))
      OP("math.trunc", 0, std::trunc(x[0]))
      OP("math.round", 0, std::round(x[0]))
      OP("math.roundeven", 0, std::nearbyint(x[0]))
      OP("math.sqrt", 1, std::sqrt(x[0]))
      OP("math.rsqrt", 2, 1 / std::sqrt(x[0]))
      OP("math.atan2", 8, std::atan2(x[0], x[1]))
      OP("math.powf", 16, std::pow(x[0], x[1]))
      OP("math.fpowi", 16, std::pow(x[0], x[1]))
      LIBM(exp) LIBM(exp2) LIBM(expm1) LIBM(cbrt) LIBM(erf) LIBM(erfc)
      LIBM(log) LIBM(log2) LIBM(log10) LIBM(log1p)
      LIBM(sin) LIBM(cos) LIBM(tan) LIBM(asin) LIBM(acos) LIBM(atan)
      LIBM(sinh) LIBM(cosh) LIBM(tanh) LIBM(asinh) LIBM(acosh) LIBM(atanh)
      .Default({});
  // clang-format on
#undef LIBM
#undef OP
}

static Real anythingAround(double value) {
  return {value, -HUGE_VAL, HUGE_VAL};
}

/// Widens `range` to the values of `function` at every choice of ends and zeros
/// for the operands from `next` on. Fails at a NaN.
static bool includeCorners(double (*function)(Operands),
                           ArrayRef<Real> operands, double *point, size_t next,
                           Real &range) {
  if (next == operands.size()) {
    double value = function(point);
    range.low = std::min(range.low, value);
    range.high = std::max(range.high, value);
    return !std::isnan(value);
  }
  const Real &operand = operands[next];
  auto at = [&](double x) {
    point[next] = x;
    return includeCorners(function, operands, point, next + 1, range);
  };
  if (operand.isExact())
    return at(operand.value);
  return at(operand.low) && at(operand.high) &&
         (operand.low >= 0 || operand.high < 0 || at(-0.0)) &&
         (operand.low > 0 || operand.high <= 0 || at(0.0));
}

/// The values that the op takes over its operands, before any rounding.
static Real getRange(Operation *op, double (*function)(Operands),
                     ArrayRef<Real> operands) {
  double point[3] = {};
  bool isExact = true;
  for (size_t i = 0; i < operands.size(); ++i) {
    point[i] = operands[i].value;
    isExact &= operands[i].isExact();
  }
  Real range = Real::exactly(function(point));
  if (isExact)
    return range;
  if (std::isnan(range.value) && llvm::any_of(operands, [](Real x) {
        return x.isExact() && std::isnan(x.value);
      }))
    return range;
  if (std::isnan(range.value) ||
      !includeCorners(function, operands, point, 0, range) ||
      llvm::any_of(operands, std::mem_fn(&Real::isUnbounded)))
    return anythingAround(range.value);

  // These turn or jump at other places than zero.
  const Real &x = operands[0];
  double width = x.high - x.low;
  if (isa<math::SinOp, math::CosOp, math::SincosOp>(op)) {
    range.low = std::max(range.low - width * width / 8, -1.0);
    range.high = std::min(range.high + width * width / 8, 1.0);
  } else if (isa<math::TanOp>(op)) {
    if (width >= std::numbers::pi || std::tan(x.low) > std::tan(x.high))
      return anythingAround(range.value);
  } else if (isa<arith::RemFOp>(op)) {
    const Real &y = operands[1];
    double quotient = std::trunc(x.low / y.low);
    double limit = std::max(-y.low, y.high);
    for (double other : {x.low / y.high, x.high / y.low, x.high / y.high})
      if (std::trunc(other) != quotient)
        return {range.value, x.low < 0 ? -limit : 0, x.high > 0 ? limit : 0};
  }
  return range;
}

/// Moves each end outward by `relative` of its size, and by `absolute`.
static Real widen(Real range, double relative, double absolute) {
  if (std::isfinite(range.low))
    range.low -= relative * std::abs(range.low) + absolute;
  if (std::isfinite(range.high))
    range.high += relative * std::abs(range.high) + absolute;
  return range;
}

static Real roundApproximation(const NumberFormat &format, Real range,
                               int ulps) {
  double relative = ulps * format.getEpsilon();
  double absolute = format.getSmallestNormal();
  if (format.getBytes() < 4) {
    // Computed in f32 and rounded: within one unit of the narrow type.
    relative = format.getEpsilon() / 2;
    absolute = std::max(relative * absolute, 0x1p-126);
  }
  return roundTo(format, widen(range, relative, absolute));
}

/// Whether `range` is a quotient or a square root that `format` holds exactly.
/// A kernel corrects its estimate by the residual, and so finds such a result,
/// unless the residual underflows or the estimate overflows.
static bool comesOutExact(Operation *op, const NumberFormat &format,
                          const Real *operands, Real range) {
  if (!isa<arith::DivFOp, math::SqrtOp>(op) || !range.isExact())
    return false;
  auto isModerate = [](double x) {
    return x == 0 || (0x1p-64 <= std::abs(x) && std::abs(x) <= 0x1p64);
  };
  double x = operands[0].value, result = range.value;
  double factor = isa<math::SqrtOp>(op) ? result : operands[1].value;
  return isModerate(x) && isModerate(result) &&
         format.round(result) == result && std::fma(result, factor, -x) == 0;
}

/// Whether `op` is a product that a sum may take unrounded: it allows that, or
/// is part of a reduction.
static bool mayFuse(Operation *op) {
  auto product = dyn_cast<arith::MulFOp>(op);
  auto parent = op->getParentOfType<linalg::LinalgOp>();
  return product && (bitEnumContainsAll(product.getFastmath(),
                                        arith::FastMathFlags::contract) ||
                     (parent && parent.getNumReductionLoops() > 0));
}

/// The interval of a product that may stay unrounded.
static Real roundProduct(const NumberFormat &format, Real range) {
  if (format.getBytes() == 8)
    return widen(range, format.getEpsilon(), 0);
  Real rounded = roundTo(format, range);
  return {rounded.value, std::min(rounded.low, range.low),
          std::max(rounded.high, range.high)};
}

ElementRule reference::getFloatRule(OpResult result) {
  Operation *op = result.getOwner();
  StringRef name = op->getName().getStringRef();
  if (isa<math::SincosOp>(op))
    name = result.getResultNumber() == 0 ? "math.sin" : "math.cos";
  Definition definition = getDefinition(name);
  if (!definition.function)
    return nullptr;
  NumberFormat format = getFormat(result);
  bool fuses = mayFuse(op);
  return [=](ArrayRef<Element> elements) -> Element {
    Real operands[3] = {};
    for (size_t i = 0; i < elements.size(); ++i)
      operands[i] = elements[i].real;
    if (isa<math::FPowIOp>(op)) {
      Integer power = elements[1].integer;
      operands[1] = Real::exactly(power.value);
      if (!power.isExact())
        operands[1] = anythingAround(power.value);
    }
    Real range =
        getRange(op, definition.function, ArrayRef(operands, elements.size()));
    if (definition.ulps > 0 && !comesOutExact(op, format, operands, range))
      return {roundApproximation(format, range, definition.ulps)};
    if (fuses)
      return {roundProduct(format, range)};
    // A negation can be part of a fused multiply-add.
    if (isa<arith::NegFOp>(op))
      return {range};
    // These sums can be inexact in f64, and so be rounded twice here.
    if (isa<math::FmaOp, arith::AddFOp, arith::SubFOp>(op) &&
        format.getBytes() < 8 && (isa<math::FmaOp>(op) || !range.isExact()))
      range = widen(range, 0x1p-52, 0);
    return {roundTo(format, range)};
  };
}
