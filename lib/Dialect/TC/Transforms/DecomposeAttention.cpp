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
class Backward {
public:
  explicit Backward(AttentionBackwardOp op)
      : op(op), b(op.getLoc(), op), scoring(b, op) {}

  LogicalResult run() {
    prepareRows();
    if (scoring.mayShiftScores() || isPrecise())
      findCorrections();
    SmallVector<OpResult> wanted = llvm::filter_to_vector(
        op.getResults(), [](Value result) { return !result.use_empty(); });
    ArrayRef<OpResult> rest = wanted;
    if (!rest.empty() && rest.front() == op.getQueryGradient())
      replace(std::exchange(rest, rest.drop_front()).take_front());
    // Two accumulators share a thread's registers only if they are narrow.
    if (op.getKey().getType().getDimSize(3) +
                op.getValue().getType().getDimSize(3) >
            kMaxHeadSize &&
        rest.size() == 2)
      replace(std::exchange(rest, rest.drop_front()).take_front());
    if (!rest.empty())
      replace(rest);
    op.erase();
    return status;
  }

private:
  /// This group keeps the heads in one dimension, so no reshape hides the
  /// layout of its operands.
  void prepareRows() {
    SmallVector<Value> sizes = getSizes(b, op.getOutput());
    Type type = getTensorType(ArrayRef(sizes).drop_back(), b.getF32Type());
    AffineMap rows = pickDims(b.getContext(), sizes.size(), {0, 1, 2});
    auto build = [&](ValueRange elements) {
      Real output = Real(b, elements[0]).to(b.getF32Type());
      Value sum =
          ReduceOp::create(b, tile::Combiner::AddF,
                           output * Real(b, elements[1]).to(b.getF32Type()),
                           ArrayRef<int64_t>{3});
      // A row that is fully masked then has weights of 0, and not NaN.
      Real saved(b, elements[2]);
      return SmallVector<Value>{
          sum, saved.unless(saved.equals(-kInfinity), kInfinity)};
    };
    GroupOp group =
        createGroup(b, {type, type}, {}, {rows, rows}, getAsOpFoldResult(sizes),
                    {whole(op.getOutput()),
                     whole(op.getOutputGradient()),
                     {op.getLse(), rows}},
                    build);
    rowSums = group.getResult(0);
    lse = group.getResult(1);
  }

  bool isPrecise() {
    return getElementTypeOrSelf(op.getQuery()).isF32() && !scoring.isTf32();
  }

  /// The rounding of a log-sum-exp scales all the weights of its row. That
  /// shows in f32. Beside a huge bias, such as the least float, it even
  /// swallows the logarithm of the sum. One more product finds the factor that
  /// undoes it.
  ///
  /// In f32 it also shows that rowsum(dO ∘ O) is rounded apart from dP = dO·Vᵀ,
  /// most of all where their difference cancels. The mean of that difference
  /// under P should be 0, and a second product finds what remains of it.
  void findCorrections() {
    size_t count = isPrecise() ? 2 : 1;
    GroupOp group = scoring.createGroup(
        SmallVector<Type>(count, b.getF32Type()),
        SmallVector<SmallVector<int64_t>>(count, scoring.getQueryDims()), [&] {
          Value exponent = build(/*forKeys=*/false).getExponent();
          FloatAttr one = b.getF32FloatAttr(1);
          Real top = createTotal<SoftmaxMaxOp>(b, exponent, one);
          Real sum = createTotal<SoftmaxSumOp>(b, exponent, one);
          Real factor(
              b, arith::DivFOp::create(b, math::ExpOp::create(b, -top), sum));
          SmallVector<Value> results{factor.unless(sum.equals(0), 0)};
          if (isPrecise())
            results.push_back(SoftmaxMeanOp::create(
                b, b.getF32Type(), exponent,
                getDifference(readGradient(), /*forKeys=*/false),
                b.getDenseI64ArrayAttr({Key}), /*onto=*/DenseI64ArrayAttr(),
                one));
          return results;
        });
    corrections = scoring.joinHeads(group.getResult(0), op.getLse().getType());
    if (isPrecise())
      remainders = scoring.joinHeads(group.getResult(1), op.getLse().getType());
  }

  struct Scores {
    Value query, key, scaled, modified;
    Real masked;
    Value logSumExp;

    /// log P.
    Real getExponent() const { return masked - logSumExp; }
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
    return {query, key, scaled, modified, masked, scoring.readForQuery(lse)};
  }

  /// P.
  Real getWeights(const Scores &scores) {
    Real exponent = scores.getExponent();
    if (!isPrecise()) {
      Real weights(b, math::Exp2Op::create(b, exponent * llvm::numbers::log2e,
                                           arith::FastMathFlags::afn));
      return corrections ? weights * scoring.readForQuery(corrections)
                         : weights;
    }
    // Unlike a softmax's, even the largest exponent is rounded. This is what it
    // loses, if it is finite.
    Real lost = scores.masked - (exponent + scores.logSumExp);
    Real factor(b, scoring.readForQuery(corrections));
    factor = factor.fma(lost.where(lost.abs() < 0x1p-10, 0), factor);
    return Real(b, math::ExpOp::create(b, exponent)) * factor;
  }

  Value readGradient() {
    return scoring.readForQuery(op.getOutputGradient(), {Width});
  }

  /// dP - rowsum(dO ∘ O).
  Real getDifference(Value gradient, bool forKeys) {
    Value values = scoring.read(op.getValue(), scoring.getKeyDims(Width));
    Real product = multiply(gradient, values, Width, forKeys);
    return product - scoring.readForQuery(rowSums);
  }

  /// dS, for the scaled score.
  Real getScoreGradient(const Scores &scores, Real weights, Value gradient,
                        bool forKeys) {
    Real change = getDifference(gradient, forKeys);
    if (remainders)
      change = change - scoring.readForQuery(remainders);
    change = weights * change;
    if (scores.modified == scores.scaled || failed(status))
      return change;
    FailureOr<Value> slope = differentiate(b, scores.modified, scores.scaled);
    status = slope;
    if (failed(slope))
      return change;
    // Where a score is hidden, its function may have no finite slope.
    return change * change.like(*slope).unless(weights.equals(0), 0);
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
      dims.push_back(forKeys
                         ? scoring.getKeyDims(isValue(result) ? Width : Depth)
                         : scoring.getQueryDims({Depth}));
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
      Scores scores = build(forKeys);
      Real weights = getWeights(scores);
      Value gradient = readGradient();
      return llvm::map_to_vector(results, [&](Value result) {
        Value sum;
        if (isValue(result))
          sum = createSum(b, weights, gradient, along, Width);
        else
          sum =
              createSum(b, getScoreGradient(scores, weights, gradient, forKeys),
                        forKeys ? scores.query : scores.key, along, Depth) *
              scoring.getScale();
        return convertScalar(b, sum, getElementTypeOrSelf(result));
      });
    });
    group.setScheduleAttr(op.getScheduleAttr());
    for (auto [old, result] : llvm::zip_equal(results, group.getResults()))
      Value(old).replaceAllUsesWith(
          forKeys ? castTo(b, result, old.getType())
                  : scoring.joinHeads(result, old.getType()));
  }

  AttentionBackwardOp op;
  ImplicitLocOpBuilder b;
  Scoring scoring;
  /// For each query. Only some ops need the last two.
  Value rowSums, lse, corrections, remainders;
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
