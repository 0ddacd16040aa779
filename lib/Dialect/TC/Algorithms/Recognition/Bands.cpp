//===- Bands.cpp - Causal masks and sliding windows -----------------------===//

#include "Bands.h"

#include "Matchers.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// A constant, plus or minus the row and the column.
struct PositionSum {
  int64_t row = 0, column = 0, constant = 0;

  PositionSum add(PositionSum other, int64_t sign) const {
    return {row + sign * other.row, column + sign * other.column,
            constant + sign * other.constant};
  }
  /// Whether it fits an `i32`, so that no op on the way to it has wrapped.
  bool isSmall() const {
    return std::abs(row) <= 1 && std::abs(column) <= 1 && row * column <= 0 &&
           constant > -tile::kMaxExtent && constant < tile::kMaxExtent;
  }
  bool mayBeNegative() const { return row < 0 || column < 0 || constant < 0; }
};

struct BandParser {
  std::optional<PositionSum> parseSum(Value value) {
    constexpr int kMaxSteps = 256;
    if (++steps > kMaxSteps || !formula.owns(value) ||
        !(value.getType().isInteger(32) || value.getType().isInteger(64)))
      return std::nullopt;
    std::optional<PositionSum> sum = parseOp(value);
    return sum && sum->isSmall() ? sum : std::nullopt;
  }

  std::optional<PositionSum> parseOp(Value value) {
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return PositionSum{.constant = *constant};
    for (const auto &[position, digits] : formula.getPositions()) {
      if (position == value && formula.axes.areSame(digits, rows))
        return PositionSum{.row = 1};
      if (position == value && formula.axes.areSame(digits, columns))
        return PositionSum{.column = 1};
    }
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
                         arith::AddIOp, arith::SubIOp>(op))
      return std::nullopt;
    std::optional<PositionSum> lhs = parseSum(op->getOperand(0));
    if (!lhs || (isa<arith::ExtUIOp>(op) && lhs->mayBeNegative()))
      return std::nullopt;
    if (op->getNumOperands() == 1)
      return lhs;
    std::optional<PositionSum> rhs = parseSum(op->getOperand(1));
    if (!rhs)
      return std::nullopt;
    return lhs->add(*rhs, isa<arith::AddIOp>(op) ? 1 : -1);
  }

  std::optional<Diagonals> parseTest(arith::CmpIOp test, bool holds) {
    using enum arith::CmpIPredicate;
    arith::CmpIPredicate predicate =
        holds ? test.getPredicate()
              : arith::invertPredicate(test.getPredicate());
    auto is = [&](std::initializer_list<arith::CmpIPredicate> predicates) {
      return llvm::is_contained(predicates, predicate);
    };
    std::optional<PositionSum> larger = parseSum(test.getLhs()),
                               smaller = parseSum(test.getRhs());
    if (!larger || !smaller || is({eq, ne}) ||
        (is({ult, ule, ugt, uge}) &&
         (larger->mayBeNegative() || smaller->mayBeNegative())))
      return std::nullopt;
    if (is({ult, ule, slt, sle}))
      std::swap(larger, smaller);
    // The test says that this is not negative.
    PositionSum excess = larger->add(*smaller, -1);
    excess.constant -= is({ult, slt, ugt, sgt});
    if (excess.row == 1 && excess.column == -1)
      return Diagonals{.most = excess.constant};
    if (excess.row == -1 && excess.column == 1)
      return Diagonals{.least = -excess.constant};
    return std::nullopt;
  }

  std::optional<Diagonals> parse(Value condition, bool holds) {
    if (Value negated = getNegated(condition))
      return parse(negated, !holds);
    Operation *op = condition.getDefiningOp();
    if (auto test = dyn_cast_if_present<arith::CmpIOp>(op))
      return parseTest(test, holds);
    if (!op || !(holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)))
      return std::nullopt;
    std::optional<Diagonals> lhs = parse(op->getOperand(0), holds),
                             rhs = lhs ? parse(op->getOperand(1), holds) : lhs;
    return rhs ? std::optional(intersect(*lhs, *rhs)) : std::nullopt;
  }

  const Formula &formula;
  const Digits &rows, &columns;
  int steps = 0;
};
} // namespace

std::optional<Diagonals> tc::matchBand(const Formula &formula, Value condition,
                                       bool holds, const Digits &rows,
                                       const Digits &columns) {
  return BandParser{formula, rows, columns}.parse(condition, holds);
}

Diagonals tc::intersect(Diagonals first, Diagonals second) {
  if (second.least)
    first.least = std::max(*second.least, first.least.value_or(INT64_MIN));
  if (second.most)
    first.most = std::min(*second.most, first.most.value_or(INT64_MAX));
  return first;
}

bool tc::coversAllRows(Diagonals band, const Extent &rows,
                       const Extent &columns) {
  // The band must not end before the first row, nor start after the last.
  if (band.most && *band.most < std::max<int64_t>(band.least.value_or(0), 0))
    return false;
  if (!band.least)
    return true;
  if (rows.isStatic() && columns.isStatic())
    return *band.least <= columns.constant - rows.constant;
  return rows == columns && *band.least <= 0;
}
