//===- Conversions.cpp - Casts, tests of floats, and select ---------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

using Operands = ArrayRef<Element>;

/// An i1 that is `value`, or may also be its opposite.
static Element truth(bool value, bool isCertain) {
  return {.integer =
              isCertain ? Integer::exactly(value) : Integer{value, 0, 1}};
}

static bool satisfies(arith::CmpFPredicate predicate, double x, double y) {
  using enum arith::CmpFPredicate;
  auto isAmong = [&](auto... all) { return ((predicate == all) || ...); };
  if (x < y)
    return isAmong(OLT, OLE, ONE, ORD, ULT, ULE, UNE, AlwaysTrue);
  if (x > y)
    return isAmong(OGT, OGE, ONE, ORD, UGT, UGE, UNE, AlwaysTrue);
  if (x == y)
    return isAmong(OEQ, OLE, OGE, ORD, UEQ, ULE, UGE, AlwaysTrue);
  return isAmong(UEQ, UNE, ULT, ULE, UGT, UGE, UNO, AlwaysTrue);
}

static Element compareFloats(arith::CmpFPredicate predicate, Real a, Real b) {
  auto holds = [&](double x, double y) { return satisfies(predicate, x, y); };
  bool value = holds(a.value, b.value);
  if (a.isExact() && b.isExact())
    return truth(value, true);
  // Try each order that the intervals allow.
  return truth(
      value,
      !(a.low < b.high && holds(0, 1) != value) &&
          !(a.high > b.low && holds(1, 0) != value) &&
          !(a.low <= b.high && b.low <= a.high && holds(0, 0) != value) &&
          !((a.isUnbounded() || b.isUnbounded()) && holds(NAN, 0) != value));
}

/// torch-mlir writes an argmax as `best = maximumf(x, best)`, and takes the
/// index where `x > best`. For a NaN, the result would depend on the order of
/// the reduction, so the first NaN wins, as in PyTorch. If `op` is such a
/// comparison, or that of an argmin, this says which operand is x.
static std::optional<unsigned> findArgmaxCandidate(arith::CmpFOp op) {
  auto reduction = dyn_cast<linalg::LinalgOp>(op->getParentOp());
  bool isGreater = op.getPredicate() == arith::CmpFPredicate::OGT;
  if (!reduction || reduction.getNumReductionLoops() == 0 ||
      (!isGreater && op.getPredicate() != arith::CmpFPredicate::OLT))
    return std::nullopt;
  for (OpOperand &init : reduction.getDpsInitsMutable()) {
    Value best = reduction.getMatchingBlockArgument(&init);
    Operation *next =
        reduction.getMatchingYieldValue(&init)->get().getDefiningOp();
    unsigned candidate = op.getLhs() == best;
    bool isMaximum = isGreater == (candidate == 0);
    if (op->getOperand(1 - candidate) == best && next &&
        (isMaximum ? isa<arith::MaximumFOp>(next)
                   : isa<arith::MinimumFOp>(next)) &&
        llvm::all_of(op->getOperands(), [&](Value operand) {
          return llvm::is_contained(next->getOperands(), operand);
        }))
      return candidate;
  }
  return std::nullopt;
}

static Element classify(Operation *op, const NumberFormat &format, Real x) {
  auto holds = [&](double y) {
    if (isa<math::IsNaNOp>(op))
      return std::isnan(y);
    if (isa<math::IsInfOp>(op))
      return std::isinf(y);
    return std::isfinite(y) && (isa<math::IsFiniteOp>(op) ||
                                std::abs(y) >= format.getSmallestNormal());
  };
  bool value = holds(x.value);
  return truth(value,
               !x.isUnbounded() && holds(x.low) == value &&
                   holds(x.high) == value &&
                   holds(x.low < 0 && x.high > 0 ? 0 : x.value) == value);
}

Element reference::selectElement(const NumberFormat &format, Integer condition,
                                 Element whenTrue, Element whenFalse) {
  Element chosen = condition.value ? whenTrue : whenFalse;
  Element other = condition.value ? whenFalse : whenTrue;
  if (condition.isExact())
    return chosen;
  auto join = [](auto a, auto b) -> decltype(a) {
    return {a.value, std::min(a.low, b.low), std::max(a.high, b.high)};
  };
  if (format.isInteger())
    return {.integer = join(chosen.integer, other.integer)};
  if (format.isComplex()) {
    Disc a = chosen.complex, b = other.complex;
    double reach = std::abs(a.getValue() - b.getValue()) + b.radius;
    return {.complex =
                Disc::around(a.getValue(), a.isFinite() && b.isFinite()
                                               ? std::max(a.radius, reach)
                                               : HUGE_VAL)};
  }
  if (std::isnan(chosen.real.low) != std::isnan(other.real.low))
    return {.real = {chosen.real.value, -HUGE_VAL, HUGE_VAL}};
  return {.real = join(chosen.real, other.real)};
}

/// Rounds toward zero and saturates. NaN gives 0.
static Element toInteger(const NumberFormat &format, bool isSigned, Real x) {
  unsigned width = format.getWidth();
  Number least = isSigned ? llvm::minIntN(width) : 0;
  Number most = isSigned ? llvm::maxIntN(width) : llvm::maxUIntN(width);
  auto convert = [&](double y) {
    Number whole =
        std::isnan(y) ? 0 : std::clamp<Number>(std::trunc(y), least, most);
    return wrapTo(format, whole < 0 ? static_cast<int64_t>(whole)
                                    : static_cast<uint64_t>(whole));
  };
  Integer range = {convert(x.value), convert(x.low), convert(x.high)};
  if (range.low > range.high)
    range = {range.value, format.getMin(), format.getMax()};
  return {.integer = range};
}

static Element toFloat(const NumberFormat &from, const NumberFormat &to,
                       bool isSigned, Integer x) {
  auto convert = [&](int64_t y) {
    unsigned width = from.getWidth();
    Number exact = isSigned ? Number(llvm::SignExtend64(y, width))
                            : Number(y & llvm::maxUIntN(width));
    // Round to odd on the way, so that two roundings act as one.
    auto near = static_cast<double>(exact);
    if (to.getBytes() < 8 && near != exact &&
        !(std::bit_cast<uint64_t>(near) & 1))
      near = std::nextafter(near, near < exact ? HUGE_VAL : -HUGE_VAL);
    return near;
  };
  auto [low, high] = std::minmax({convert(x.low), convert(x.high)});
  if (!isSigned && x.low < 0 && x.high >= 0)
    std::tie(low, high) = std::pair(0, convert(-1));
  return {roundTo(to, {convert(x.value), low, high})};
}

static Element bitcast(const NumberFormat &from, const NumberFormat &to,
                       Element x) {
  if (!from.isInteger())
    x.real = roundTo(from, x.real);
  // The bits of a NaN are not known either.
  if (from.isInteger() ? !x.integer.isExact() : !(x.real.low == x.real.high))
    return Element::unknown(to);
  uint64_t bits = from.isInteger()
                      ? x.integer.value & llvm::maxUIntN(from.getWidth())
                      : from.encode(x.real.value);
  if (to.isInteger())
    return {.integer = Integer::exactly(wrapTo(to, bits))};
  return {.real = Real::exactly(to.decode(bits))};
}

ElementRule reference::getConversionRule(OpResult result) {
  Operation *op = result.getOwner();
  if (op->getNumOperands() == 0)
    return nullptr;
  NumberFormat from = getFormat(op->getOperand(0)), to = getFormat(result);
  // A product is rounded before anything but a sum uses it.
  auto settle = [=](Element x) {
    return x.real.isExact() ? x.real : roundTo(from, x.real);
  };
  return TypeSwitch<Operation *, ElementRule>(op)
      .Case([&](arith::ExtFOp) {
        return [=](Operands x) { return Element{settle(x[0])}; };
      })
      .Case([&](arith::TruncFOp op) -> ElementRule {
        constexpr auto nearest = arith::RoundingMode::to_nearest_even;
        if (op.getRoundingmode().value_or(nearest) != nearest)
          return nullptr;
        return [=](Operands x) { return Element{roundTo(to, settle(x[0]))}; };
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto) {
        return [=](Operands x) {
          return toInteger(to, isa<arith::FPToSIOp>(op), settle(x[0]));
        };
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto) {
        return [=](Operands x) {
          return toFloat(from, to, isa<arith::SIToFPOp>(op), x[0].integer);
        };
      })
      .Case([&](arith::BitcastOp) {
        return [=](Operands x) { return bitcast(from, to, x[0]); };
      })
      .Case([&](arith::CmpFOp op) {
        return [=, predicate = op.getPredicate(),
                isWithItself = op.getLhs() == op.getRhs(),
                candidate = findArgmaxCandidate(op)](Operands x) {
          Real a = settle(x[0]), b = settle(x[1]);
          // This is a test for NaN, whatever else the value may be.
          if (isWithItself)
            return truth(satisfies(predicate, a.value, a.value),
                         !a.isUnbounded());
          if (candidate && std::isnan(x[*candidate].real.value) &&
              !std::isnan(x[1 - *candidate].real.value))
            return truth(true, !a.isUnbounded() && !b.isUnbounded());
          return compareFloats(predicate, a, b);
        };
      })
      .Case<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp, math::IsNormalOp>(
          [&](auto) {
            return [=](Operands x) { return classify(op, from, settle(x[0])); };
          })
      .Case([&](arith::SelectOp) {
        return [=](Operands x) {
          return selectElement(to, x[0].integer, x[1], x[2]);
        };
      })
      .Default([](Operation *) { return nullptr; });
}
