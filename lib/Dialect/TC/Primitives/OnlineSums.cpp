//===- OnlineSums.cpp - Sums about a total that is not yet known ----------===//

#include "OnlineSums.h"

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Utils/Real.h"

#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;
using tile::Int;
using tile::Real;

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

static std::optional<double> getNumber(Value value) {
  if (FloatAttr real; matchPattern(value, m_Constant(&real)))
    return real.getValueAsDouble();
  if (APInt whole; matchPattern(value, m_ConstantInt(&whole)))
    return whole.signedRoundToDouble();
  return std::nullopt;
}

/// What `value` is the square of, or null.
static Value getSquared(Value value) {
  Operation *op = value.getDefiningOp();
  bool isSquare = (isa_and_present<arith::MulFOp>(op) &&
                   op->getOperand(0) == op->getOperand(1)) ||
                  (isa_and_present<math::PowFOp, math::FPowIOp>(op) &&
                   getNumber(op->getOperand(1)) == 2.0);
  return isSquare ? op->getOperand(0) : Value();
}

/// The x and the positive rate for which `value` is 2^(rate x), or a null x.
static std::pair<Value, double> getExponent(Value value) {
  if (auto power = value.getDefiningOp<math::ExpOp>())
    return {power.getOperand(), std::numbers::log2e};
  auto power = value.getDefiningOp<math::Exp2Op>();
  if (!power)
    return {};
  if (auto scaled = power.getOperand().getDefiningOp<arith::MulFOp>())
    if (double rate = getNumber(scaled.getRhs()).value_or(0);
        rate > 0 && std::isfinite(rate))
      return {scaled.getLhs(), rate};
  return {power.getOperand(), 1};
}

std::optional<OnlineSum> OnlineSum::match(const GroupDims &dims, ReduceOp op,
                                          ReduceOp leader) {
  if (op.getCombiner() != Combiner::AddF ||
      op.getAlong() != leader.getAlong() || dims.of(op) != dims.of(leader))
    return std::nullopt;
  Kind kind = Kind::Squares;
  Value shifted;
  double rate = 0;
  if (leader.getCombiner() == Combiner::AddF) {
    shifted = getSquared(op.getInput());
  } else if (leader.getCombiner() == Combiner::MaximumF ||
             leader.getCombiner() == Combiner::MaxNumF) {
    kind = Kind::Exponentials;
    std::tie(shifted, rate) = getExponent(op.getInput());
  }
  auto difference = shifted ? shifted.getDefiningOp<arith::SubFOp>() : nullptr;
  if (!difference || difference.getLhs() != leader.getInput())
    return std::nullopt;
  Value centre = difference.getRhs();
  if (dims.of(centre).meets(dims.of(op.getAlong())) ||
      !getBackwardSlice(centre).contains(leader.getResult()))
    return std::nullopt;
  return OnlineSum(op, leader, kind, centre, rate);
}

ReduceOp OnlineSum::findLeader(const GroupDims &dims, ReduceOp op) {
  for (ReduceOp leader : op->getBlock()->getOps<ReduceOp>())
    if (match(dims, op, leader))
      return leader;
  return nullptr;
}

SmallVector<OnlineSum, 1> OnlineSum::find(TileScope &scope, ReduceOp leader,
                                          ArrayRef<ReduceOp> siblings) {
  const GroupDims &dims = scope.kernel.dims;
  auto isKnownAfterLoop = [&](Value value) {
    auto primitive = value.getDefiningOp<PrimitiveOpInterface>();
    return !primitive || !primitive.sweeps() || scope.isBound(value) ||
           llvm::is_contained(siblings, value.getDefiningOp<ReduceOp>());
  };
  SmallVector<OnlineSum, 1> sums;
  for (ReduceOp op : leader->getBlock()->getOps<ReduceOp>())
    if (std::optional<OnlineSum> sum = match(dims, op, leader);
        sum && !scope.isBound(op) &&
        llvm::all_of(getBackwardSlice(sum->centre), isKnownAfterLoop))
      sums.push_back(*sum);
  return sums;
}

//===----------------------------------------------------------------------===//
// Emission
//===----------------------------------------------------------------------===//

static Real carry(Sweep &sweep, Value like, double first) {
  return {sweep.getStep().b, sweep.carry([&](ImplicitLocOpBuilder &b) -> Value {
            return Real(b, like).like(first);
          })};
}

/// `tile`, with `fill` past the ends of `along`.
static Real mask(TileScope &step, Real tile, DimSet along, double fill) {
  for (unsigned dim : along.list())
    tile = tile.like(
        step.maskTail(tile, dim, [&]() -> Value { return tile.like(fill); }));
  return tile;
}

/// The pivot is the largest term so far. Either the new term or the old sum is
/// scaled down, so one exponential serves.
void OnlineSum::addExponentials(Sweep &sweep, DimSet along, Value terms,
                                Value total) {
  TileScope &step = sweep.getStep();
  ImplicitLocOpBuilder &b = step.b;
  Real x(b, terms), pivot(b, total);
  // A NaN reaches the result through the pivot, and maxnumf would drop it.
  if (leader.getCombiner() != Combiner::MaximumF) {
    x = mask(step, {b, step.get(leader.getInput()).re}, along, -HUGE_VAL);
    pivot = carry(sweep, terms, -HUGE_VAL);
    sweep.update(pivot, pivot.atLeast(x));
  }
  // Beside a term of 1, the smallest normal number is as good as 0. That limit
  // also replaces the NaN of two equal infinities.
  Real distance = x - pivot;
  Value exponent = distance.abs() * -rate;
  Real ratio = x.like(math::Exp2Op::create(
      b, arith::MaxNumFOp::create(b, exponent, x.like(1.0 - x.getBias()))));
  Real sum = carry(sweep, terms, 0);
  Real below = sum + ratio, above = sum.fma(ratio, 1.0);
  sweep.update(sum, below.unless(distance > 0.0, above));
  state = {pivot, sum};
}

namespace {
/// The sums of the powers 0, 1 and 2 of x - pivot.
struct Moments {
  Real pivot, count, first, second;

  static Moments of(ImplicitLocOpBuilder &b, ValueRange tiles) {
    return {{b, tiles[0]}, {b, tiles[1]}, {b, tiles[2]}, {b, tiles[3]}};
  }
  SmallVector<Value, 4> list() const { return {pivot, count, first, second}; }

  Moments about(Real centre) const {
    Real shift = pivot - centre, moved = count.fma(shift, first);
    return {centre, count, moved, (first + moved).fma(shift, second)};
  }
};
} // namespace

/// The pivot is the first term, so a large mean cancels before it is squared.
void OnlineSum::addSquares(Sweep &sweep, DimSet along, Value terms) {
  // If that term is an outlier, the sums outgrow the result by a factor of up
  // to their count. Moving the pivot to their mean this often bounds the loss.
  constexpr int64_t kPeriod = 16;
  TileScope &step = sweep.getStep();
  ImplicitLocOpBuilder &b = step.b;
  while (state.size() < 4)
    state.push_back(carry(sweep, terms, 0));

  Real x(b, terms), weight = mask(step, x.like(1.0), along, 0);
  Moments sums = Moments::of(b, state);
  sums.pivot = sums.pivot.unless(sums.count.equals(0.0), x);
  Real distance = (x - sums.pivot) * weight;
  sums = {sums.pivot, sums.count + weight, sums.first + distance,
          distance.fma(distance, sums.second)};

  Value isDue = (Int(b, sweep.getCounter()) % kPeriod).equals(kPeriod - 1);
  auto branch = scf::IfOp::create(b, ValueRange(state).getTypes(), isDue,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(branch.thenBlock());
  Value mean = arith::DivFOp::create(b, sums.first, sums.count.atLeast(1.0));
  scf::YieldOp::create(b, sums.about(sums.pivot + mean).list());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, sums.list());
  for (auto [carried, next] : llvm::zip(state, branch.getResults()))
    sweep.update(carried, next);
}

void OnlineSum::accumulate(Sweep &sweep, DimSet along, Value terms,
                           Value total) {
  if (kind == Kind::Exponentials)
    addExponentials(sweep, along, terms, total);
  else
    addSquares(sweep, along, terms);
}

Value OnlineSum::finish(Sweep &sweep, TileScope &scope) const {
  ImplicitLocOpBuilder &b = scope.b;
  auto last = llvm::map_to_vector(
      state, [&](Value carried) { return sweep.getFinal(carried); });
  Real target(b, scope.get(centre).re);
  // An empty row has a sum of 0, though its centre is not finite.
  Int isEmpty = Real(b, last[1]).equals(0.0);
  if (kind == Kind::Squares)
    return Moments::of(b, last).about(target).second.unless(isEmpty, 0.0);
  Real shift = Real(b, last[0]) - target;
  Value scale = rate == std::numbers::log2e
                    ? Value(math::ExpOp::create(b, shift))
                    : math::Exp2Op::create(b, shift * rate);
  return (Real(b, last[1]) * scale).unless(isEmpty, 0.0);
}
