//===- Argmax.cpp - Reductions that select an element ---------------------===//

#include "Argmax.h"
#include "Body.h"
#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;
using tile::Int;
using Tie = Argmax::Tie;

//===----------------------------------------------------------------------===//
// Running the body on samples
//===----------------------------------------------------------------------===//

namespace {
struct Sample {
  enum Kind { Term, Label, Truth } kind;
  double number;
  /// It is the element's, and not the accumulator's.
  bool isNew = false;
};

/// What a step does with the element.
struct Outcome {
  /// This is nothing if the labels decide it.
  std::optional<bool> takesTerm;
  /// `Last` always takes the label, and `First` never does.
  Tie label;

  bool is(bool takes) const {
    return takesTerm == takes && label == (takes ? Tie::Last : Tie::First);
  }
};

/// Runs the steps of an `Argmax`. It knows only ops that depend on nothing but
/// the order of their operands, so that the samples stand for all numbers.
class Trial {
public:
  Trial(const Argmax &argmax, Value nextBest)
      : argmax(argmax), nextBest(nextBest) {}

  std::optional<Outcome> run(double term, double best);
  bool isUnsigned(Sample::Kind kind) const { return signs[kind] == true; }

private:
  std::optional<Sample> evaluate(Operation *op, ArrayRef<Sample> operands);
  std::optional<Sample> combine(Combiner combiner, Sample lhs, Sample rhs);
  /// Fails if another op has compared that kind with the other signedness.
  bool noteSign(Sample::Kind kind, bool isUnsigned) {
    return std::exchange(signs[kind], isUnsigned).value_or(isUnsigned) ==
           isUnsigned;
  }

  const Argmax &argmax;
  Value nextBest;
  std::array<std::optional<bool>, 3> signs;
};
} // namespace

static Sample truth(bool holds) { return {Sample::Truth, holds ? 1.0 : 0.0}; }

static bool isGreatest(Combiner combiner) {
  return llvm::is_contained(
      {Combiner::MaximumF, Combiner::MaxNumF, Combiner::MaxS, Combiner::MaxU},
      combiner);
}

static bool letsNanWin(Combiner combiner) {
  return combiner == Combiner::MaximumF || combiner == Combiner::MinimumF;
}

static bool isUnsignedOrder(Combiner combiner) {
  return combiner == Combiner::MaxU || combiner == Combiner::MinU;
}

static Combiner getIntegerOrder(bool isMaximum, bool isUnsigned) {
  if (isUnsigned)
    return isMaximum ? Combiner::MaxU : Combiner::MinU;
  return isMaximum ? Combiner::MaxS : Combiner::MinS;
}

static Combiner getFloatOrder(bool isMaximum, bool nanWins) {
  if (nanWins)
    return isMaximum ? Combiner::MaximumF : Combiner::MinimumF;
  return isMaximum ? Combiner::MaxNumF : Combiner::MinNumF;
}

std::optional<Sample> Trial::combine(Combiner combiner, Sample lhs,
                                     Sample rhs) {
  if (lhs.kind == Sample::Truth) {
    bool left = lhs.number != 0, right = rhs.number != 0;
    if (combiner == Combiner::AndI)
      return truth(left && right);
    if (combiner == Combiner::OrI)
      return truth(left || right);
    if (combiner == Combiner::XOrI)
      return truth(left != right);
    return std::nullopt;
  }
  bool isMaximum = isGreatest(combiner), nanWins = letsNanWin(combiner),
       isUnsigned = isUnsignedOrder(combiner);
  if ((combiner != getIntegerOrder(isMaximum, isUnsigned) &&
       combiner != getFloatOrder(isMaximum, nanWins)) ||
      !noteSign(lhs.kind, isUnsigned))
    return std::nullopt;
  if (std::isunordered(lhs.number, rhs.number))
    return std::isnan(lhs.number) == nanWins ? lhs : rhs;
  return (lhs.number > rhs.number) == isMaximum ? lhs : rhs;
}

std::optional<Sample> Trial::evaluate(Operation *op,
                                      ArrayRef<Sample> operands) {
  if (isa<math::IsNaNOp>(op))
    return truth(std::isnan(operands[0].number));
  if (operands.size() < 2)
    return std::nullopt;
  Sample lhs = operands.drop_back().back(), rhs = operands.back();
  if (lhs.kind != rhs.kind)
    return std::nullopt;
  if (isa<arith::SelectOp>(op) && operands[0].kind == Sample::Truth)
    return operands[0].number != 0 ? lhs : rhs;
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return truth(arith::applyCmpPredicate(
        compare.getPredicate(), APFloat(lhs.number), APFloat(rhs.number)));
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    using Predicate = arith::CmpIPredicate;
    Predicate predicate = compare.getPredicate();
    if (predicate != Predicate::eq && predicate != Predicate::ne &&
        !noteSign(lhs.kind, predicate >= Predicate::ult))
      return std::nullopt;
    auto toInteger = [&](Sample sample) {
      return APInt(lhs.kind == Sample::Truth ? 1 : 8,
                   static_cast<uint64_t>(sample.number));
    };
    return truth(
        arith::applyCmpPredicate(predicate, toInteger(lhs), toInteger(rhs)));
  }
  std::optional<Combiner> combiner = tile::getCombiner(op);
  return combiner ? combine(*combiner, lhs, rhs) : std::nullopt;
}

std::optional<Outcome> Trial::run(double term, double best) {
  // The element's label is less than the accumulator's, equal, and greater.
  std::array<bool, 3> takesTerm{}, takesLabel{};
  for (int label : llvm::seq(3)) {
    DenseMap<Value, Sample> samples{{argmax.term, {Sample::Term, term, true}},
                                    {argmax.best, {Sample::Term, best}}};
    if (argmax.at) {
      samples[argmax.label] = {Sample::Label, static_cast<double>(label), true};
      samples[argmax.at] = {Sample::Label, 1};
    }
    for (Operation *op : argmax.steps) {
      auto operands = llvm::map_to_vector(
          op->getOperands(), [&](Value each) { return samples.at(each); });
      Value result = op->getResult(0);
      std::optional<Sample> sample =
          matchPattern(result, m_Constant())
              ? truth(!matchPattern(result, m_Zero()))
              : evaluate(op, operands);
      if (!sample)
        return std::nullopt;
      samples[result] = *sample;
    }
    if (samples.at(nextBest).kind != Sample::Term ||
        (argmax.at && samples.at(argmax.nextAt).kind != Sample::Label))
      return std::nullopt;
    takesTerm[label] = samples.at(nextBest).isNew;
    takesLabel[label] = samples.at(argmax.at ? argmax.nextAt : nextBest).isNew;
  }

  Outcome outcome{std::nullopt, takesLabel[0] ? Tie::Last : Tie::First};
  if (llvm::all_equal(takesTerm))
    outcome.takesTerm = takesTerm[0];
  if (takesLabel[0] != takesLabel[2])
    outcome.label = takesLabel[0] ? Tie::LeastLabel : Tie::GreatestLabel;
  return outcome;
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

static Value getYielded(linalg::LinalgOp op, Value total) {
  return op
      .getMatchingYieldValue(
          op.getMatchingOpOperand(cast<BlockArgument>(total)))
      ->get();
}

/// Whether the accumulator `total` starts as a constant other than NaN.
static bool startsAsNumber(linalg::LinalgOp op, Value total) {
  Value init = op.getMatchingOpOperand(cast<BlockArgument>(total))->get();
  auto fill = init.getDefiningOp<GroupOp>();
  FloatAttr start;
  return fill &&
         matchPattern(fill.getYielded()[cast<OpResult>(init).getResultNumber()],
                      m_Constant(&start)) &&
         !start.getValue().isNaN();
}

/// Fills in what the steps of `argmax` do, unless they select no extreme.
static bool classify(linalg::LinalgOp op, Argmax &argmax) {
  Trial trial(argmax, getYielded(op, argmax.best));
  std::optional<Outcome> greater = trial.run(1, 0), less = trial.run(0, 1),
                         equal = trial.run(0, 0);
  if (!greater || !less || !equal)
    return false;
  bool isMaximum = greater->is(true);
  argmax.numbersTie = argmax.nansTie = equal->label;
  argmax.hasUnsignedLabels = trial.isUnsigned(Sample::Label);
  argmax.combiner = getIntegerOrder(isMaximum, trial.isUnsigned(Sample::Term));
  if (!greater->is(isMaximum) || !less->is(!isMaximum))
    return false;
  if (!isa<FloatType>(argmax.term.getType()))
    return true;

  std::optional<Outcome> meetsNan = trial.run(NAN, 0),
                         holdsNan = trial.run(0, NAN),
                         both = trial.run(NAN, NAN);
  if (!meetsNan || !holdsNan || !both)
    return false;
  bool nanWins = meetsNan->takesTerm == true;
  argmax.combiner = getFloatOrder(isMaximum, nanWins);
  argmax.nansTie = both->label;
  if (!nanWins) {
    argmax.keepsInitialNan = holdsNan->is(false);
    return meetsNan->is(false) &&
           (holdsNan->is(true) || startsAsNumber(op, argmax.best) ||
            (holdsNan->is(false) && both->label == Tie::First));
  }
  // torch-mlir takes a NaN without its index, which would then depend on the
  // order. In PyTorch itself the first NaN wins.
  bool isTorch = meetsNan->label == Tie::First && both->label == Tie::First &&
                 equal->label == Tie::First;
  return holdsNan->is(false) && (meetsNan->is(true) || isTorch);
}

/// The loop, or the dimension of a group, whose index `value` is. It may come
/// from a tensor, as JAX's `iota` does.
static std::optional<unsigned> findCountedDim(Value value) {
  if (!value.getType().isIndex() && !value.getType().isInteger(32) &&
      !value.getType().isInteger(64))
    return std::nullopt;
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
                      arith::ExtUIOp, arith::TruncIOp>(op))
    return findCountedDim(op->getOperand(0));
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op))
    return index.getDim();
  if (auto index = dyn_cast_if_present<IndexOp>(op))
    return index.getDim();
  if (op)
    return std::nullopt;

  auto element = cast<BlockArgument>(value);
  Operation *user = element.getOwner()->getParentOp();
  Mapped input;
  if (auto group = dyn_cast<GroupOp>(user))
    input = withoutUnitDims(getInput(group, element.getArgNumber()));
  else if (auto structured = dyn_cast<linalg::LinalgOp>(user))
    input = {user->getOperand(element.getArgNumber()),
             structured.getIndexingMapsArray()[element.getArgNumber()]};
  auto producer = input.value ? input.value.getDefiningOp<GroupOp>() : nullptr;
  if (!producer || input.broadcasts != 0)
    return std::nullopt;
  unsigned result = cast<OpResult>(input.value).getResultNumber();
  std::optional<unsigned> own = findCountedDim(producer.getYielded()[result]);
  for (auto [dim, index] :
       llvm::zip(producer.getResultDims(result), input.map.getResults()))
    if (auto counted = dyn_cast<AffineDimExpr>(index); counted && own == dim)
      return counted.getPosition();
  return std::nullopt;
}

std::optional<Argmax> Argmax::match(linalg::LinalgOp op, BlockArgument total) {
  // The steps are what depends on an accumulator, and the conditions they use.
  DenseSet<Value> running = getRunningValues(op);
  SmallVector<Value> totals, leaves;
  SetVector<Value> reached;
  reached.insert(total);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *step = value.getDefiningOp();
    if (step &&
        (running.contains(value) || (value.getType().isInteger(1) &&
                                     (step->getBlock() == op.getBlock() ||
                                      matchPattern(value, m_Constant()))))) {
      reached.insert_range(step->getOperands());
    } else if (running.contains(value)) {
      totals.push_back(value);
      reached.insert(getYielded(op, value));
    } else {
      leaves.push_back(value);
    }
  }
  auto getMap = [&](Value each) {
    return op.getIndexingMapsArray()[cast<BlockArgument>(each).getArgNumber()];
  };
  if (totals.size() > 2 || leaves.size() != totals.size() ||
      getMap(totals.front()) != getMap(totals.back()))
    return std::nullopt;

  Argmax argmax;
  for (Value value : reached)
    if (value.getDefiningOp() && value.getParentBlock() != op.getBlock() &&
        !llvm::is_contained(leaves, value))
      argmax.steps.push_back(value.getDefiningOp());
  for (Operation &step : *op.getBlock())
    if (llvm::any_of(step.getResults(), [&](Value made) {
          return reached.contains(made) && !llvm::is_contained(leaves, made);
        }))
      argmax.steps.push_back(&step);

  // Only the trial tells which is the value and which the index.
  for (size_t best : llvm::seq(totals.size())) {
    for (size_t term : llvm::seq(leaves.size())) {
      argmax.best = totals[best];
      argmax.term = leaves[term];
      if (totals.size() == 2) {
        argmax.at = totals[1 - best];
        argmax.label = leaves[1 - term];
        argmax.nextAt = getYielded(op, argmax.at);
      }
      if (argmax.term.getType() != argmax.best.getType() ||
          (argmax.at && (argmax.label.getType() != argmax.at.getType() ||
                         !argmax.at.getType().isInteger())) ||
          !classify(op, argmax))
        continue;
      SmallVector<unsigned> reduced;
      op.getReductionDims(reduced);
      argmax.labelIsPosition = argmax.at && reduced.size() == 1 &&
                               findCountedDim(argmax.label) == reduced.front();
      return argmax;
    }
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Emission
//===----------------------------------------------------------------------===//

Value tc::createIsNan(ImplicitLocOpBuilder &b, Value value) {
  if (!isa<FloatType>(value.getType()))
    return arith::ConstantIntOp::create(b, 0, 1);
  return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
}

/// Whether the two are equal, or both NaN.
static Int createIsTie(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (!isa<FloatType>(lhs.getType()))
    return Int(b, lhs).equals(rhs);
  Int isEqual(b, arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, lhs, rhs));
  Int isNan(b, createIsNan(b, lhs));
  return isEqual | (isNan & createIsNan(b, rhs));
}

/// A signed `i32` that is greater where `combiner` prefers the 32-bit `term`.
static Int createKey(ImplicitLocOpBuilder &b, Combiner combiner, Value term) {
  int64_t flip = isGreatest(combiner) ? 0 : -1;
  if (term.getType().isInteger())
    return Int(b, term) ^ (isUnsignedOrder(combiner) ? flip ^ INT32_MIN : flip);
  // From sign and magnitude to two's complement, in which there is one zero.
  Int bits(b, arith::BitcastOp::create(b, b.getI32Type(), term));
  Int negated = Int::i32(b, INT32_MIN) - bits;
  Int key = bits.lessSigned(0).select(negated, bits) ^ flip;
  Int ofNan = Int::i32(b, letsNanWin(combiner) ? INT32_MAX : INT32_MIN);
  return Int(b, createIsNan(b, term)).select(ofNan, key);
}

/// The number of the steps before this one, as an `i32`.
static Int createPosition(ImplicitLocOpBuilder &b, ArrayRef<int64_t> along) {
  SmallVector<OpFoldResult> sizes = getEnclosingGroup(b).getMixedSizes();
  Int position = Int::i32(b, 0);
  for (int64_t dim : along) {
    if (std::optional<int64_t> size = getConstantIntValue(sizes[dim]))
      position = position * *size;
    else if (dim != along.front())
      position = position * Value(arith::IndexCastOp::create(
                                b, b.getI32Type(), cast<Value>(sizes[dim])));
    position =
        position + Value(IndexOp::create(b, b.getI32Type(), ArrayRef(dim)));
  }
  return position;
}

Value Argmax::emitLabel(ImplicitLocOpBuilder &b, ArrayRef<int64_t> along,
                        IRMapping values) const {
  auto reduce = [&](Combiner how, Value terms) -> Value {
    return ReduceOp::create(b, how, terms, along);
  };
  Value x =
      convertScalar(b, values.lookup(term), getCombiningType(term.getType()));
  Value top = reduce(combiner, x);
  Int isTopNan(b, createIsNan(b, top));

  // No element has the rank 0, so that stands for an empty row.
  Int position = createPosition(b, along);
  auto rankBy = [&](Tie tie) {
    return tie == Tie::First || tie == Tie::LeastLabel ? position ^ -1
                                                       : position + 1;
  };
  Int rank = rankBy(numbersTie);
  if (nansTie != numbersTie)
    rank = Int(b, createIsNan(b, x)).select(rankBy(nansTie), rank);
  Int winner = rank;
  if (x.getType().getIntOrFloatBitWidth() == 32) {
    Int key = createKey(b, combiner, x).toI64() << 32;
    winner = Int(b, reduce(Combiner::MaxS, key | rank.toI64())).toI32();
  } else {
    winner =
        Int(b, reduce(Combiner::MaxU, createIsTie(b, x, top).select(rank, 0)));
  }

  Int found = winner;
  if (labelIsPosition) {
    Int first = winner ^ -1, last = winner - 1;
    found = winner.lessSigned(0).select(first, last);
  } else {
    // Any other label takes one more round to fetch.
    Type wide = getCombiningType(label.getType());
    Int own(b, convertScalar(b, values.lookup(label), wide));
    found = Int(b, reduce(Combiner::OrI, rank.equals(winner).select(own, 0)));
    for (auto [tie, isNan] : {std::pair(numbersTie, 0), {nansTie, 1}}) {
      if (tie == Tie::First || tie == Tie::Last)
        continue;
      Combiner order =
          getIntegerOrder(tie == Tie::GreatestLabel, hasUnsignedLabels);
      Value none = tile::getIdentity(b, order, wide);
      Int extreme(b, reduce(order, createIsTie(b, x, top).select(own, none)));
      found = isNan ? isTopNan.select(extreme, found)
                    : isTopNan.select(found, extreme);
    }
  }
  Value result = convertScalar(b, found, label.getType());
  if (!values.contains(best))
    return result;

  // The body's own steps weigh the winner against the initial values.
  values.map(term, convertScalar(b, top, term.getType()));
  values.map(label, result);
  if (!values.contains(at))
    values.map(at, result);
  for (Operation *step : steps)
    b.clone(*step, values);
  Int chosen(b, values.lookup(nextAt));
  if (letsNanWin(combiner)) {
    Int startsAsNan(b, createIsNan(b, values.lookup(best)));
    chosen = (isTopNan & startsAsNan.equals(0)).select(Int(b, result), chosen);
  }
  return winner.equals(0).select(Int(b, values.lookup(at)), chosen);
}
