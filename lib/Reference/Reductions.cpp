//===- Reductions.cpp - Sums in any order, and softmax --------------------===//

#include "Reductions.h"
#include "Sums.h"

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

/// The format in which a kernel combines elements of `format`.
static NumberFormat widen(const NumberFormat &format) {
  return format.getBytes() == 8 ? format
                                : NumberFormat::floating(APFloat::IEEEsingle());
}

/// The relative error of `steps` roundings. In f64, ours count as well.
static double compound(const NumberFormat &wide, double steps) {
  return std::expm1(steps * wide.getEpsilon() / (wide.getBytes() == 8 ? 1 : 2));
}

double reference::countRoundings(double count) {
  return std::min(count, count / 8 + 4 * std::sqrt(count));
}

Totals::Totals(bool multiplies, const ReferenceTensor &start, bool mayBeSerial)
    : multiplies(multiplies), mayBeSerial(mayBeSerial),
      format(start.getFormat()), shape(start.getShape()),
      totals(start.size(), {Real::exactly(getNeutral()), getNeutral(), 1}) {
  include(start);
}

ReferenceTensor Totals::getIdentity() const {
  return {format, {}, {{.real = Real::exactly(getNeutral())}}};
}

static Real add(Real x, Real y) {
  return {x.value + y.value, x.low + y.low, x.high + y.high};
}

static Real times(Real x, Real y) {
  auto [low, high] = std::minmax(
      {x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return {x.value * y.value, low, high};
}

void Totals::include(const ReferenceTensor &terms, int64_t first) {
  ++count;
  for (auto [index, total] : llvm::enumerate(totals)) {
    Real term = terms[first + static_cast<int64_t>(index)].real;
    total.range =
        multiplies ? times(total.range, term) : add(total.range, term);
    if (term.isExact() && !std::isfinite(term.value))
      continue;
    double size = std::abs(term.value) + getRadius(term);
    total.most =
        multiplies ? total.most * std::max(size, 1.0) : total.most + size;
    if (multiplies && term.value != 0)
      total.least *= std::min(std::abs(term.value), 1.0);
    total.peak = std::max({total.peak, -total.range.low, total.range.high});
    total.squares += size * size;
    isWhole &= term.isExact() && term.value == std::trunc(term.value);
  }
}

double Totals::getSumError(const Total &total, const NumberFormat &wide) const {
  auto terms = static_cast<double>(count);
  double peak = std::max(total.peak, std::sqrt(total.squares));
  if (isWhole &&
      std::min(total.most, kOrderMargin * peak) * wide.getEpsilon() <= 1)
    return 0;
  double roundings = mayBeSerial ? terms : countRoundings(terms);
  // The second part is for a tree whose branches are far larger than its root.
  // In the worst case, one rounding more is for a product fused with its sum.
  return std::min(compound(wide, roundings) * peak +
                      compound(wide, 32) * total.most,
                  compound(wide, terms + 1) * total.most);
}

ReferenceTensor Totals::finish(Operation *op, Frame &frame) const {
  NumberFormat wide = widen(format);
  auto terms = static_cast<double>(count);
  double errors = 0, steps = 0;
  std::vector<Element> elements;
  elements.reserve(totals.size());
  for (const Total &total : totals) {
    Real range = total.range;
    // In some order, a partial result would overflow or underflow.
    if (!(total.most <= wide.getLargest()) ||
        total.least < wide.getSmallestNormal()) {
      range = getInterval(range.value, HUGE_VAL);
    } else if (!std::isfinite(range.value)) {
      range = multiplies && !range.isExact()
                  ? getInterval(range.value, HUGE_VAL)
                  : Real::exactly(range.value);
    } else {
      double slack = multiplies ? compound(wide, terms + 1) *
                                      std::max(-range.low, range.high)
                                : getSumError(total, wide);
      errors += slack;
      steps += getStep(range.value, std::sqrt(total.squares), terms);
      range = {range.value, range.low - slack, range.high + slack};
    }
    elements.push_back({.real = roundTo(format, range)});
  }
  if (frame.survey && !multiplies)
    frame.survey->noteSum(op, /*isProduct=*/false, errors, steps);
  return {format, shape, std::move(elements)};
}

std::optional<Fold> Fold::match(linalg::LinalgOp op, OpOperand &init,
                                const ReferenceTensor &start) {
  if (op.getNumReductionLoops() == 0)
    return std::nullopt;
  Value total = op.getMatchingBlockArgument(&init);
  Operation *step = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  if (!isa_and_nonnull<arith::ArithDialect>(step ? step->getDialect()
                                                 : nullptr) ||
      !step->hasTrait<OpTrait::IsCommutative>() || step->getNumResults() != 1 ||
      !step->hasOneUse() || !total.hasOneUse() || *total.user_begin() != step)
    return std::nullopt;
  return Fold(step, total, start);
}

Fold::Fold(Operation *combiner, Value total, const ReferenceTensor &start)
    : combiner(combiner), start(start) {
  if (isa<arith::AddFOp, arith::MulFOp>(combiner)) {
    term = combiner->getResult(0);
    totals.emplace(isa<arith::MulFOp>(combiner), start);
    return;
  }
  term = combiner->getOperand(combiner->getOperand(0) == total);
  rule = getRule(combiner->getResult(0));
  for (int64_t index : llvm::seq(start.size()))
    elements.push_back(start[index]);
}

ReferenceTensor Fold::getArgument() const {
  const NumberFormat &format = start.getFormat();
  return totals ? totals->getIdentity()
                : ReferenceTensor(format, {}, {Element::unknown(format)});
}

void Fold::include(const ReferenceTensor &terms, int64_t steps) {
  int64_t size = start.size();
  for (int64_t step : llvm::seq(steps)) {
    if (totals)
      totals->include(terms, step * size);
    else
      for (int64_t index : llvm::seq(size))
        elements[index] = rule({terms[step * size + index], elements[index]});
  }
}

ReferenceTensor Fold::finish(Operation *op, Frame &frame) const {
  return totals
             ? totals->finish(op, frame)
             : ReferenceTensor(start.getFormat(), start.getShape(), elements);
}

/// Wraps in `format`.
static Integer add(const NumberFormat &format, Integer x, Integer y) {
  int64_t value = wrapTo(format, uint64_t(x.value) + uint64_t(y.value));
  Number low = value + (Number(x.low) - x.value) + (Number(y.low) - y.value),
         high = value + (Number(x.high) - x.value) + (Number(y.high) - y.value);
  if (!format.fits(low) || !format.fits(high))
    return {value, format.getMin(), format.getMax()};
  return {value, static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

FailureOr<ReferenceTensor> reference::evaluateCumsum(CumsumOp op,
                                                     Frame &frame) {
  const ReferenceTensor &input = frame[op.getInput()];
  const NumberFormat &format = input.getFormat();
  if (failed(checkSize(op, input.getShape())))
    return failure();
  SmallVector<int64_t> starts(input.getShape()),
      strides = getBroadcastStrides(starts, starts.size());
  int64_t axis = op.getDim();
  int64_t length = std::exchange(starts[axis], 1), step = strides[axis];

  // Each prefix is a sum of its own, which is rounded once.
  std::vector<Element> elements(input.size());
  std::optional<Totals> totals;
  for (int64_t i : llvm::seq(length)) {
    if (format.isInteger()) {
      forEachOffset(starts, strides, i * step, [&](int64_t at) {
        Integer before =
            i == 0 ? Integer::exactly(0) : elements[at - step].integer;
        elements[at].integer = add(format, before, input[at].integer);
      });
      continue;
    }
    ReferenceTensor terms = gather(input, starts, strides, i * step);
    if (totals)
      totals->include(terms);
    else
      totals.emplace(/*multiplies=*/false, terms, /*mayBeSerial=*/true);
    ReferenceTensor sums = totals->finish(op, frame);
    int64_t next = 0;
    forEachOffset(starts, strides, i * step,
                  [&](int64_t at) { elements[at] = sums[next++]; });
  }
  return ReferenceTensor(format, input.getShape(), std::move(elements));
}

/// Replaces `row` by its softmax, before it is rounded to its type.
static void takeSoftmax(MutableArrayRef<Real> row, const NumberFormat &wide) {
  double top = -HUGE_VAL;
  bool isKnown = true;
  for (Real x : row) {
    top = std::max(top, x.value);
    isKnown &= getRadius(x) < HUGE_VAL;
  }
  auto getPower = [&](Real x) -> Real {
    return {std::exp(x.value - top), std::exp(x.low - top),
            std::exp(x.high - top)};
  };
  Real sum = Real::exactly(0);
  for (Real x : row)
    sum = add(sum, getPower(x));

  // The steps of the sum, and the errors of two exponentials, of their mean
  // argument, of a quotient and of a product.
  double steps = countRoundings(static_cast<double>(row.size())) + 64;
  for (Real &x : row) {
    Real own = getPower(x);
    double value = own.value / sum.value;
    if (isKnown && (std::isnan(value) || x.value == -HUGE_VAL)) {
      x = Real::exactly(value);
      continue;
    }
    // An element is least where it is small and all others are large.
    double low = own.low / (own.low + (sum.high - own.high)),
           high = own.high / (own.high + std::max(sum.low - own.low, 0.0));
    double error = compound(wide,
                            steps + std::min(top - x.low + getRadius(x), 1e3)),
           tiny = wide.getSmallestNormal();
    x = isKnown && low <= high
            ? Real{value, low * (1 - error) - tiny, high * (1 + error) + tiny}
            : getInterval(value, HUGE_VAL);
  }
}

FailureOr<ReferenceTensor> reference::evaluateSoftmax(linalg::SoftmaxOp op,
                                                      Frame &frame) {
  const ReferenceTensor &input = frame[op.getInput()];
  if (op->getNumResults() != 1 || input.getFormat().isInteger() ||
      input.getFormat().isComplex())
    return refuse(op);
  if (failed(checkSize(op, input.getShape())))
    return failure();
  NumberFormat format = getFormat(op->getResult(0));
  SmallVector<int64_t> starts(input.getShape()),
      strides = getBroadcastStrides(starts, starts.size());
  int64_t step = strides[op.getDimension()];
  std::vector<Real> row(std::exchange(starts[op.getDimension()], 1));
  std::vector<Element> elements(input.size());
  forEachOffset(starts, strides, 0, [&](int64_t start) {
    for (int64_t i : llvm::seq(std::ssize(row)))
      row[i] = input[start + i * step].real;
    takeSoftmax(row, widen(format));
    for (int64_t i : llvm::seq(std::ssize(row)))
      elements[start + i * step].real = roundTo(format, row[i]);
  });
  return ReferenceTensor(format, input.getShape(), std::move(elements));
}
