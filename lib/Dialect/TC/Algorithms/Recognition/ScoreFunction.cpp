//===- ScoreFunction.cpp - A formula as attention's scoring ---------------===//
//
// A score stays in f32 while it is only scaled, capped or selected. Any other
// op keeps its type and so its rounding, because a mask may rely on that: in
// f16, `score + -65504` forgets the score.
//
//===----------------------------------------------------------------------===//

#include "ScoreFunction.h"

#include "Bands.h"
#include "Matchers.h"
#include "tc/Dialect/Tile/Utils/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::Real;

bool tc::isScoreFunction(const Formula &formula, Value score) {
  // These keep the kernel within its parameters.
  constexpr int64_t kMaxLoads = 8;
  constexpr size_t kMaxValues = 256;
  SetVector<Value> slice = formula.getSlice(score);
  auto isUnfit = [&](Value value) {
    return value.getDefiningOp<ReduceOp>() ||
           (formula.needsProduct(value) &&
            !(isAttentionType(value.getType()) || value.getType().isInteger()));
  };
  auto isLoad = [](Value value) {
    return value.getDefiningOp<tensor::ExtractOp>() != nullptr;
  };
  return formula.needsProduct(score) && slice.size() <= kMaxValues &&
         llvm::none_of(slice, isUnfit) &&
         llvm::count_if(slice, isLoad) <= kMaxLoads;
}

/// The operand that `value` converts, scales or caps; or null.
static Value getScaled(const Formula &formula, Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::ExtFOp, arith::TruncFOp, math::TanhOp>(op))
    return op->getOperand(0);
  if (!isa_and_present<arith::MulFOp, arith::DivFOp>(op))
    return nullptr;
  if (!formula.needsProduct(op->getOperand(1)))
    return op->getOperand(0);
  return isa<arith::MulFOp>(op) && !formula.needsProduct(op->getOperand(0))
             ? op->getOperand(1)
             : Value();
}

/// Whether only such ops lie between the product and `value`.
static bool isUnmasked(const Formula &formula, Value value) {
  while (value && formula.needsProduct(value) &&
         value != formula.getProduct().value)
    value = getScaled(formula, value);
  return value == formula.getProduct().value;
}

/// The c for which `value` is c times the product of the op.
static std::optional<float> getScale(const Formula &formula, Value value,
                                     double factor) {
  while ((value = skipCasts(value)) != formula.getProduct().value) {
    auto step = matchWithConstant<arith::MulFOp, arith::DivFOp>(value);
    if (!step || step->first != getScaled(formula, value))
      return std::nullopt;
    factor = value.getDefiningOp<arith::MulFOp>() ? factor * step->second
                                                  : factor / step->second;
    value = step->first;
  }
  auto scale = static_cast<float>(factor);
  return std::isnormal(scale) ? std::optional(scale) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Bands
//===----------------------------------------------------------------------===//

namespace {
/// A select or a sum that gives `kept` where `condition` is `holds`, and that
/// elsewhere pushes it down to about `fill`.
struct Masking {
  /// The product of `kept` and `factor`, if that is not null.
  Value kept, factor;
  Value condition;
  bool holds;
  double fill;
};
} // namespace

static std::optional<Masking> matchMasking(Value score) {
  if (std::optional<Override> select = Override::match(score))
    return Masking{select->value, nullptr, select->condition, !select->holds,
                   select->constant};
  Operation *op = skipCasts(score).getDefiningOp();
  bool isFma = isa_and_present<math::FmaOp>(op);
  if (!isFma && !isa_and_present<arith::AddFOp>(op))
    return std::nullopt;
  for (unsigned side : isFma ? SmallVector<unsigned>{2} : SmallVector{1U, 0U}) {
    std::optional<Override> term = Override::match(op->getOperand(side));
    std::optional<double> other =
        term ? getFloatConstant(term->value) : std::nullopt;
    if (other && (*other == 0 || term->constant == 0))
      return Masking{op->getOperand(side == 0),
                     isFma ? op->getOperand(1) : Value(), term->condition,
                     term->holds == (term->constant == 0),
                     *other + term->constant};
  }
  return std::nullopt;
}

/// Whether `fill` hides a score of `type` as well as -∞ does, unless the scores
/// beside it are about to overflow.
static bool isAsGoodAsInfinity(double fill, Type type) {
  return fill <= getLeastFloat(type) / (type.isF16() ? 1 : 2);
}

/// Turns a causal mask or a sliding window at the end of `score` into
/// attributes of `op`. Returns the rest of the score.
static Value takeBand(AttentionOp op, const Formula &formula,
                      const AttentionAxes &layout, Value score,
                      double &factor) {
  Extent rows = formula.axes.getSize(layout.query),
         columns = formula.axes.getSize(layout.key);
  std::optional<Masking> mask = matchMasking(score);
  std::optional<Diagonals> band =
      mask ? matchBand(formula, mask->condition, mask->holds, layout.query,
                       layout.key)
           : std::nullopt;
  if (!band || !formula.needsProduct(mask->kept))
    return score;
  bool isOnlyMask = isUnmasked(formula, mask->kept);
  if (!isOnlyMask && skipExtensions(score) != skipCasts(score))
    return score;
  if (mask->fill != -INFINITY &&
      !(isOnlyMask && coversAllRows(*band, rows, columns) &&
        isAsGoodAsInfinity(mask->fill, skipExtensions(score).getType())))
    return score;

  bool isLowerRight = rows.isStatic() && columns.isStatic() &&
                      rows != columns &&
                      band->most == columns.constant - rows.constant;
  int64_t diagonal = isLowerRight ? *band->most : 0;
  if (band->least.value_or(diagonal) > diagonal ||
      band->most.value_or(diagonal) < diagonal)
    return score;
  if (mask->factor) {
    double scaled = factor * getFloatConstant(mask->factor).value_or(0);
    if (!getScale(formula, mask->kept, scaled))
      return score;
    factor = scaled;
  }
  bool isCausal = band->most == diagonal;
  if (isCausal)
    op.setCausal(isLowerRight ? "lower_right" : "upper_left");
  if (band->least || !isCausal)
    op.setWindow(ArrayRef<int64_t>{band->least ? diagonal - *band->least : -1,
                                   isCausal ? -1 : band->most.value_or(-1)});
  return mask->kept;
}

//===----------------------------------------------------------------------===//
// The region
//===----------------------------------------------------------------------===//

namespace {
class ScoreWriter {
public:
  ScoreWriter(AttentionOp op, const Formula &formula,
              const AttentionAxes &layout, double factor)
      : formula(formula), axes(formula.axes), factor(factor),
        indices{layout.batch, layout.getHead(), layout.query, layout.key},
        host(op.getLoc(), op), b(op.getLoc(), op) {
    SmallVector<Type> types(1 + indices.size(), b.getIndexType());
    types.front() = b.getF32Type();
    body = b.createBlock(&op.getScoreFunction(), {}, types,
                         SmallVector<Location>(types.size(), op.getLoc()));
  }

  void write(Value score) { YieldOp::create(b, getWide(score)); }

private:
  Value getSize(const Extent &size) {
    if (size.isStatic())
      return Int::i64(b, size.constant);
    return Int(host, size.build(host)).toI64();
  }

  Value getPosition(const Digits &digits) {
    Digits wanted = axes.flatten(digits);
    Int position = Int::i64(b, 0);
    for (ArrayRef<Axis> rest = wanted; !rest.empty();) {
      for (auto [index, argument] :
           llvm::zip(indices, body->getArguments().drop_front())) {
        // Take the longest run of digits that is a part of this index.
        Digits own = axes.flatten(index);
        auto *first = llvm::find(own, rest.front());
        auto *end =
            std::ranges::mismatch(first, own.end(), rest.begin(), rest.end())
                .in1;
        if (first == end)
          continue;
        Int part = Int(b, argument).toI64();
        Value size = getSize(axes.getSize({first, end}));
        if (end != own.end())
          part = part / getSize(axes.getSize({end, own.end()}));
        if (first != own.begin())
          part = part % size;
        position = position * size + part;
        rest = rest.drop_front(end - first);
        break;
      }
    }
    return position;
  }

  /// `value` in its own type.
  Value get(Value value) {
    if (!formula.owns(value))
      return value;
    if (Value known = exact.lookupOrNull(value))
      return known;
    Value result;
    for (const auto &[position, digits] : formula.getPositions())
      if (position == value)
        result = getPosition(digits);
    for (const auto &[number, size] : formula.getSizes())
      if (number == value)
        result = getSize(size);
    if (!result)
      result = isWide(value) ? convertScalar(b, getWide(value), value.getType())
                             : copy(value.getDefiningOp(), /*widens=*/false);
    exact.map(value, result);
    return result;
  }

  /// Whether `value` is computed in f32, whatever its type.
  bool isWide(Value value) const {
    return formula.needsProduct(value) && value.getType().isFloat() &&
           (isUnmasked(formula, value) ||
            isa<arith::SelectOp, arith::ExtFOp>(value.getDefiningOp()));
  }

  Value getWide(Value value) {
    if (Value known = wide.lookupOrNull(value))
      return known;
    Value result;
    Operation *op = value.getDefiningOp();
    if (!isWide(value))
      result = convertScalar(b, get(value), b.getF32Type());
    else if (std::optional<float> scale = getScale(formula, value, factor))
      result = Real(b, body->getArgument(0)) * *scale;
    else if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      result = getWide(op->getOperand(0));
    else
      result = copy(op, /*widens=*/true);
    wide.map(value, result);
    return result;
  }

  Value copy(Operation *op, bool widens) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return widens && operand.getType().isFloat() ? getWide(operand)
                                                   : get(operand);
    });
    Operation *made = b.clone(*op);
    made->setOperands(operands);
    if (widens)
      made->getResult(0).setType(b.getF32Type());
    return made->getResult(0);
  }

  const Formula &formula;
  const Axes &axes;
  double factor;
  SmallVector<Digits> indices;
  ImplicitLocOpBuilder host, b;
  Block *body;
  IRMapping exact, wide;
};
} // namespace

void tc::setScoring(AttentionOp op, const Formula &formula,
                    const AttentionAxes &layout, Value score, double factor) {
  score = takeBand(op, formula, layout, score, factor);
  std::optional<float> scale = getScale(formula, score, factor);
  op.setScaleAttr(Builder(op).getF32FloatAttr(scale.value_or(1)));
  if (!scale)
    ScoreWriter(op, formula, layout, factor).write(score);
}
