//===- Spans.cpp - The tiles that a mask leaves empty, or full ------------===//

#include "Spans.h"

#include "Bounds.h"
#include "Uniforms.h"
#include "tc/Dialect/TC/Utils/Scalars.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// Beyond any column, even in the padding of a tile.
static constexpr int64_t kBeyond = tile::kMaxExtent + tile::kMaxTileSide;

namespace {
/// The two values of a weight that add nothing.
enum class Nothing { Zero, MinusInfinity };

/// Where a condition holds for some of the rows, and for all.
struct Truth {
  Span some, all;
};

class SpanBuilder {
public:
  SpanBuilder(const Attention &attention, TileScope &work, int64_t height)
      : attention(attention), work(work), b(work.b),
        everything{Int::i32(b, 0), Int::i32(b, kBeyond)},
        nothing{everything.end, everything.begin},
        firstRow(Int(b, work.getIndex(attention.rows)).toI64() * height),
        lastRow((firstRow + height).minSigned(getSize(attention.rows)) - 1) {}

  Span unite(Span first, Span second) const {
    return {Int(b, first.begin).minSigned(second.begin),
            Int(b, first.end).maxSigned(second.end)};
  }

  /// The columns in which `value` may be something else than `ignored`.
  Span getSupport(Value value, Nothing ignored) {
    auto key = std::pair(value, llvm::to_underlying(ignored));
    if (auto known = supports.find(key); known != supports.end())
      return known->second;
    Span span = findSupport(value, ignored);
    return supports[key] = span;
  }

  /// Where `condition` is `holds`.
  Truth getTruth(Value condition, bool holds) {
    auto key = std::pair(condition, static_cast<int>(holds));
    if (auto known = truths.find(key); known != truths.end())
      return known->second;
    Truth truth = findTruth(condition, holds);
    return truths[key] = truth;
  }

  bool isEmpty(Span span) const {
    std::optional<int64_t> begin = getConstantIntValue(span.begin),
                           end = getConstantIntValue(span.end);
    return begin == kBeyond || end == 0 || (begin && end && *begin >= *end);
  }

  Span getNothing() const { return nothing; }

private:
  Int getSize(unsigned dim) const {
    return Int(b, work.kernel.getSize(b, work.kernel.space.sizes[dim])).toI64();
  }

  Span intersect(Span first, Span second) const {
    return {Int(b, first.begin).maxSigned(second.begin),
            Int(b, first.end).minSigned(second.end)};
  }

  Span choose(Int condition, Span first, Span second) const {
    return {condition.select(Int(b, first.begin), second.begin),
            condition.select(Int(b, first.end), second.end)};
  }

  Span findSupport(Value value, Nothing ignored) {
    if (APFloat constant(0.0); matchPattern(value, m_ConstantFloat(&constant)))
      return (ignored == Nothing::Zero ? constant.isZero()
                                       : constant.isNegInfinity())
                 ? nothing
                 : everything;
    Operation *op = value.getDefiningOp();
    if (!op || op->getParentOp() != attention.group)
      return everything;
    auto of = [&](unsigned operand) {
      return getSupport(op->getOperand(operand), ignored);
    };
    if (isa<arith::SelectOp>(op))
      return unite(intersect(getTruth(op->getOperand(0), true).some, of(1)),
                   intersect(getTruth(op->getOperand(0), false).some, of(2)));
    if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      return of(0);
    // A hidden score stays hidden, even if its other term or factor is not
    // finite.
    if (ignored == Nothing::Zero) {
      if (isa<math::ExpOp, math::Exp2Op>(op))
        return getSupport(op->getOperand(0), Nothing::MinusInfinity);
      return isa<arith::MulFOp>(op) ? intersect(of(0), of(1)) : everything;
    }
    if (isa<arith::AddFOp>(op))
      return intersect(of(0), of(1));
    APFloat factor(0.0);
    bool keepsSign =
        isa<arith::MulFOp, arith::DivFOp>(op) &&
        matchPattern(op->getOperand(1), m_ConstantFloat(&factor)) &&
        factor.isFiniteNonZero() && !factor.isNegative();
    return keepsSign || isa<arith::SubFOp>(op) ? of(0) : everything;
  }

  Truth both(Truth first, Truth second) const {
    return {intersect(first.some, second.some),
            intersect(first.all, second.all)};
  }

  Truth either(Truth first, Truth second) const {
    auto getLength = [&](Span span) { return Int(b, span.end) - span.begin; };
    Span longer = choose(getLength(first.all).lessSigned(getLength(second.all)),
                         second.all, first.all);
    return {unite(first.some, second.some), longer};
  }

  Truth findTruth(Value condition, bool holds) {
    Truth always{everything, everything}, unknown{everything, nothing};
    if (APInt constant; matchPattern(condition, m_ConstantInt(&constant)))
      return constant.isOne() == holds ? always : Truth{nothing, nothing};
    Operation *op = condition.getDefiningOp();
    if (!op || op->getParentOp() != attention.group)
      return unknown;
    auto of = [&](unsigned operand) {
      return getTruth(op->getOperand(operand), holds);
    };
    if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
      return getTruth(op->getOperand(0), !holds);
    if (isa<arith::AndIOp, arith::OrIOp>(op))
      return isa<arith::AndIOp>(op) == holds ? both(of(0), of(1))
                                             : either(of(0), of(1));
    auto test = dyn_cast<arith::CmpIOp>(op);
    SmallVector<Bound, 2> bounds;
    if (test)
      bounds = Bound::of(attention, test, holds);
    Truth truth = bounds.empty() ? unknown : always;
    for (const Bound &bound : bounds) {
      auto [least, most] = getRange(bound.excess, firstRow, lastRow);
      Int isRight = checkLimits(bound);
      truth =
          both(truth,
               {choose(isRight, solve(bound.excess.columns, most), everything),
                choose(isRight, solve(bound.excess.columns, least), nothing)});
    }
    return truth;
  }

  /// The least and the most of `sum` in some rows, and in column 0.
  std::pair<Int, Int> getRange(const AffineSum &sum, Int first,
                               Int last) const {
    Int fixed = Int::i64(b, 0);
    for (auto [value, factor] : sum.uniforms)
      fixed = fixed + Int(b, convertScalar(b, emitUniform(work, value),
                                           b.getI64Type())) *
                          factor;
    if (sum.rows < 0)
      std::swap(first, last);
    return {fixed + first * sum.rows + sum.least,
            fixed + last * sum.rows + sum.most};
  }

  Int checkLimits(const Bound &bound) const {
    Int isRight(b, arith::ConstantIntOp::create(b, 1, 1));
    for (const Bound::Limit &limit : bound.limits) {
      auto [least, most] =
          getRange(limit.value, Int::i64(b, 0), getSize(attention.rows) - 1);
      Int across = (getSize(attention.columns) - 1) * limit.value.columns;
      Int &moved = limit.value.columns < 0 ? least : most;
      moved = moved + across;
      isRight = (least.lessSigned(limit.least) |
                 Int::i64(b, limit.most).lessSigned(most))
                    .equals(0) &
                isRight;
    }
    return isRight;
  }

  /// The columns j in which `slope` * j + `rest` is not negative.
  Span solve(int64_t slope, Int rest) const {
    if (slope == 0)
      return choose(rest.lessSigned(0), nothing, everything);
    auto toColumn = [&](Int multiple) -> Value {
      return (multiple.maxSigned(0) / std::abs(slope))
          .minSigned(kBeyond)
          .toI32();
    };
    if (slope < 0)
      return {everything.begin, toColumn(rest - slope)};
    return {toColumn(Int::i64(b, slope - 1) - rest), everything.end};
  }

  const Attention &attention;
  TileScope &work;
  ImplicitLocOpBuilder &b;
  Span everything, nothing;
  Int firstRow, lastRow;
  DenseMap<std::pair<Value, int>, Span> supports;
  DenseMap<std::pair<Value, int>, Truth> truths;
};
} // namespace

/// The selects between a float and a constant whose condition needs no score,
/// each with the value of the condition that keeps the float.
static SmallVector<std::pair<arith::SelectOp, bool>>
findMasks(const Attention &attention) {
  SetVector<Value> slice = attention.getWeightsSlice();
  SmallVector<std::pair<arith::SelectOp, bool>> masks;
  for (auto select : GroupOp(attention.group).getOps<arith::SelectOp>()) {
    bool keepsIfTrue = matchPattern(select.getFalseValue(), m_Constant());
    if (slice.contains(select) && select.getType().isFloat() &&
        (keepsIfTrue || matchPattern(select.getTrueValue(), m_Constant())) &&
        attention.dims.getRound(select.getCondition()) == 0)
      masks.emplace_back(select, keepsIfTrue);
  }
  return masks;
}

Spans Spans::emit(const Attention &attention, TileScope &work, int64_t height) {
  SpanBuilder builder(attention, work, height);
  Spans spans{builder.getNothing()};
  for (Operation *total : attention.getTotals())
    spans.needed = builder.unite(
        spans.needed,
        builder.getSupport(total->getOperand(0), attention.softmax
                                                     ? Nothing::MinusInfinity
                                                     : Nothing::Zero));
  for (auto [select, keepsIfTrue] : findMasks(attention))
    if (Span full = builder.getTruth(select.getCondition(), keepsIfTrue).all;
        !builder.isEmpty(full))
      spans.guards.push_back(
          {select, select.getOperand(keepsIfTrue ? 1 : 2), full});
  return spans;
}

bool Spans::growWithRows(const Attention &attention) {
  SetVector<std::pair<Value, int>> conditions;
  for (auto [select, keepsIfTrue] : findMasks(attention))
    conditions.insert({select.getCondition(), keepsIfTrue});
  for (size_t next = 0; next < conditions.size(); ++next) {
    auto [condition, holds] = conditions[next];
    Operation *op = condition.getDefiningOp();
    if (isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
      for (Value operand : op->getOperands())
        conditions.insert({operand, isa<arith::XOrIOp>(op) != (holds != 0)});
    else if (auto test = dyn_cast_if_present<arith::CmpIOp>(op))
      for (const Bound &bound : Bound::of(attention, test, holds != 0))
        if (bound.excess.columns < 0 && bound.excess.rows > 0)
          return true;
  }
  return false;
}
