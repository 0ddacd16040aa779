//===- Attention.cpp - Attention and its gradients ------------------------===//
//
// Each result is a sum of values under weights. The weights' intervals follow
// from the scores', and go through the sum as in any product. A kernel also
// rounds the weights to the values' type, at a scale that depends on its tiles.
// Those errors get the bound of noise, since their worst case would hide a lost
// tile.
//
//===----------------------------------------------------------------------===//

#include "Reductions.h"
#include "Scores.h"
#include "Sums.h"

#include "tc/Dialect/TC/IR/TCOps.h"

#include <bit>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

//===----------------------------------------------------------------------===//
// Weighted sums
//===----------------------------------------------------------------------===//

/// Zeroes `kStepTerms` columns. Of all the weight, half lies in lighter steps.
static void loseStep(Matrix &weights) {
  SmallVector<std::pair<double, int64_t>> steps;
  double rest = 0;
  for (int64_t first = 0; first < weights.columns; first += kStepTerms) {
    double &mass = steps.emplace_back(0, first).first;
    for (int64_t row : llvm::seq(weights.rows))
      for (Real x : weights[row].drop_front(first).take_front(kStepTerms))
        mass += std::isfinite(x.value) ? std::abs(x.value) : 0;
    rest += mass / 2;
  }
  llvm::sort(steps);
  for (auto [mass, first] : steps) {
    rest -= mass;
    if (rest > 0)
      continue;
    for (int64_t row : llvm::seq(weights.rows))
      llvm::fill(weights[row].drop_front(first).take_front(kStepTerms),
                 Real::exactly(0));
    return;
  }
}

/// What it adds to each element of `weights`·`values` if each weight is off by
/// up to `unit` of its size.
static std::vector<double> getNoise(const Operand &weights,
                                    const Operand &values, double unit) {
  // Weights that differ by less than an eighth of that round alike, and n of
  // them have up to n times the variance of independent ones.
  int shift = 52 - 3 + std::ilogb(unit);
  auto getBin = [&](size_t index) {
    return std::bit_cast<uint64_t>(weights.values[index]) >> shift;
  };
  std::vector<double> variances(weights.values.size());
  size_t columns = weights.getColumns();
  DenseMap<uint64_t, int64_t> alike;
  for (size_t first = 0; first < variances.size(); first += columns) {
    alike.clear();
    for (size_t index : llvm::seq(first, first + columns))
      ++alike[getBin(index)];
    for (size_t index : llvm::seq(first, first + columns))
      variances[index] = static_cast<double>(alike[getBin(index)]) *
                         weights.magnitudes[index] * weights.magnitudes[index];
  }

  std::vector<double> noise;
  for (auto [sizes, squares] :
       llvm::zip_equal(multiply(weights.select(weights.magnitudes, 0),
                                values.select(values.magnitudes, 0)),
                       multiply(weights.select(variances, 0),
                                values.select(values.magnitudes, 0,
                                              [](double x) { return x * x; }))))
    noise.push_back(unit * std::min(sizes.total, 4 * std::sqrt(squares.total)));
  return noise;
}

/// `weights`·`values`, as a kernel's f32 sums.
static Matrix weigh(const Scores &scores, const Matrix &weights,
                    const ReferenceTensor &values) {
  Matrix result(weights.rows, values.getShape()[1]);
  if (weights.elements.empty())
    return result;
  const NumberFormat &format = values.getFormat();
  double unit = scores.tf32              ? 0x1p-11
                : format.getBytes() == 2 ? format.getEpsilon() / 2
                                         : 0;
  double smallest = format.getSmallestNormal(), largest = format.getLargest();
  std::vector<Element> elements;
  elements.reserve(weights.elements.size());
  for (Real x : weights.elements) {
    // Underflow is no noise: it takes all the smallest weights toward zero.
    double size = std::abs(x.value) + getRadius(x);
    double lost = format.getBytes() == 2 && smallest > 0x1p-126
                      ? unit * smallest
                      : smallest;
    if (size < smallest)
      x = getInterval(x.value, getRadius(x) + std::min(size, lost));
    elements.push_back({size <= largest ? x : getInterval(x.value, HUGE_VAL)});
  }
  ReferenceTensor wide(NumberFormat::floating(APFloat::IEEEdouble()),
                       {weights.rows, weights.columns}, std::move(elements));

  Operand a(wide, /*transposed=*/false, /*tf32=*/false),
      b(values, /*transposed=*/false, scores.tf32);
  bool needsBounds = !scores.frame.faulty;
  std::vector<Sum> sums =
      needsBounds ? computeSums({.a = values, .b = values, .tf32 = scores.tf32},
                                a, 0, b, 0)
                  : computeValues(a, 0, b, 0);
  std::vector<double> noise = needsBounds && unit > 0
                                  ? getNoise(a, b, unit)
                                  : std::vector<double>(sums.size());
  for (auto [element, sum, own] :
       llvm::zip_equal(result.elements, sums, noise)) {
    double flushed = sum.peak == 0 ? 0 : (weights.columns + 8) * 0x1p-126;
    double radius = sum.inherited + sum.error + own + flushed;
    // An infinity or a NaN among the values spoils a row that hides it only if
    // the kernel visits its tile.
    bool isKnown = std::isfinite(sum.value + radius) &&
                   sum.peak < std::numeric_limits<float>::max();
    element = getInterval(sum.value, isKnown ? radius : HUGE_VAL);
  }
  return result;
}

//===----------------------------------------------------------------------===//
// Softmax
//===----------------------------------------------------------------------===//

/// exp(`score` - `offset`). Its exponent is rounded a few times, and the online
/// softmax makes it of several factors.
static Real getPower(Real score, Real offset, double ulps = 0) {
  if (score.isExact() && score.value == -HUGE_VAL)
    return Real::exactly(0);
  double value = std::exp(score.value - offset.value);
  if (score.isUnbounded() || offset.isUnbounded() || !std::isfinite(value))
    return getInterval(value, HUGE_VAL);
  auto getEnd = [&](double exponent, double side) {
    exponent = std::max(exponent, -1e3);
    return std::exp(exponent +
                    side * 0x1p-23 * (32 + ulps + 2 * std::abs(exponent)));
  };
  return {value, getEnd(score.low - offset.high, -1),
          getEnd(score.high - offset.low, 1)};
}

/// Replaces a row of scores by exp(score - top), and gives that top.
static Real takePowers(MutableArrayRef<Real> row) {
  Real *best = llvm::max_element(
      row, [](const Real &x, const Real &y) { return x.value < y.value; });
  Real top = row.empty() ? Real::exactly(-HUGE_VAL) : *best;
  if (!std::isfinite(top.value)) {
    for (Real &x : row)
      x = getPower(x, getInterval(top.value, HUGE_VAL));
    return Real::exactly(0);
  }
  // The weights of split keys come from their log-sum-exps, which are rounded.
  double ulps = std::min(std::abs(top.value), 0x1p14), others = -1;
  for (Real x : row)
    others += std::exp(x.value - top.value);
  // A score that outweighs all others has a weight of 1, whatever its error.
  bool prevails = others < 1 && getRadius(top) < HUGE_VAL;
  if (!prevails)
    top = Real::exactly(top.value);
  for (Real &x : row)
    x = prevails && &x == best ? allowUlps(Real::exactly(1), 32)
                               : getPower(x, top, ulps);
  return top;
}

static Real addPowers(ArrayRef<Real> row) {
  Real sum = Real::exactly(0);
  for (Real x : row)
    sum = {sum.value + x.value, sum.low + x.low, sum.high + x.high};
  return allowUlps(sum, countRoundings(static_cast<double>(row.size())) / 2);
}

static Real invert(Real sum) {
  if (sum.isExact() && sum.value == 0)
    return sum;
  if (!(sum.low > 0))
    return getInterval(sum.value == 0 ? 0 : 1 / sum.value, HUGE_VAL);
  return allowUlps({1 / sum.value, 1 / sum.high, 1 / sum.low}, 8);
}

static Real getLogSumExp(Real top, Real sum) {
  double logarithm = std::log(sum.value), value = top.value + logarithm;
  if (sum.isExact())
    return Real::exactly(value);
  if (!(sum.low > 0))
    return getInterval(value, HUGE_VAL);
  double slack = 0x1p-23 * (2 * std::abs(top.value) + 16 * std::abs(logarithm));
  constexpr double kLargest = std::numeric_limits<float>::max();
  return {value, std::max(top.low + std::log(sum.low) - slack, -kLargest),
          std::min(top.high + std::log(sum.high) + slack, kLargest)};
}

//===----------------------------------------------------------------------===//
// The ops
//===----------------------------------------------------------------------===//

namespace {
/// A result, whose elements are added in row-major order.
class Result {
public:
  Result(Value value, ArrayRef<int64_t> shape)
      : format(getFormat(value)), shape(shape) {}

  void add(Real exact) { elements.push_back({roundTo(format, exact)}); }
  void add(ArrayRef<Real> sums, Real factor) {
    for (Real sum : sums)
      add(allowUlps(times(sum, factor), 2));
  }
  ReferenceTensor finish(const Scores &scores) {
    // Nothing uses it.
    if (elements.empty())
      elements.push_back(Element::unknown(format));
    ReferenceTensor tensor(format, shape, std::move(elements));
    return scores.isCertain() ? tensor : loosen(tensor);
  }

private:
  NumberFormat format;
  SmallVector<int64_t> shape;
  std::vector<Element> elements;
};
} // namespace

/// Notes that `op` has products, and says whether this run loses their steps.
static bool enterProducts(Operation *op, Frame &frame) {
  if (frame.survey)
    frame.survey->products.insert(frame.getSite(op));
  return frame.faulty && *frame.faulty == frame.getSite(op);
}

FailureOr<ReferenceTensors> reference::evaluateAttention(AttentionOp op,
                                                         Frame &frame) {
  FailureOr<Scores> scores = Scores::create(op, frame);
  if (failed(scores))
    return failure();
  bool isFaulty = enterProducts(op, frame);
  SmallVector<int64_t> shape(scores->query.getShape());
  shape.back() = scores->value.getShape().back();
  SmallVector<Result, 2> results{{op.getOutput(), shape}};
  if (op.getLse())
    results.emplace_back(op.getLse(), ArrayRef(shape).drop_back());

  for (int64_t head : llvm::seq(scores->countHeads())) {
    Span keys{0, scores->countKeys(head)};
    ReferenceTensor values = scores->readKeys(scores->value, head, keys);
    for (Span rows : cutRows(scores->countRows(), keys.count)) {
      FailureOr<Matrix> weights = scores->compute(head, rows, keys);
      if (failed(weights))
        return failure();
      auto tops = llvm::map_to_vector(llvm::seq(rows.count), [&](int64_t row) {
        return takePowers((*weights)[row]);
      });
      if (isFaulty)
        loseStep(*weights);
      Matrix sums = weigh(*scores, *weights, values);
      for (int64_t row : llvm::seq(rows.count)) {
        Real total = addPowers((*weights)[row]);
        results[0].add(sums[row], invert(total));
        if (op.getLse())
          results[1].add(getLogSumExp(tops[row], total));
      }
    }
  }
  return llvm::map_to_vector<1>(
      results, [&](Result &result) { return result.finish(*scores); });
}

namespace {
/// With P = exp(S - LSE) and dS = P ∘ (dO·Vᵀ - rowsum(dO ∘ O)):
///
///     dQ = dS·K        dK = dSᵀ·Q        dV = Pᵀ·dO
class Gradients {
public:
  Gradients(AttentionBackwardOp op, const Scores &scores)
      : op(op), scores(scores), output(scores.frame[op.getOutput()]),
        lse(scores.frame[op.getLse()]),
        gradient(scores.frame.getOperand(op.getOutputGradient(), scores.tf32)),
        isFaulty(enterProducts(op, scores.frame)),
        forQuery(op.getQueryGradient(), scores.query.getShape()),
        forKey(op.getKeyGradient(), scores.key.getShape()),
        forValue(op.getValueGradient(), scores.value.getShape()) {}

  FailureOr<ReferenceTensors> evaluate() {
    for (int64_t head : llvm::seq(scores.countHeads()))
      if (failed(prepareRows(head)) || failed(addHead(head)))
        return failure();
    return ReferenceTensors{forQuery.finish(scores), forKey.finish(scores),
                            forValue.finish(scores)};
  }

private:
  /// P is exp(S - `offset`) times `factor`.
  struct Row {
    Real offset, factor, change;
    /// A kernel moves `change` to rowsum(P ∘ dP), if that is no further away
    /// than a rounding of O could put it.
    Real limit;
  };

  Row startRow(int64_t row) const {
    int64_t width = output.getShape().back();
    double sum = 0, size = 0, radius = 0;
    for (int64_t index : llvm::seq(row * width, (row + 1) * width)) {
      Real term =
          allowUlps(times(getFactor(output, index), getFactor(gradient, index)),
                    countRoundings(static_cast<double>(width)) / 2 + 1);
      sum += term.value;
      size += std::abs(term.value);
      radius += getRadius(term);
    }
    double epsilon = std::max({0x1p-10, output.getFormat().getEpsilon(),
                               scores.query.getFormat().getEpsilon()});
    Real saved = lse[row].real;
    bool isHidden = saved.isExact() && saved.value == -HUGE_VAL;
    return {isHidden ? Real::exactly(HUGE_VAL) : saved, Real::exactly(1),
            getInterval(sum, radius),
            getInterval(size * epsilon, radius * epsilon)};
  }

  /// dP.
  Matrix multiplyGradient(int64_t head, Span rows, Span keys) const {
    return scores.multiplyRows(scores.readRows(gradient, head, rows),
                               scores.readKeys(scores.value, head, keys));
  }

  /// In f32 the limit would be far too wide, so this finds rowsum(P ∘ dP).
  void averageChanges(int64_t head, Span rows, Span keys, Matrix &powers) {
    Matrix products = multiplyGradient(head, rows, keys);
    double ulps = countRoundings(static_cast<double>(keys.count)) / 2 + 1;
    for (int64_t index : llvm::seq(rows.count)) {
      Row &row = rowsOfHead[rows.first + index];
      double sum = 0, radius = 0;
      for (auto [power, product] :
           llvm::zip_equal(powers[index], products[index])) {
        Real term = allowUlps(times(power, product), ulps);
        sum += term.value;
        radius += getRadius(term);
      }
      // A kernel subtracts rowsum(dO ∘ O) first, and then what that leaves.
      double first = std::abs(row.change.value) + getRadius(row.change);
      Real mean = times(getInterval(sum, radius), row.factor);
      double slack =
          std::isfinite(first) ? 0x1p-23 * (ulps + 64) * first : HUGE_VAL;
      double distance = std::abs(mean.value - row.change.value),
             doubt = getRadius(mean) + slack + getRadius(row.change);
      if (!(distance - doubt > row.limit.high))
        row.change = getInterval(mean.value, distance + doubt < row.limit.low
                                                 ? getRadius(mean) + slack
                                                 : distance + doubt);
    }
  }

  LogicalResult prepareRows(int64_t head) {
    rowsOfHead.clear();
    for (int64_t row :
         llvm::seq(head * scores.countRows(), (head + 1) * scores.countRows()))
      rowsOfHead.push_back(startRow(row));
    bool isPrecise = !scores.tf32 && scores.query.getFormat().getWidth() == 32;
    bool isUnrounded = !scores.tf32 && output.getFormat().getWidth() == 32;
    if (!isPrecise && !isUnrounded)
      for (Row &row : rowsOfHead)
        row.change = getInterval(row.change.value,
                                 getRadius(row.change) + row.limit.high);
    // The weights are normalised again where the rounding of the log-sum-exp
    // would show: in f32, and beside a bias, which may be huge.
    if (!scores.hasBias() && !isPrecise)
      return success();
    Span keys{0, scores.countKeys(head)};
    for (Span rows : cutRows(scores.countRows(), keys.count)) {
      FailureOr<Matrix> weights = scores.compute(head, rows, keys);
      if (failed(weights))
        return failure();
      for (int64_t index : llvm::seq(rows.count)) {
        Row &row = rowsOfHead[rows.first + index];
        row.offset = takePowers((*weights)[index]);
        row.factor = allowUlps(invert(addPowers((*weights)[index])), 32);
      }
      if (isPrecise)
        averageChanges(head, rows, keys, *weights);
    }
    return success();
  }

  /// P and dS.
  FailureOr<std::pair<Matrix, Matrix>> getWeights(int64_t head, Span rows,
                                                  Span keys) const {
    Matrix changes(rows.count, keys.count);
    FailureOr<Matrix> weights = scores.compute(head, rows, keys, &changes);
    if (failed(weights))
      return failure();
    Matrix products = multiplyGradient(head, rows, keys);
    for (int64_t index : llvm::seq(rows.count)) {
      const Row &row = rowsOfHead[rows.first + index];
      for (auto [weight, change, product] : llvm::zip_equal(
               (*weights)[index], changes[index], products[index])) {
        weight = times(getPower(weight, row.offset), row.factor);
        Real difference =
            getInterval(product.value - row.change.value,
                        getRadius(product) + getRadius(row.change));
        change = allowUlps(times(times(weight, difference), change), 4);
      }
    }
    return std::pair(std::move(*weights), std::move(changes));
  }

  void add(Result &result, Matrix weights, const ReferenceTensor &values,
           double factor) const {
    if (isFaulty)
      loseStep(weights);
    result.add(weigh(scores, weights, values).elements, Real::exactly(factor));
  }

  LogicalResult addHead(int64_t head) {
    Span allRows{0, scores.countRows()}, allKeys{0, scores.countKeys(head)};
    bool needsQuery = !op.getQueryGradient().use_empty(),
         needsKey = !op.getKeyGradient().use_empty(),
         needsValue = !op.getValueGradient().use_empty();
    for (Span rows : cutRows(needsQuery ? allRows.count : 0, allKeys.count)) {
      auto weights = getWeights(head, rows, allKeys);
      if (failed(weights))
        return failure();
      add(forQuery, std::move(weights->second),
          scores.readKeys(scores.key, head, allKeys), scores.scale);
    }
    for (Span keys :
         cutRows(needsKey || needsValue ? allKeys.count : 0, allRows.count)) {
      auto weights = getWeights(head, allRows, keys);
      if (failed(weights))
        return failure();
      if (needsKey)
        add(forKey, weights->second.transposed(),
            scores.readRows(scores.query, head, allRows), scores.scale);
      if (needsValue)
        add(forValue, weights->first.transposed(),
            scores.readRows(gradient, head, allRows), 1);
    }
    return success();
  }

  AttentionBackwardOp op;
  const Scores &scores;
  ReferenceTensor output, lse, gradient;
  bool isFaulty;
  Result forQuery, forKey, forValue;
  std::vector<Row> rowsOfHead;
};
} // namespace

FailureOr<ReferenceTensors>
reference::evaluateAttentionBackward(AttentionBackwardOp op, Frame &frame) {
  FailureOr<Scores> scores = Scores::create(op, frame);
  if (failed(scores))
    return failure();
  return Gradients(op, *scores).evaluate();
}
