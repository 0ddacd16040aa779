//===- Trials.cpp - Bounds from runs with perturbed roundings -------------===//

#include "Trials.h"

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

/// The noise of a rounding, in units in the last place. It has four times the
/// deviation of the difference between two correctly rounded values.
static constexpr double kUnits = 2;
/// A bound is this many times the distance of the farthest trial.
static constexpr double kMargin = 2;

/// Whether an element of a result of `op` sums many elements of its operands.
static bool sums(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() > 0 &&
           llvm::any_of(structured.getBlock()->getTerminator()->getOperands(),
                        [](Value total) {
                          return isa_and_nonnull<arith::AddFOp, arith::MulFOp>(
                              total.getDefiningOp());
                        });
  return isa<MatmulOp, ConvolutionOpInterface, FftOp, CumsumOp, AttentionOp,
             AttentionBackwardOp, linalg::SoftmaxOp>(op);
}

bool reference::rounds(Operation *op) {
  using namespace arith;
  using namespace math;
  if (!isa_and_nonnull<ArithDialect, MathDialect, complex::ComplexDialect>(
          op->getDialect()))
    return sums(op);
  return !isa<SelectOp, ExtFOp, NegFOp, BitcastOp, MaximumFOp, MinimumFOp,
              MaxNumFOp, MinNumFOp, AbsFOp, CopySignOp, ClampFOp, FloorOp,
              CeilOp, math::TruncOp, RoundOp, RoundEvenOp, complex::CreateOp,
              complex::ReOp, complex::ImOp, complex::NegOp, complex::ConjOp,
              complex::BitcastOp>(op);
}

bool reference::needsTrials(ArrayRef<ReferenceTensor> results,
                            const Survey &survey) {
  // Below this, bounds show a lost step of any ordinary product.
  constexpr double kSharp = 1.0 / 64;
  bool sumsDoubts = llvm::any_of(survey.inDoubt, [](Value value) {
    return llvm::any_of(value.getUsers(), sums);
  });
  return llvm::any_of(results, [&](const ReferenceTensor &result) {
    return 100 * result.countLoose(sumsDoubts ? kSharp : kUselessShare) >
           result.size();
  });
}

/// SplitMix64's output function.
static uint64_t scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

/// A number from -1 to 1 that depends on both keys.
static double draw(uint64_t stream, uint64_t key) {
  return static_cast<int64_t>(scramble(stream ^ scramble(key))) * 0x1p-63;
}

ReferenceTensor Trial::addNoise(Value value, const ReferenceTensor &tensor,
                                double epsilon, bool keepsExact) {
  const NumberFormat &format = tensor.getFormat();
  if (format.isInteger() || !survey.inDoubt.contains(value))
    return tensor;
  uint64_t stream = scramble(
      seed << 32 | ordinals.try_emplace(value, ordinals.size()).first->second);
  double bias = draw(stream, 0) / 2, smallest = format.getSmallestNormal();

  // Errors are independent, or the same for equal values, or all toward zero.
  // The three add up differently in a later sum, so the noise has each part.
  auto move = [&](double x, double radius) {
    double binade = std::bit_cast<double>(std::bit_cast<uint64_t>(x) &
                                          std::bit_cast<uint64_t>(HUGE_VAL));
    double unit = x == 0 ? 0 : epsilon * std::max(binade, smallest);
    double noise = draw(~stream, ++draws) +
                   draw(stream, std::bit_cast<uint64_t>(x)) +
                   (x < 0 ? -bias : bias);
    return roundTo(format, Real::exactly(x + noise * (radius + kUnits * unit)))
        .value;
  };
  std::vector<Element> elements(tensor.size());
  for (auto [index, element] : llvm::enumerate(elements)) {
    element = tensor[static_cast<int64_t>(index)];
    Disc x = asDisc(format, element);
    if (!x.isFinite() || (keepsExact && x.radius == 0))
      continue;
    if (format.isComplex())
      element.complex = {move(x.real, x.radius), move(x.imaginary, x.radius),
                         0};
    else
      element.real = Real::exactly(move(x.real, x.radius));
  }
  return {format, tensor.getShape(), std::move(elements)};
}

ReferenceTensor Trial::perturb(Value result, const ReferenceTensor &tensor) {
  Operation *op = result.getDefiningOp();
  if (!rounds(op))
    return tensor;
  // Where a kernel has the same operands, the op's own intervals hold.
  bool hasExactOperands = !survey.mayBeFused.contains(result);
  op->walk([&](Operation *user) {
    for (Value operand : user->getOperands())
      hasExactOperands &= !survey.inDoubt.contains(operand);
  });
  return addNoise(result, tensor, tensor.getFormat().getEpsilon(),
                  hasExactOperands);
}

ReferenceTensor Trial::perturbTf32(Value operand,
                                   const ReferenceTensor &tensor) {
  return addNoise(operand, tensor, 0x1p-10);
}

void Spread::include(const ReferenceTensor &trial) {
  auto subtract = [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) ? 0 : x - y;
  };
  const NumberFormat &format = result.getFormat();
  bool isComparable = trial.getShape() == result.getShape();
  for (int64_t index : llvm::seq(result.size())) {
    Disc x = asDisc(format, result[index]),
         y = asDisc(format,
                    isComparable ? trial[index] : Element::unknown(format));
    Disc gap{subtract(x.real, y.real), subtract(x.imaginary, y.imaginary),
             y.radius};
    distances[index] = gap.isFinite() ? std::max(distances[index],
                                                 gap.getModulus() + gap.radius)
                                      : HUGE_VAL;
  }
}

ReferenceTensor Spread::narrow() const {
  // By chance no trial may move an element that a kernel does, such as a zero
  // that a ReLU made. So none is held closer than the typical one.
  const NumberFormat &format = result.getFormat();
  std::vector<double> moved;
  llvm::copy_if(distances, std::back_inserter(moved),
                [](double x) { return x > 0 && x < HUGE_VAL; });
  double least = format.getWidth() > 1 && format.isInteger() ? 1 / kMargin : 0;
  if (!format.isInteger() && !moved.empty()) {
    auto median = moved.begin() + std::ssize(moved) / 2;
    std::nth_element(moved.begin(), median, moved.end());
    least = *median;
  }

  std::vector<Element> elements(result.size());
  for (auto [index, element] : llvm::enumerate(elements)) {
    element = result[static_cast<int64_t>(index)];
    double radius = kMargin * std::max(distances[index], least);
    if (radius == HUGE_VAL)
      continue;
    if (format.isComplex()) {
      element.complex.radius = std::min(element.complex.radius, radius);
    } else if (format.isInteger()) {
      auto &[value, low, high] = element.integer;
      low = static_cast<int64_t>(std::max<Number>(low, Number(value) - radius));
      high =
          static_cast<int64_t>(std::min<Number>(high, Number(value) + radius));
    } else {
      auto &[value, low, high] = element.real;
      element.real = std::isfinite(value)
                         ? Real{value, std::max(low, value - radius),
                                std::min(high, value + radius)}
                         : Real::exactly(value);
    }
  }
  return {format, result.getShape(), std::move(elements)};
}
