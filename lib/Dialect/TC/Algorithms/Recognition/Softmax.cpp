//===- Softmax.cpp - A softmax in a formula -------------------------------===//

#include "Softmax.h"

#include "Matchers.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;

namespace {
/// A reduction of `term`, and the greatest constant that it is compared with.
struct RowMaximum {
  Value term;
  double floor = -INFINITY;
};
} // namespace

static std::optional<RowMaximum> matchMaximum(Value value) {
  if (auto both =
          matchWithConstant<arith::MaximumFOp, arith::MaxNumFOp>(value)) {
    std::optional<RowMaximum> maximum = matchMaximum(both->first);
    if (!maximum || std::isnan(both->second))
      return std::nullopt;
    return RowMaximum{maximum->term, std::max(maximum->floor, both->second)};
  }
  auto total = skipCasts(value).getDefiningOp<ReduceOp>();
  if (total && (total.getCombiner() == Combiner::MaximumF ||
                total.getCombiner() == Combiner::MaxNumF))
    return RowMaximum{total.getInput()};
  return std::nullopt;
}

/// What is `number` exactly where `condition` is `holds`; or null.
static Value matchEquality(Value condition, bool holds, double number) {
  if (Value negated = getNegated(condition))
    return matchEquality(negated, !holds, number);
  auto test = condition.getDefiningOp<arith::CmpFOp>();
  if (!test || test.getPredicate() != (holds ? arith::CmpFPredicate::OEQ
                                             : arith::CmpFPredicate::UNE))
    return nullptr;
  for (unsigned side : {1, 0})
    if (getFloatConstant(test.getOperand(side)) == number)
      return skipExtensions(test.getOperand(1 - side));
  return nullptr;
}

/// Whether `condition` is `holds` just in the rows in which all of `score` is
/// -∞.
static bool meansEmptyRow(Value condition, bool holds, Value score) {
  if (Value negated = getNegated(condition))
    return meansEmptyRow(negated, !holds, score);
  score = skipExtensions(score);
  if (Value tested = matchEquality(condition, holds, -INFINITY)) {
    std::optional<RowMaximum> maximum = matchMaximum(tested);
    return maximum && maximum->floor == -INFINITY &&
           skipExtensions(maximum->term) == score;
  }

  // A reduction of `i1` works on its 0 or -1 as an `i32`.
  auto narrowed = condition.getDefiningOp<arith::TruncIOp>();
  Operation *step = narrowed ? narrowed.getIn().getDefiningOp() : nullptr;
  if (step && (holds ? isa<arith::AndIOp>(step) : isa<arith::OrIOp>(step)) &&
      getConstantIntValue(step->getOperand(1)) == (holds ? -1 : 0))
    step = step->getOperand(0).getDefiningOp();
  auto total = dyn_cast_if_present<ReduceOp>(step);
  if (!total || total.getCombiner() != (holds ? Combiner::AndI : Combiner::OrI))
    return false;
  auto bit = total.getInput().getDefiningOp<arith::SelectOp>();
  for (bool isSet : {false, true})
    if (bit && getConstantIntValue(bit.getOperand(2 - isSet)) == -1 &&
        isZeroInteger(bit.getOperand(1 + isSet)))
      return matchEquality(bit.getCondition(), isSet == holds, -INFINITY) ==
             score;
  return false;
}

/// The numerator and the denominator of `value`, or nulls.
static std::pair<Value, Value> matchQuotient(Value value) {
  value = skipCasts(value);
  if (auto quotient = value.getDefiningOp<arith::DivFOp>())
    return {quotient.getLhs(), quotient.getRhs()};
  if (auto product = value.getDefiningOp<arith::MulFOp>())
    for (unsigned side : {1, 0})
      if (auto inverse = skipCasts(product.getOperand(side))
                             .getDefiningOp<arith::DivFOp>();
          inverse && getFloatConstant(inverse.getLhs()) == 1)
        return {product.getOperand(1 - side), inverse.getRhs()};
  return {};
}

/// The x of exp(x), or null.
static Value matchExponent(Value power) {
  power = skipCasts(power);
  if (auto natural = power.getDefiningOp<math::ExpOp>())
    return natural.getOperand();
  auto binary = power.getDefiningOp<math::Exp2Op>();
  auto scaled = binary ? matchWithConstant<arith::MulFOp>(binary.getOperand())
                       : std::nullopt;
  return scaled && scaled->second == llvm::numbers::log2ef ? scaled->first
                                                           : nullptr;
}

/// The sum that `divisor` keeps from being 0, or null. Any row that is not
/// empty has a sum of at least 1.
static Value matchNonzeroSum(Value divisor) {
  if (auto both = matchWithConstant<arith::MaximumFOp>(divisor))
    return both->second > 0 && both->second <= 1 ? both->first : nullptr;
  std::optional<Override> guard = Override::match(divisor);
  return guard && std::isnormal(guard->constant) &&
                 matchEquality(guard->condition, guard->holds, 0) ==
                     skipExtensions(guard->value)
             ? guard->value
             : nullptr;
}

static bool isSumOf(Value sum, Value power) {
  if (auto both = matchWithConstant<arith::AddFOp>(sum))
    return both->second == 0 && isSumOf(both->first, power);
  auto total = skipCasts(sum).getDefiningOp<ReduceOp>();
  return total && total.getCombiner() == Combiner::AddF &&
         skipCasts(total.getInput()) == skipCasts(power);
}

static std::optional<Softmax> matchNormalized(Value weight) {
  auto [power, divisor] = matchQuotient(weight);
  Value exponent = power ? matchExponent(power) : nullptr;
  auto distance =
      exponent ? skipCasts(exponent).getDefiningOp<arith::SubFOp>() : nullptr;
  if (!distance || !isAttentionType(distance.getType()))
    return std::nullopt;
  Value score = distance.getLhs(), shift = distance.getRhs();
  Value guardedSum = matchNonzeroSum(divisor);
  if (!isSumOf(guardedSum ? guardedSum : divisor, power))
    return std::nullopt;

  std::optional<Override> guard = Override::match(shift);
  if (guard && !(std::isfinite(guard->constant) &&
                 meansEmptyRow(guard->condition, guard->holds, score)))
    return std::nullopt;
  std::optional<RowMaximum> maximum =
      matchMaximum(guard ? guard->value : shift);
  Type narrowest = skipExtensions(score).getType();
  if (!maximum || skipCasts(maximum->term) != skipCasts(score) ||
      maximum->floor > getLeastFloat(narrowest))
    return std::nullopt;
  // An empty row has powers of 0 only if its shift is finite.
  return Softmax{score, guardedSum && (guard || maximum->floor > -INFINITY)};
}

std::optional<Softmax> Softmax::match(Value weight) {
  std::optional<Override> guard = Override::match(weight);
  if (!guard)
    return matchNormalized(weight);
  std::optional<Softmax> softmax = match(guard->value);
  if (!softmax || guard->constant != 0)
    return std::nullopt;
  // The guard may also be the mask itself, applied once more.
  std::optional<Override> mask = Override::match(softmax->score);
  bool isMask = mask && mask->constant == -INFINITY &&
                mask->condition == guard->condition &&
                mask->holds == guard->holds;
  if (!isMask && !meansEmptyRow(guard->condition, guard->holds, softmax->score))
    return std::nullopt;
  return Softmax{softmax->score, /*isSafe=*/true};
}
