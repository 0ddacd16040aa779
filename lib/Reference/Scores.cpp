//===- Scores.cpp - The scores of attention -------------------------------===//

#include "Scores.h"
#include "Sums.h"

#include "tc/Dialect/TC/IR/TCOps.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

static NumberFormat getF32() {
  return NumberFormat::floating(APFloat::IEEEsingle());
}

SmallVector<Span> reference::cutRows(int64_t count, int64_t columns) {
  constexpr int64_t kMostScores = 1 << 19, kLeastRows = 32;
  int64_t step = std::max(kMostScores / (columns + 1), kLeastRows);
  SmallVector<Span> spans;
  for (int64_t first = 0; first < count; first += step)
    spans.push_back({first, std::min(step, count - first)});
  return spans;
}

Matrix Matrix::transposed() const {
  Matrix result(columns, rows);
  for (int64_t row : llvm::seq(rows))
    for (int64_t column : llvm::seq(columns))
      result[column][row] = elements[row * columns + column];
  return result;
}

Real reference::allowUlps(Real x, double ulps) {
  auto getSlack = [&](double end) {
    return std::isfinite(end) ? ulps * 0x1p-23 * std::abs(end) : 0;
  };
  return {x.value, x.low - getSlack(x.low), x.high + getSlack(x.high)};
}

Real reference::times(Real x, Real y) {
  double value = x.value * y.value, rx = getRadius(x), ry = getRadius(y);
  if (rx == 0 && ry == 0)
    return Real::exactly(value);
  double radius = std::abs(x.value) * ry + rx * (std::abs(y.value) + ry);
  return getInterval(value, std::isfinite(radius) ? radius : HUGE_VAL);
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

template <typename OpT>
Scores::Scores(OpT op, Frame &frame)
    : op(op), frame(frame), tf32(op.getPrecision() == "tf32" &&
                                 getFormat(op.getQuery()).getWidth() == 32),
      query(frame.getOperand(op.getQuery(), tf32)),
      key(frame.getOperand(op.getKey(), tf32)),
      value(frame.getOperand(op.getValue(), tf32)),
      scale(op.getScaleAttr() ? op.getScaleAttr().getValueAsDouble()
                              : 1 / std::sqrt(query.getShape()[3])),
      function(op.getScoreFunction()), kvHeads(key.getShape()[1]),
      members(query.getShape()[1] / kvHeads), queries(query.getShape()[2]),
      isLowerRight(op.getCausal() == "lower_right") {
  if (op.getMask())
    mask = frame[op.getMask()];
  if (FloatAttr cap = op.getSoftcapAttr())
    softcap = cap.getValueAsDouble();
  if (std::optional<ArrayRef<int64_t>> window = op.getWindow()) {
    before = window->front() < 0 ? before : window->front();
    after = window->back() < 0 ? after : window->back();
  }
  if (op.getCausal() != "none")
    after = 0;
}

/// Fails unless `tensor`, which is called `name`, starts with `sizes`.
static LogicalResult checkFront(Operation *op, StringRef name,
                                const ReferenceTensor &tensor,
                                ArrayRef<int64_t> sizes) {
  if (tensor.getShape().take_front(sizes.size()) == sizes)
    return success();
  return op->emitError("has the sizes (")
         << tensor.getShape() << ") in " << name << ", which must start with ("
         << sizes << ")";
}

LogicalResult Scores::checkSizes() const {
  ArrayRef<int64_t> q = query.getShape(), k = key.getShape();
  if (failed(checkFront(op, pages ? "the page table" : "K",
                        pages ? *pages : key, q[0])) ||
      failed(checkFront(op, "V", value, k.drop_back())) ||
      (lengths && failed(checkFront(op, "the lengths", *lengths, q[0]))))
    return failure();
  SmallVector<int64_t> scores(q.drop_back());
  scores.push_back(k[2] * (pages ? pages->getShape()[1] : 1));
  for (auto [own, full] :
       llvm::zip(llvm::reverse(mask ? mask->getShape() : ArrayRef<int64_t>()),
                 llvm::reverse(scores)))
    if (own != 1 && own != full)
      return op->emitError("cannot broadcast its mask from (")
             << mask->getShape() << ") to (" << ArrayRef(scores) << ")";
  // The widest result, and the widest matrices of one span.
  return success(
      succeeded(checkSize(op, {q[0], q[1], q[2], value.getShape()[3]})) &&
      succeeded(checkSize(op, {std::max(scores[3], countRows()), 256})));
}

FailureOr<Scores> Scores::create(AttentionOp op, Frame &frame) {
  Scores scores(op, frame);
  if (op.getLengths())
    scores.lengths = frame[op.getLengths()];
  if (op.getPages())
    scores.pages = frame[op.getPages()];
  if (failed(scores.checkSizes()))
    return failure();
  return scores;
}

FailureOr<Scores> Scores::create(AttentionBackwardOp op, Frame &frame) {
  Scores scores(op, frame);
  ArrayRef<int64_t> rows = scores.query.getShape().drop_back();
  if (failed(scores.checkSizes()) ||
      failed(checkSize(op, scores.query.getShape())) ||
      failed(checkSize(op, scores.key.getShape())) ||
      failed(checkSize(op, scores.value.getShape())) ||
      failed(checkFront(op, "the output", frame[op.getOutput()], rows)) ||
      failed(checkFront(op, "the log-sum-exp", frame[op.getLse()], rows)) ||
      failed(checkFront(op, "the output's gradient",
                        frame[op.getOutputGradient()], rows)))
    return failure();
  return scores;
}

int64_t Scores::countKeys(int64_t head) const {
  int64_t held = key.getShape()[2] * (pages ? pages->getShape()[1] : 1);
  if (!lengths)
    return held;
  return std::clamp<int64_t>((*lengths)[head / kvHeads].integer.value, 0, held);
}

bool Scores::isCertain() const {
  return (!lengths || lengths->isExact()) && (!pages || pages->isExact());
}

bool Scores::hasBias() const {
  return !function.empty() || (mask && !mask->getFormat().isInteger());
}

ReferenceTensor Scores::readRows(const ReferenceTensor &tensor, int64_t head,
                                 Span rows) const {
  int64_t width = tensor.getShape()[3];
  return gather(tensor, {rows.count, width}, {width, 1},
                (head * countRows() + rows.first) * width);
}

ReferenceTensor Scores::readKeys(const ReferenceTensor &tensor, int64_t head,
                                 Span keys) const {
  int64_t size = tensor.getShape()[2], width = tensor.getShape()[3];
  int64_t batch = head / kvHeads;
  std::vector<Element> elements;
  elements.reserve(keys.count * width);
  for (int64_t index : llvm::seq(keys.first, keys.first + keys.count)) {
    int64_t page = pages ? (*pages)[batch * pages->getShape()[1] + index / size]
                               .integer.value
                         : batch;
    if (page < 0 || page >= tensor.getShape()[0]) {
      elements.insert(elements.end(), width, {Real::exactly(0)});
      continue;
    }
    int64_t row = (page * kvHeads + head % kvHeads) * size + index % size;
    for (int64_t column : llvm::seq(width))
      elements.push_back(tensor[row * width + column]);
  }
  return {tensor.getFormat(), {keys.count, width}, std::move(elements)};
}

//===----------------------------------------------------------------------===//
// The steps of a score
//===----------------------------------------------------------------------===//

Matrix Scores::multiplyRows(const ReferenceTensor &left,
                            const ReferenceTensor &right) const {
  Operand a(left, /*transposed=*/false, tf32),
      b(right, /*transposed=*/true, tf32);
  std::vector<Sum> sums =
      frame.faulty
          ? computeValues(a, 0, b, 0)
          : computeSums({.a = left, .b = right, .tf32 = tf32}, a, 0, b, 0);
  Matrix product(a.getRows(), b.getColumns());
  for (auto [element, sum] : llvm::zip_equal(product.elements, sums)) {
    double radius = sum.error + sum.inherited;
    if (std::isfinite(sum.value + radius))
      element = getInterval(sum.value, radius);
    else if (std::isfinite(sum.value) || sum.inherited != 0)
      element = getInterval(sum.value, HUGE_VAL);
    else
      element = Real::exactly(sum.value);
  }
  return product;
}

void Scores::forEachPosition(int64_t head, Span rows, Span keys,
                             function_ref<void(const Position &)> visit) const {
  for (int64_t row : llvm::seq(rows.first, rows.first + rows.count))
    for (int64_t column : llvm::seq(keys.first, keys.first + keys.count))
      visit({head / kvHeads, head % kvHeads * members + row / queries,
             row % queries, column});
}

LogicalResult Scores::rewrite(int64_t head, Span rows, Span keys,
                              Matrix &scores, Matrix *slopes) const {
  Block &body = function.front();
  int64_t count = std::ssize(scores.elements);
  ReferenceTensors arguments;
  for (BlockArgument argument : body.getArguments()) {
    unsigned number = argument.getArgNumber();
    std::vector<Element> elements;
    if (number == 0)
      for (Real score : scores.elements)
        elements.push_back({score});
    else if (argument.use_empty())
      elements.push_back({.integer = {}});
    else
      forEachPosition(head, rows, keys, [&](const Position &position) {
        elements.push_back({.integer = Integer::exactly(position[number - 1])});
      });
    arguments.emplace_back(getFormat(argument), count, std::move(elements));
  }
  FailureOr<ReferenceTensor> results = runWithSlopes(
      body, frame, std::move(arguments),
      slopes ? MutableArrayRef(slopes->elements) : MutableArrayRef<Real>());
  if (failed(results))
    return failure();
  for (int64_t index : llvm::seq(count))
    scores.elements[index] = getFactor(*results, index);
  return success();
}

void Scores::hide(int64_t head, Span rows, Span keys, Matrix &scores) const {
  const NumberFormat f32 = getF32();
  const Real hidden = Real::exactly(-HUGE_VAL);
  int64_t shift = isLowerRight ? countKeys(head) - queries : 0;
  SmallVector<int64_t> strides =
      getBroadcastStrides(mask ? mask->getShape() : ArrayRef<int64_t>(), 4);
  Real *next = scores.elements.data();
  forEachPosition(head, rows, keys, [&](const Position &position) {
    Real &score = *next++;
    int64_t distance = position[3] - (position[2] + shift);
    if (distance > after || distance < -before) {
      score = hidden;
      return;
    }
    if (!mask)
      return;
    int64_t index = std::inner_product(position.begin(), position.end(),
                                       strides.begin(), int64_t{0});
    if (mask->getFormat().isInteger()) {
      score =
          selectElement(f32, (*mask)[index].integer, {score}, {hidden}).real;
      return;
    }
    // A finite bias stays finite.
    Real bias = (*mask)[index].real;
    for (double *part : {&bias.value, &bias.low, &bias.high})
      if (std::isfinite(*part))
        *part = std::clamp<double>(*part, -FLT_MAX, FLT_MAX);
    bias = roundTo(f32, bias);
    double sum = score.value + bias.value;
    score =
        score.isUnbounded() || bias.isUnbounded()
            ? getInterval(sum, HUGE_VAL)
            : roundTo(f32, {sum, score.low + bias.low, score.high + bias.high});
  });
}

FailureOr<Matrix> Scores::compute(int64_t head, Span rows, Span keys,
                                  Matrix *slopes) const {
  if (rows.count == 0 || keys.count == 0)
    return Matrix(rows.count, keys.count);
  const NumberFormat f32 = getF32();
  Matrix scores =
      multiplyRows(readRows(query, head, rows), readKeys(key, head, keys));
  for (auto [index, score] : llvm::enumerate(scores.elements)) {
    // A kernel may round the scaled score, or leave the scale to the softmax.
    score = allowUlps(times(score, Real::exactly(scale)), 2);
    Real slope = Real::exactly(1);
    if (softcap) {
      auto squash = [&](double x) { return std::tanh(x / *softcap); };
      Real y = allowUlps(
          {squash(score.value), squash(score.low), squash(score.high)}, 12);
      Real square = times(y, y);
      slope = allowUlps({1 - square.value, 1 - square.high, 1 - square.low}, 1);
      score = score.isUnbounded() ? getInterval(*softcap * y.value, HUGE_VAL)
                                  : Real{*softcap * y.value, *softcap * y.low,
                                         *softcap * y.high};
    }
    score = roundTo(f32, score);
    if (slopes)
      slopes->elements[index] = slope;
  }
  if (!function.empty() && failed(rewrite(head, rows, keys, scores, slopes)))
    return failure();
  hide(head, rows, keys, scores);
  return scores;
}
