//===- DecomposeAttention.cpp - Attention as groups of primitives ---------===//

#include "tc/Dialect/TC/Algorithms/Attention/Derivative.h"
#include "tc/Dialect/TC/Algorithms/Attention/Scoring.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include <cmath>

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSEATTENTION
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::Real;
using enum Scoring::Dim;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

static LogicalResult checkChip(Operation *op) {
  Type element = getElementTypeOrSelf(op->getOperand(0));
  if (llvm::Error error = tile::checkOperands(getChip(op), element, element))
    return emitError(op->getLoc(), llvm::toString(std::move(error)));
  return success();
}

static Real createScores(ImplicitLocOpBuilder &b, const Scoring &scoring,
                         Value lhs, Value rhs, int64_t along,
                         std::array<int64_t, 2> onto) {
  return {b, ScoresOp::create(b, b.getF32Type(), lhs, rhs, ArrayRef(along),
                              onto, scoring.isTf32())};
}

static Real createSum(ImplicitLocOpBuilder &b, Value weights, Value values,
                      ArrayRef<int64_t> along, int64_t onto,
                      FloatAttr softmax = {}) {
  return {b, AttendOp::create(b, b.getF32Type(), weights, values, along,
                              ArrayRef(onto), softmax)};
}

template <typename OpT>
static Real createTotal(ImplicitLocOpBuilder &b, Value weights,
                        FloatAttr softmax) {
  return {b,
          OpT::create(b, b.getF32Type(), weights, b.getDenseI64ArrayAttr({Key}),
                      /*onto=*/DenseI64ArrayAttr(), softmax)};
}

//===----------------------------------------------------------------------===//
// Forward
//===----------------------------------------------------------------------===//

static Value readKeys(ImplicitLocOpBuilder &b, Scoring &scoring, AttentionOp op,
                      Value tensor, Scoring::Dim last) {
  Value element = scoring.read(tensor, scoring.getKeyDims(last));
  if (!op.getLengths() && !op.getPages())
    return element;
  Value page =
      op.getPages() ? scoring.read(op.getPages(), {Batch, Entry}) : Value();
  return CacheOp::create(b, element, scoring.getLength(), page,
                         page ? SmallVector<int64_t>{Page, Slot, Entry}
                              : SmallVector<int64_t>{Key},
                         ArrayRef<int64_t>{Key});
}

static void decompose(AttentionOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Scoring scoring(b, op);
  SmallVector<Type> elements{op.getOutput().getType().getElementType()};
  SmallVector<SmallVector<int64_t>> dims{scoring.getQueryDims({Width})};
  bool needsLse = op.getLse() && !op.getLse().use_empty();
  if (needsLse) {
    elements.push_back(b.getF32Type());
    dims.push_back(scoring.getQueryDims());
  }

  GroupOp group = scoring.createGroup(elements, dims, [&] {
    Value query = scoring.readForQuery(op.getQuery(), {Depth});
    Value key = readKeys(b, scoring, op, op.getKey(), Depth);
    Real score = createScores(b, scoring, query, key, Depth,
                              {scoring.getQueryAxis(), Key});
    // A scale that keeps the order of the scores costs nothing in the softmax.
    float factor = scoring.getScale();
    if (scoring.changesScores() || factor < 0x1p-100F || factor > 0x1p100F)
      score = score.like(scoring.modify(score * std::exchange(factor, 1)));
    Value weights = scoring.mask(score);
    FloatAttr softmax = b.getF32FloatAttr(factor);

    Value values = readKeys(b, scoring, op, op.getValue(), Width);
    SmallVector<Value> results{convertScalar(
        b, createSum(b, weights, values, {Key}, Width, softmax), elements[0])};
    if (needsLse) {
      Real top = createTotal<SoftmaxMaxOp>(b, weights, softmax) * factor;
      Value sum = createTotal<SoftmaxSumOp>(b, weights, softmax);
      results.push_back(top + Value(math::LogOp::create(b, sum)));
    }
    return results;
  });
  group.setScheduleAttr(op.getScheduleAttr());
  for (auto [old, result] : llvm::zip(op.getResults(), group.getResults()))
    old.replaceAllUsesWith(scoring.joinHeads(result, old.getType()));
  op.erase();
}

//===----------------------------------------------------------------------===//
// Backward
//===----------------------------------------------------------------------===//

namespace {
/// With P = exp(S - LSE) and dS = P ∘ (dO·Vᵀ - rowsum(dO ∘ O)):
///
///     dQ = dS·K        dK = dSᵀ·Q        dV = Pᵀ·dO
///
/// dQ has blocks of its own, which compute S and dS again. That takes seven
/// products where atomics would take five.
///
/// A row of dS should add up to 0. What remains of that sum is the error of
/// rowsum(dO ∘ O), which comes from the rounding of O and is the same for all
/// keys. So unlike the other errors it does not average out in dQ, and is taken
/// out again. That costs an eighth product, P·K, beside dS·K.
class Backward {
public:
  explicit Backward(AttentionBackwardOp op)
      : op(op), b(op.getLoc(), op), scoring(b, op) {}

  LogicalResult run() {
    prepareRows();
    if (scoring.mayShiftScores() || isPrecise())
      normalize();
    SmallVector<OpResult> wanted = llvm::filter_to_vector(
        op.getResults(), [](Value result) { return !result.use_empty(); });
    ArrayRef<OpResult> rest = wanted;
    bool needsQuery = !op.getQueryGradient().use_empty();
    int64_t depth = op.getKey().getType().getDimSize(3),
            width = op.getValue().getType().getDimSize(3);
    // Two accumulators share a thread's registers only if they are narrow.
    if (leavesRemainders && (!needsQuery || 2 * depth > kMaxHeadSize))
      findRemainders();
    if (needsQuery)
      replace(std::exchange(rest, rest.drop_front()).take_front());
    if (depth + width > kMaxHeadSize && rest.size() == 2)
      replace(std::exchange(rest, rest.drop_front()).take_front());
    if (!rest.empty())
      replace(rest);
    op.erase();
    return status;
  }

private:
  /// A thread of dK needs the offsets and the row sums of many queries. As one
  /// integer, the two take half of the loads, and one address.
  Value pack(Value offset, Value rowSum) {
    return Real(b, offset).getBits().toI64() |
           Value(Real(b, rowSum).getBits().toI64() << 32);
  }

  Value unpack(int64_t shift) {
    return arith::BitcastOp::create(b, b.getF32Type(),
                                    (Int(b, pair) >> shift).toI32());
  }
  Value readOffset() {
    return pair ? unpack(0) : scoring.readForQuery(offsets);
  }
  Value readRowSum() {
    return pair ? unpack(32) : scoring.readForQuery(rowSums);
  }

  /// A result with one number for each query, in the shape of the log-sum-exp.
  Value joinHeads(Value result) {
    return scoring.joinHeads(
        result, op.getLse().getType().clone(getElementTypeOrSelf(result)));
  }

  /// This group keeps the heads in one dimension, so no reshape hides the
  /// layout of its operands.
  void prepareRows() {
    SmallVector<Value> sizes = getSizes(b, op.getOutput());
    Type type = getTensorType(ArrayRef(sizes).drop_back(), b.getF32Type());
    AffineMap rows = pickDims(b.getContext(), sizes.size(), {0, 1, 2});
    auto build = [&](ValueRange elements) {
      Real output = Real(b, elements[0]).to(b.getF32Type());
      Real term = output * Real(b, elements[1]).to(b.getF32Type());
      auto add = [&](Value terms) {
        return Real(b, ReduceOp::create(b, tile::Combiner::AddF, terms,
                                        ArrayRef<int64_t>{3}));
      };
      // A row that is fully masked then has weights of 0, and not NaN.
      Real saved(b, elements[2]);
      Real sum = add(term), limit = add(term.abs()) * getEpsilon();
      Real offset = saved.unless(saved.equals(-kInfinity), kInfinity);
      return SmallVector<Value>{sum, limit, offset, pack(offset, sum)};
    };
    Type ofPairs = cast<ShapedType>(type).clone(b.getI64Type());
    GroupOp group =
        createGroup(b, {type, type, type, ofPairs}, {},
                    {rows, rows, rows, rows}, getAsOpFoldResult(sizes),
                    {whole(op.getOutput()),
                     whole(op.getOutputGradient()),
                     {op.getLse(), rows}},
                    build);
    rowSums = group.getResult(0);
    limits = group.getResult(1);
    offsets = group.getResult(2);
    pairs = group.getResult(3);
    // An output in f32 of narrower operands is as good as unrounded.
    leavesRemainders = getElementTypeOrSelf(op.getQuery()).isF32() ||
                       !getElementTypeOrSelf(op.getOutput()).isF32();
  }

  /// Equal head sizes are one dimension, so the launch that adds the parts of
  /// a split has one tile for both dK and dV.
  Scoring::Dim getWidthDim() {
    return op.getKey().getType().getDimSize(3) ==
                   op.getValue().getType().getDimSize(3)
               ? Depth
               : Width;
  }

  bool isPrecise() {
    return getElementTypeOrSelf(op.getQuery()).isF32() && !scoring.isTf32();
  }

  /// That of the coarser of the output and the weights that made it. f32 may
  /// have gone through tf32.
  double getEpsilon() {
    return getElementTypeOrSelf(op.getQuery()).isBF16() ||
                   getElementTypeOrSelf(op.getOutput()).isBF16()
               ? 0x1p-7
               : 0x1p-10;
  }

  /// A remainder that no rounding explains is meant, and stays in dS. The op
  /// then has only some keys of each row, or a gradient of the log-sum-exp.
  Real keepRounding(Real remainder) {
    return remainder.where(remainder.abs() <= scoring.readForQuery(limits), 0);
  }

  /// Runs a pass over the scores that gives `count` numbers for each query, and
  /// after them its new pair.
  SmallVector<Value> sweep(size_t count,
                           function_ref<SmallVector<Value>()> body) {
    SmallVector<Type> elements(count, b.getF32Type());
    elements.push_back(b.getI64Type());
    GroupOp group = scoring.createGroup(
        elements,
        SmallVector<SmallVector<int64_t>>(count + 1, scoring.getQueryDims()),
        body);
    SmallVector<Value> found = llvm::map_to_vector(
        group.getResults(), [&](Value result) { return joinHeads(result); });
    pairs = found.pop_back_val();
    return found;
  }

  /// The rounding of a log-sum-exp scales all the weights of its row. That
  /// shows in f32. Beside a huge bias, such as the least float, it even
  /// swallows the logarithm of the sum. One more product finds the maximum and
  /// the sum again.
  ///
  /// f32 finds its remainders here too, and keeps them as a term of their own.
  void normalize() {
    SmallVector<Value> found = sweep(isPrecise() ? 3 : 2, [&] {
      Value scores = build(/*forKeys=*/false).masked;
      FloatAttr one = b.getF32FloatAttr(1);
      Real top = createTotal<SoftmaxMaxOp>(b, scores, one);
      Real sum = createTotal<SoftmaxSumOp>(b, scores, one);
      Real factor(b, arith::DivFOp::create(b, sum.like(1), sum));
      SmallVector<Value> results{top.unless(top.equals(-kInfinity), 0),
                                 factor.unless(sum.equals(0), 0)};
      if (isPrecise()) {
        Value mean = SoftmaxMeanOp::create(
            b, b.getF32Type(), scores,
            getDifference(readGradient(), /*forKeys=*/false),
            b.getDenseI64ArrayAttr({Key}), /*onto=*/DenseI64ArrayAttr(), one);
        results.push_back(keepRounding({b, mean}));
      }
      results.push_back(pack(results.front(), readRowSum()));
      return results;
    });
    offsets = found[0];
    factors = found[1];
    if (isPrecise()) {
      remainders = found[2];
      leavesRemainders = false;
    }
  }

  Real addRemainder(Value changes) {
    return keepRounding({b, ReduceOp::create(b, tile::Combiner::AddF, changes,
                                             ArrayRef<int64_t>{Key})});
  }

  /// Corrects the row sums in a pass of its own.
  void findRemainders() {
    rowSums = sweep(1, [&]() -> SmallVector<Value> {
                Real weights = getWeights(build(/*forKeys=*/false));
                Real remainder = addRemainder(
                    weights * getDifference(readGradient(), /*forKeys=*/false));
                Real corrected = remainder + readRowSum();
                return {corrected, pack(readOffset(), corrected)};
              }).front();
    leavesRemainders = false;
  }

  struct Scores {
    Value query, key, scaled, modified;
    Real masked;
  };

  Real multiply(Value ofQueries, Value ofKeys, int64_t along, bool forKeys) {
    int64_t axis = scoring.getQueryAxis();
    return forKeys
               ? createScores(b, scoring, ofKeys, ofQueries, along, {Key, axis})
               : createScores(b, scoring, ofQueries, ofKeys, along,
                              {axis, Key});
  }

  Scores build(bool forKeys) {
    Value query = scoring.readForQuery(op.getQuery(), {Depth});
    Value key = scoring.read(op.getKey(), scoring.getKeyDims(Depth));
    Real scaled = multiply(query, key, Depth, forKeys) * scoring.getScale();
    Value modified = scoring.modify(scaled);
    Real masked(b, scoring.mask({b, modified}));
    return {query, key, scaled, modified, masked};
  }

  /// P.
  Real getWeights(const Scores &scores) {
    Real exponent = scores.masked - readOffset();
    Real weights(b, math::Exp2Op::create(b, exponent * llvm::numbers::log2e,
                                         arith::FastMathFlags::afn));
    return factors ? weights * scoring.readForQuery(factors) : weights;
  }

  Value readGradient() {
    return scoring.readForQuery(op.getOutputGradient(), {getWidthDim()});
  }

  /// dP - rowsum(dO ∘ O).
  Real getDifference(Value gradient, bool forKeys) {
    Value values =
        scoring.read(op.getValue(), scoring.getKeyDims(getWidthDim()));
    Real product = multiply(gradient, values, getWidthDim(), forKeys);
    Real difference = product - readRowSum();
    return remainders ? difference - scoring.readForQuery(remainders)
                      : difference;
  }

  /// The slope of the score function, or null if there is none.
  Value getSlope(const Scores &scores, Real weights) {
    if (scores.modified == scores.scaled || failed(status))
      return nullptr;
    FailureOr<Value> slope = differentiate(b, scores.modified, scores.scaled);
    status = slope;
    // Where a score is hidden, its function may have no finite slope.
    return failed(slope) ? Value()
                         : weights.like(*slope).unless(weights.equals(0), 0);
  }

  /// Computes dQ alone, or any of dK and dV, in one group.
  void replace(ArrayRef<OpResult> results) {
    bool forKeys = results.front() != op.getQueryGradient();
    auto isValue = [&](Value result) {
      return result == op.getValueGradient();
    };
    SmallVector<Type> elements;
    SmallVector<SmallVector<int64_t>> dims;
    for (Value result : results) {
      elements.push_back(getElementTypeOrSelf(result));
      dims.push_back(
          forKeys ? scoring.getKeyDims(isValue(result) ? getWidthDim() : Depth)
                  : scoring.getQueryDims({Depth}));
    }
    // dQ passes the corrected row sums on to dK.
    bool corrects = std::exchange(leavesRemainders, false);
    if (corrects) {
      elements.push_back(b.getI64Type());
      dims.push_back(scoring.getQueryDims());
    }
    // dK and dV sum over the query heads too. The axis of the tiles comes last.
    SmallVector<int64_t> along{Key};
    if (forKeys) {
      along = scoring.getQueryDims();
      along.erase(along.begin(), along.begin() + 2);
      if (along.back() != scoring.getQueryAxis())
        std::swap(along.front(), along.back());
    }

    GroupOp group = scoring.createGroup(elements, dims, [&] {
      pair = results.front() == op.getKeyGradient()
                 ? scoring.readForQuery(pairs)
                 : Value();
      Scores scores = build(forKeys);
      Real weights = getWeights(scores);
      Value gradient = readGradient();
      std::optional<Real> remainder;
      auto addChanges = [&] {
        Real changes = weights * getDifference(gradient, forKeys);
        Value slope = getSlope(scores, weights);
        auto weigh = [&](Real terms) {
          return createSum(b, slope ? terms * slope : terms,
                           forKeys ? scores.query : scores.key, along, Depth);
        };
        Real sum = weigh(changes);
        if (corrects) {
          remainder = addRemainder(changes);
          sum = weigh(weights).fma(-*remainder, sum);
        }
        return sum * scoring.getScale();
      };
      auto values = llvm::map_to_vector(results, [&](Value result) {
        Value sum = isValue(result)
                        ? createSum(b, weights, gradient, along, getWidthDim())
                        : addChanges();
        return convertScalar(b, sum, getElementTypeOrSelf(result));
      });
      if (remainder) {
        Value corrected = *remainder + readRowSum();
        values.push_back(pack(readOffset(), corrected));
      }
      return values;
    });
    if (corrects)
      pairs = joinHeads(group.getResults().back());
    group.setScheduleAttr(op.getScheduleAttr());
    for (auto [old, result] : llvm::zip(results, group.getResults()))
      Value(old).replaceAllUsesWith(
          forKeys ? castTo(b, result, old.getType())
                  : scoring.joinHeads(result, old.getType()));
  }

  AttentionBackwardOp op;
  ImplicitLocOpBuilder b;
  Scoring scoring;
  /// For each query: P is exp(S - offset) times the factor, if there is one.
  Value offsets, factors;
  /// Likewise rowsum(dO ∘ O), the most that rounding moves it, and in f32 what
  /// it lacks.
  Value rowSums, limits, remainders;
  /// The offsets and the row sums together, and in the group of dK a query's.
  Value pairs, pair;
  /// Whether the row sums are still to be corrected.
  bool leavesRemainders = false;
  LogicalResult status = success();
};

struct DecomposeAttention
    : tc::impl::TCDecomposeAttentionBase<DecomposeAttention> {
  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (!isa<AttentionOp, AttentionBackwardOp>(op))
        return;
      if (failed(checkChip(op)))
        return signalPassFailure();
      if (auto forward = dyn_cast<AttentionOp>(op))
        decompose(forward);
      else if (failed(Backward(cast<AttentionBackwardOp>(op)).run()))
        signalPassFailure();
    });
  }
};
} // namespace
