//===- Sums.cpp - How far a kernel's sum of products may be off -----------===//

#include "Sums.h"

#include <bit>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

/// Tensor cores take the ten leading bits of the fraction. A tie may go either
/// way, so `bias` says what is added before the rest is cut off.
static double roundToTf32(double value, uint32_t bias) {
  if (!std::isfinite(value))
    return value;
  auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + bias) & ~0x1fffu);
}

static Real roundToTf32(Real x) {
  constexpr uint32_t away = 0x1000, inward = 0xfff;
  return {roundToTf32(x.value, away),
          roundToTf32(x.low, x.low < 0 ? away : inward),
          roundToTf32(x.high, x.high > 0 ? away : inward)};
}

Real reference::getFactor(const ReferenceTensor &tensor, int64_t index) {
  Element x = tensor[index];
  if (tensor.getFormat().isInteger())
    return {double(x.integer.value), double(x.integer.low),
            double(x.integer.high)};
  return x.real.isExact() ? x.real : roundTo(tensor.getFormat(), x.real);
}

double reference::getStep(double sum, double norm, double count) {
  double share = kStepTerms / std::max<double>(count, kStepTerms);
  return std::max(share * std::abs(sum), std::sqrt(share) * norm);
}

/// The value of the lowest bit that is set in `x`, which is finite and not 0.
static double getLowestBit(double x) {
  auto bits = std::bit_cast<uint64_t>(std::abs(x));
  bool isPowerOfTwo = bits << 12 == 0;
  return std::abs(x) -
         (isPowerOfTwo ? 0 : std::bit_cast<double>(bits & (bits - 1)));
}

Operand::Operand(const ReferenceTensor &tensor, bool transposed, bool tf32)
    : shape(tensor.getShape()), transposed(transposed), values(tensor.size()),
      magnitudes(values.size()) {
  // Tensor cores align a subnormal as if it were the smallest normal number.
  const NumberFormat &format = tensor.getFormat();
  double floor = format.isInteger() ? 0 : format.getSmallestNormal();
  for (size_t i = 0; i < values.size(); ++i) {
    Real x = tf32 ? roundToTf32(getFactor(tensor, i)) : getFactor(tensor, i);
    double radius = getRadius(x), magnitude = std::abs(x.value) + radius;
    values[i] = x.value;
    magnitudes[i] = magnitude == 0 ? 0 : std::max(magnitude, floor);
    if (radius != 0) {
      radii.resize(values.size());
      radii[i] = radius;
    } else if (x.value != 0 && std::isfinite(x.value)) {
      largest = std::max(largest, magnitudes[i]);
      quantum = std::min(quantum, getLowestBit(x.value));
    }
  }
}

MatrixView Operand::select(const std::vector<double> &elements, int64_t matrix,
                           double (*map)(double)) const {
  int64_t rows = shape.end()[-2], columns = shape.back();
  MatrixView view{elements.data() + matrix * rows * columns,
                  rows,
                  columns,
                  columns,
                  1,
                  map};
  return transposed ? view.transposed() : view;
}

void Operand::loseStep(const Operand &right) {
  int64_t depth = getColumns(), pitch = transposed ? getRows() : 1;
  auto sumSquares = [&](ArrayRef<double> elements, int64_t stride) {
    std::vector<Number> squares(depth);
    for (auto [index, x] : llvm::enumerate(elements))
      if (std::isfinite(x))
        squares[index / stride % depth] += Number(x) * x;
    return squares;
  };
  std::vector<Number> own = sumSquares(values, pitch),
                      other =
                          sumSquares(right.values,
                                     right.transposed ? 1 : right.getColumns());

  // The size and the first term of each step. The last may overlap another.
  std::vector<std::pair<Number, int64_t>> steps;
  for (int64_t next = 0; next < depth; next += kStepTerms) {
    int64_t end = std::min(next + kStepTerms, depth),
            first = std::max<int64_t>(end - kStepTerms, 0);
    Number size = 0;
    for (int64_t k : llvm::seq(first, end))
      size += own[k] * other[k];
    if (size > 0)
      steps.emplace_back(size, first);
  }
  if (steps.empty())
    return;
  llvm::sort(steps);
  int64_t first = steps[(steps.size() - 1) / 2].second;
  for (auto [index, value] : llvm::enumerate(values))
    if (int64_t k = static_cast<int64_t>(index) / pitch % depth;
        first <= k && k < first + kStepTerms)
      value = 0;
}

namespace {
/// How a kernel adds the products of two operands.
enum class Accumulation { Integer, Fp8, Half, Tf32, SplitF32, Double };
} // namespace

/// Fp8 products are summed with 13 bits of fraction in runs of this many, and
/// the runs in f32.
static constexpr double kFp8Run = 128;

static Accumulation getAccumulation(const Product &product) {
  const NumberFormat &a = product.a.getFormat(), &b = product.b.getFormat();
  if (a.isInteger())
    return Accumulation::Integer;
  switch (std::max(a.getBytes(), b.getBytes())) {
  case 1:
    return Accumulation::Fp8;
  case 2:
    // No instruction multiplies f16 by bf16, so a kernel widens both.
    return a.getBytes() == b.getBytes() && a.getEpsilon() != b.getEpsilon()
               ? Accumulation::SplitF32
               : Accumulation::Half;
  case 4:
    return product.tf32 ? Accumulation::Tf32 : Accumulation::SplitF32;
  default:
    return Accumulation::Double;
  }
}

/// The size up to which partial sums lose no bit, or 0 if the products do.
static double getExactRange(Accumulation kind, const Operand &a,
                            const Operand &b) {
  double spanA = a.largest / a.quantum, spanB = b.largest / b.quantum;
  bool losesBits =
      !a.radii.empty() || !b.radii.empty() ||
      (kind == Accumulation::SplitF32 && std::max(spanA, spanB) > 0x1p11) ||
      (kind == Accumulation::Fp8 && kFp8Run * spanA * spanB > 0x1p13);
  return losesBits ? 0 : 0x1p24 * a.quantum * b.quantum;
}

/// The error in a sum of `depth` terms with the L2 norm `norm`. No partial sum
/// is above `peak`, and in none do the terms of one sign outnumber the others
/// by more than `excess`.
static double getError(Accumulation kind, double depth, double peak,
                       double norm, double excess) {
  // Each term is cut toward zero, by up to a unit of the accumulator. Cuts of
  // opposite signs cancel, but for their noise.
  double termCuts = excess + 4 * std::sqrt(depth);
  // The sum of each block of terms is cut too, always in the direction of the
  // accumulator. That is half a unit for 8 terms, or for 4 of tf32, at most.
  double sumCuts = depth / (kind == Accumulation::Tf32 ? 8 : 16);
  if (kind == Accumulation::SplitF32)
    // Three products stand for each, and leave out less than 2^-18 of it.
    return (std::min(3 * termCuts + sumCuts, 3 * depth) * 0x1p-23 + 0x1p-18) *
           peak;
  if (kind != Accumulation::Fp8)
    return std::min(termCuts + sumCuts, depth) * 0x1p-23 * peak;

  // A run has its share of the excess, and of the peak or else of the norm.
  double run = std::min(depth, kFp8Run), share = run / depth;
  return (std::min(excess * share + 4 * std::sqrt(run) + 8, run + 8) * peak +
          excess * std::sqrt(share) * norm) *
             0x1p-13 +
         sumCuts * 0x1p-23 * peak;
}

std::vector<Sum> reference::computeValues(const Operand &a, int64_t left,
                                          const Operand &b, int64_t right) {
  std::vector<Sum> sums;
  sums.reserve(a.getRows() * b.getColumns());
  for (auto [total, peak] :
       multiply(a.select(a.values, left), b.select(b.values, right)))
    sums.push_back({total, peak});
  return sums;
}

std::vector<Sum> reference::computeSums(const Product &product,
                                        const Operand &a, int64_t left,
                                        const Operand &b, int64_t right) {
  using Elements = std::vector<double>;
  auto multiplyParts = [&](const Elements &x, const Elements &y,
                           double (*map)(double) = nullptr) {
    return multiply(a.select(x, left, map), b.select(y, right, map));
  };
  std::vector<Sum> sums = computeValues(a, left, b, right);
  auto inherit = [&](const Elements &x, const Elements &y) {
    if (!x.empty() && !y.empty())
      for (auto [sum, part] : llvm::zip_equal(sums, multiplyParts(x, y)))
        sum.inherited += part.total;
  };
  inherit(a.radii, b.magnitudes);
  inherit(a.magnitudes, b.radii);

  Accumulation kind = getAccumulation(product);
  auto depth = static_cast<double>(a.getColumns());
  if (kind == Accumulation::Integer || depth == 0)
    return sums;
  if (kind == Accumulation::Double) {
    // Here the worst case is sharp enough, and squares might overflow. Half of
    // it is for the reference's own sum.
    for (auto [sum, sizes] :
         llvm::zip_equal(sums, multiplyParts(a.magnitudes, b.magnitudes))) {
      sum.peak = sizes.total;
      sum.error = depth * 0x1p-52 * sum.peak;
    }
    return sums;
  }

  auto square = [](double x) { return x * x; };
  auto sign = [](double x) -> double { return (x > 0) - (x < 0); };
  double exactRange = getExactRange(kind, a, b);
  for (auto [sum, squares, signs] :
       llvm::zip_equal(sums, multiplyParts(a.magnitudes, b.magnitudes, square),
                       multiplyParts(a.values, b.values, sign))) {
    // In another order, a partial sum of random terms is about their norm. In
    // another nest of loops, like terms may come together. None is above the
    // sum of the terms' sizes.
    double norm = std::sqrt(squares.total);
    sum.peak = std::max(sum.peak + sum.inherited, norm);
    if (product.isReordered)
      sum.peak = std::min(4 * sum.peak, std::sqrt(depth) * norm);
    sum.step = getStep(sum.value, norm, depth);
    if (!(kOrderMargin * sum.peak < exactRange))
      sum.error = getError(kind, depth, sum.peak, norm, signs.peak);
  }
  return sums;
}
