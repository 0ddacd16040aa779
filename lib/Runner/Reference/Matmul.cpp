//===- Matmul.cpp - Sums of products, and their error bounds --------------===//

#include "Interpreter.h"
#include "Multiply.h"
#include "Strassen.h"

#include "tc/Dialect/TC/IR/TCOps.h"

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

/// An element as a factor. A product in it has been rounded by then.
static Real getFactor(const ReferenceTensor &tensor, int64_t index) {
  Element x = tensor[index];
  if (tensor.getFormat().isInteger())
    return {double(x.integer.value), double(x.integer.low),
            double(x.integer.high)};
  return x.real.isExact() ? x.real : roundTo(tensor.getFormat(), x.real);
}

namespace {
/// A or B, as a stack of matrices.
struct Operand {
  Operand(const ReferenceTensor &tensor, bool transposed, bool tf32)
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
      }
    }
  }

  MatrixView select(const std::vector<double> &elements, int64_t matrix) const {
    int64_t rows = shape.end()[-2], columns = shape.back();
    MatrixView view{elements.data() + matrix * rows * columns, rows, columns,
                    columns, 1};
    return transposed ? view.transposed() : view;
  }
  int64_t getRows() const { return shape.take_back(2)[transposed]; }
  int64_t getColumns() const { return shape.take_back(2)[!transposed]; }

  ArrayRef<int64_t> shape;
  bool transposed;
  std::vector<double> values;
  /// At least the absolute value of each element that the kernel sees.
  std::vector<double> magnitudes;
  /// Empty if all are exact.
  std::vector<double> radii;
};

/// One element of A·B.
struct Sum {
  double value;
  /// The sum of its terms' magnitudes.
  double magnitude;
  /// What the operands' own errors can add: Ea·|B| + |A|·Eb.
  double inherited;
};
} // namespace

static std::vector<Sum> multiply(const Operand &a, int64_t left,
                                 const Operand &b, int64_t right,
                                 bool needsMagnitudes) {
  std::vector<Sum> sums(a.getRows() * b.getColumns());
  auto add = [&](double Sum::*part, const std::vector<double> &x,
                 const std::vector<double> &y) {
    if (x.empty() || y.empty())
      return;
    std::vector<double> terms = multiply(a.select(x, left), b.select(y, right));
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i].*part += terms[i];
  };
  add(&Sum::value, a.values, b.values);
  if (needsMagnitudes)
    add(&Sum::magnitude, a.magnitudes, b.magnitudes);
  add(&Sum::inherited, a.radii, b.magnitudes);
  add(&Sum::inherited, a.magnitudes, b.radii);
  return sums;
}

/// Widens the bounds of `sums`, the product of matrix `left` of A and matrix
/// `right` of B, to those of Strassen's algorithm. The rounding of its operands
/// is known exactly, so only that of its sums needs an estimate.
static void allowForStrassen(const Product &product, int64_t left,
                             int64_t right, int64_t columns,
                             MutableArrayRef<Sum> sums) {
  std::vector<Sum> own(sums.size());
  forEachStrassenTerm(product, left, right, [&](const StrassenTerm &term) {
    Operand a(term.a, /*transposed=*/false, product.tf32);
    Operand b(term.b, /*transposed=*/false, product.tf32);
    std::vector<Sum> parts = multiply(a, 0, b, 0, /*needsMagnitudes=*/true);
    int64_t height = a.getRows(), width = b.getColumns();
    for (auto [index, sum] : llvm::enumerate(own)) {
      int64_t row = static_cast<int64_t>(index) / columns,
              column = static_cast<int64_t>(index) % columns;
      int sign = term.signs[row / height * 2 + column / width];
      if (sign == 0)
        continue;
      const Sum &part = parts[row % height * width + column % width];
      sum = {sum.value + sign * part.value, sum.magnitude + part.magnitude,
             sum.inherited + part.inherited};
    }
  });
  // Where a sum of operands overflows, the result is simply wrong.
  for (auto [sum, other] : llvm::zip_equal(sums, own))
    if (std::isfinite(other.value))
      sum = {sum.value, other.magnitude,
             other.inherited + std::abs(other.value - sum.value)};
}

/// A kernel's error in a sum of `depth` products and its epilogue, as a share
/// of the sum of their magnitudes. Each addition may lose a unit in the last
/// place.
static double getRelativeError(const Product &product, double depth) {
  switch (std::max(product.a.getFormat().getBytes(),
                   product.b.getFormat().getBytes())) {
  case 1:
    // Runs of 128 terms are summed with 13 bits of fraction, and then in f32.
    return (std::min(depth, 128.0) + 8) * 0x1p-13 + depth * 0x1p-23;
  case 8:
    return (depth + 8) * 0x1p-52;
  case 4:
    // Three products stand for each, and leave out less than 2^-18 of it.
    if (!product.tf32)
      return (3 * depth + 8) * 0x1p-23 + 0x1p-18;
    [[fallthrough]];
  default:
    return (depth + 8) * 0x1p-23;
  }
}

static Real finishFloat(const Product &product, Sum sum, Real c,
                        double relative, double flushed) {
  Real alpha = product.alpha, beta = product.beta;
  double value = alpha.value * sum.value + beta.value * c.value;
  double mostAlpha = std::abs(alpha.value) + getRadius(alpha);
  double mostBeta = std::abs(beta.value) + getRadius(beta);
  double inherited = mostAlpha * sum.inherited + mostBeta * getRadius(c);
  if (!std::isfinite(value) && std::isfinite(sum.inherited + getRadius(c)))
    return Real::exactly(value);
  double bound = inherited * (1 + relative) + flushed * (1 + mostAlpha) +
                 (mostAlpha * relative + getRadius(alpha)) * sum.magnitude +
                 (mostBeta * relative + getRadius(beta)) * std::abs(c.value);
  if (!std::isfinite(bound))
    return {value, -HUGE_VAL, HUGE_VAL};
  return {value, value - bound, value + bound};
}

static Integer finishInteger(const Product &product, const NumberFormat &format,
                             Sum sum, Integer c) {
  auto alpha = static_cast<int64_t>(product.alpha.value);
  auto beta = static_cast<int64_t>(product.beta.value);
  uint64_t wrapped = llvm::SignExtend64(static_cast<int64_t>(sum.value),
                                        product.accumulatorWidth);
  int64_t value = wrapTo(format, wrapped * alpha + uint64_t(c.value) * beta);
  Number bound = std::abs(alpha) * sum.inherited +
                 std::abs(beta) * (Number(c.high) - c.low);
  if (!format.fits(value - bound) || !format.fits(value + bound))
    return {value, format.getMin(), format.getMax()};
  return {value, static_cast<int64_t>(value - bound),
          static_cast<int64_t>(value + bound)};
}

FailureOr<ReferenceTensor> reference::evaluateProduct(Operation *op,
                                                      const Product &product) {
  if (failed(checkSize(op, product.a.getShape())) ||
      failed(checkSize(op, product.b.getShape())))
    return failure();
  Operand a(product.a, product.transposeA, product.tf32);
  Operand b(product.b, product.transposeB, product.tf32);
  int64_t depth = a.getColumns();
  if (depth != b.getRows())
    return op->emitError("has K = ")
           << depth << " in A, but K = " << b.getRows() << " in B";
  FailureOr<SmallVector<int64_t>> batches =
      broadcastShapes(op, a.shape.drop_back(2), b.shape.drop_back(2));
  if (failed(batches))
    return failure();
  SmallVector<int64_t> shape = *batches;
  shape.append({a.getRows(), b.getColumns()});
  if (failed(checkSize(op, shape)))
    return failure();

  NumberFormat format = getFormat(op->getResult(0));
  ReferenceTensor c(
      format, {},
      {format.isInteger() ? Element{.integer = {}} : Element{.real = {}}});
  if (product.c && !(product.beta.isExact() && product.beta.value == 0)) {
    ArrayRef<int64_t> own = product.c->getShape();
    FailureOr<SmallVector<int64_t>> joint = broadcastShapes(op, own, shape);
    if (failed(joint))
      return failure();
    if (*joint != shape)
      return op->emitError("cannot broadcast C from (")
             << own << ") to (" << shape << ")";
    c = gather(*product.c, shape, getBroadcastStrides(own, shape.size()));
  }

  auto listMatrices = [&](const Operand &operand) {
    std::vector<int64_t> matrices;
    forEachOffset(
        *batches,
        getBroadcastStrides(operand.shape.drop_back(2), batches->size()), 0,
        [&](int64_t matrix) { matrices.push_back(matrix); });
    return matrices;
  };
  double relative = getRelativeError(product, depth);
  // Each step may also flush a tiny result to zero.
  double flushed =
      (depth + 8) *
      (product.a.getFormat().getBytes() == 8 ? 0x1p-1022 : 0x1p-126);
  std::vector<Element> elements;
  elements.reserve(ShapedType::getNumElements(shape));
  for (auto [left, right] : llvm::zip_equal(listMatrices(a), listMatrices(b))) {
    std::vector<Sum> sums = ::multiply(a, left, b, right, !format.isInteger());
    if (product.strassen && !format.isInteger())
      allowForStrassen(product, left, right, b.getColumns(), sums);
    for (Sum sum : sums) {
      int64_t index = elements.size();
      if (format.isInteger())
        elements.push_back(
            {.integer = finishInteger(product, format, sum, c[index].integer)});
      else
        elements.push_back(
            {roundTo(format, finishFloat(product, sum, getFactor(c, index),
                                         relative, flushed))});
    }
  }
  return ReferenceTensor(format, shape, std::move(elements));
}

FailureOr<ReferenceTensor> reference::evaluateMatmul(MatmulOp op,
                                                     Frame &frame) {
  auto factor = [&](Value operand, const APFloat &attribute) {
    return operand ? getFactor(frame[operand], 0)
                   : Real::exactly(attribute.convertToDouble());
  };
  Product product{.a = frame[op.getA()],
                  .b = frame[op.getB()],
                  .c = op.getC() ? std::optional(frame[op.getC()])
                                 : std::nullopt,
                  .alpha = factor(op.getDynamicAlpha(), op.getAlpha()),
                  .beta = op.getC() ? factor(op.getDynamicBeta(), op.getBeta())
                                    : Real::exactly(0),
                  .transposeA = op.getTransposeA(),
                  .transposeB = op.getTransposeB(),
                  .tf32 = op.getPrecision() == "tf32" &&
                          op.getA().getType().getElementType().isF32(),
                  .strassen = op.getAlgorithm() == "strassen"};
  const NumberFormat &format = product.a.getFormat();
  NumberFormat i32 = NumberFormat::integer(32);
  if (format.isInteger() &&
      (format.getWidth() > 16 || !i32.fits(product.alpha.value) ||
       !i32.fits(product.beta.value)))
    return refuse(op);
  return evaluateProduct(op, product);
}
