//===- Matmul.cpp - Stacks of products, with alpha, beta and C ------------===//

#include "Interpreter.h"
#include "Strassen.h"
#include "Sums.h"

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

/// The format of the elements of `value`, or of their parts.
static NumberFormat getPartFormat(Value value) {
  auto complex = dyn_cast<ComplexType>(getElementTypeOrSelf(value));
  return complex ? *getNumberFormat(complex.getElementType())
                 : getFormat(value);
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
    std::vector<Sum> parts = computeSums(product, a, 0, b, 0);
    int64_t height = a.getRows(), width = b.getColumns();
    for (auto [index, sum] : llvm::enumerate(own)) {
      int64_t row = static_cast<int64_t>(index) / columns,
              column = static_cast<int64_t>(index) % columns;
      int sign = term.signs[row / height * 2 + column / width];
      if (sign == 0)
        continue;
      const Sum &part = parts[row % height * width + column % width];
      sum = {sum.value + sign * part.value, sum.peak + part.peak,
             sum.error + part.error, sum.inherited + part.inherited};
    }
  });
  // Where a sum of operands overflows, the result is simply wrong.
  for (auto [sum, other] : llvm::zip_equal(sums, own))
    if (std::isfinite(other.value))
      sum = {sum.value, other.peak, other.error,
             other.inherited + std::abs(other.value - sum.value), sum.step};
}

static Real finishFloat(const Product &product, Sum sum, Real c,
                        int64_t depth) {
  // The epilogue gets eight units, and each step may flush a tiny sum to zero.
  bool isDouble = product.a.getFormat().getBytes() == 8;
  double relative = 8 * (isDouble ? 0x1p-52 : 0x1p-23);
  bool isZero =
      sum.peak == 0 && sum.inherited == 0 && c.isExact() && c.value == 0;
  double flushed = isZero ? 0 : (depth + 8) * (isDouble ? 0x1p-1022 : 0x1p-126);
  Real alpha = product.alpha, beta = product.beta;
  double value = alpha.value * sum.value + beta.value * c.value;
  double mostAlpha = std::abs(alpha.value) + getRadius(alpha);
  double mostBeta = std::abs(beta.value) + getRadius(beta);
  double inherited = mostAlpha * sum.inherited + mostBeta * getRadius(c);
  if (!std::isfinite(value) && std::isfinite(sum.inherited + getRadius(c)))
    return Real::exactly(value);
  double bound = inherited * (1 + relative) + flushed * (1 + mostAlpha) +
                 mostAlpha * sum.error +
                 (mostAlpha * relative + getRadius(alpha)) * sum.peak +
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
                                                      const Product &product,
                                                      Frame &frame) {
  if (failed(checkSize(op, product.a.getShape())) ||
      failed(checkSize(op, product.b.getShape())))
    return failure();
  Operand a(product.a, product.transposeA, product.tf32);
  Operand b(product.b, product.transposeB, product.tf32);
  int64_t depth = a.getColumns();
  if (depth != b.getRows())
    return op->emitError("has K = ")
           << depth << " in A, but K = " << b.getRows() << " in B";
  if (frame.faulty && *frame.faulty == frame.getSite(op))
    a.loseStep(b);
  FailureOr<SmallVector<int64_t>> batches =
      broadcastShapes(op, a.shape.drop_back(2), b.shape.drop_back(2));
  if (failed(batches))
    return failure();
  SmallVector<int64_t> shape = *batches;
  shape.append({a.getRows(), b.getColumns()});
  if (failed(checkSize(op, shape)))
    return failure();

  NumberFormat format = getPartFormat(op->getResult(0));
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
  double errors = 0, steps = 0, radii = 0;
  std::vector<Element> elements;
  elements.reserve(ShapedType::getNumElements(shape));
  for (auto [left, right] : llvm::zip_equal(listMatrices(a), listMatrices(b))) {
    // Only the values of a faulty run are read.
    std::vector<Sum> sums = frame.faulty
                                ? computeValues(a, left, b, right)
                                : computeSums(product, a, left, b, right);
    if (product.strassen && !format.isInteger() && !frame.faulty)
      allowForStrassen(product, left, right, b.getColumns(), sums);
    for (Sum sum : sums) {
      int64_t index = elements.size();
      if (std::isfinite(sum.error + sum.step)) {
        errors += sum.error;
        steps += sum.step;
      }
      if (format.isInteger())
        elements.push_back(
            {.integer = finishInteger(product, format, sum, c[index].integer)});
      else
        elements.push_back({roundTo(
            format, finishFloat(product, sum, getFactor(c, index), depth))});
      radii += asDisc(format, elements.back()).radius;
    }
  }
  if (frame.survey) {
    frame.survey->noteSum(op, /*isProduct=*/true, errors, steps);
    bool isResult = frame.calls.size() == 1 &&
                    llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>);
    if (!isResult ||
        !(radii <= kSharpBlur * std::abs(product.alpha.value) * steps))
      frame.survey->products.insert(frame.getSite(op));
  }
  return ReferenceTensor(format, shape, std::move(elements));
}

/// The real part of each element times each of `turns`, which are powers of i.
/// They lie side by side along the dimension that is `fromEnd` from the end.
static ReferenceTensor stackParts(const ReferenceTensor &tensor,
                                  const NumberFormat &format, size_t fromEnd,
                                  ArrayRef<std::complex<double>> turns) {
  SmallVector<int64_t> shape(tensor.getShape());
  int64_t run = ShapedType::getNumElements(ArrayRef(shape).take_back(fromEnd));
  if (fromEnd > 0)
    shape[shape.size() - fromEnd] *= std::ssize(turns);
  std::vector<Element> elements;
  elements.reserve(ShapedType::getNumElements(shape));
  for (int64_t first = 0; first < tensor.size(); first += run)
    for (std::complex<double> turn : turns)
      for (int64_t index : llvm::seq(first, first + run)) {
        // A product with the turn's zero could make a NaN.
        Disc z = tensor[index].complex;
        double part = turn.imag() == 0 ? z.real : -turn.imag() * z.imaginary;
        elements.push_back({getInterval(part, z.radius)});
      }
  return {format, shape, std::move(elements)};
}

/// Each part of a complex product is a real one, of twice the K.
static FailureOr<ReferenceTensor>
evaluateComplexProduct(MatmulOp op, const Product &product, Frame &frame) {
  constexpr std::complex<double> kReal(1, 0), kImaginary(0, -1);
  NumberFormat format = getPartFormat(op.getA());
  if (failed(checkSize(op, product.a.getShape())) ||
      failed(checkSize(op, product.b.getShape())))
    return failure();
  Product real = product;
  real.a = stackParts(product.a, format, product.transposeA ? 2 : 1,
                      {kReal, kImaginary});
  auto evaluate = [&](std::complex<double> part) {
    real.b = stackParts(product.b, format, product.transposeB ? 1 : 2,
                        {part, part * std::complex<double>(0, 1)});
    if (product.c)
      real.c = stackParts(*product.c, getPartFormat(op.getC()), 0, part);
    return evaluateProduct(op, real, frame);
  };
  FailureOr<ReferenceTensor> re = evaluate(kReal);
  FailureOr<ReferenceTensor> im = failed(re) ? re : evaluate(kImaginary);
  if (failed(im))
    return failure();

  std::vector<Element> elements(re->size());
  for (int64_t index : llvm::seq(re->size())) {
    Real x = (*re)[index].real, y = (*im)[index].real;
    Disc z{x.value, y.value, std::hypot(getRadius(x), getRadius(y))};
    // No disc around an infinity holds the other part to its bounds.
    if (z.radius > 0 && !z.isFinite())
      z.radius = HUGE_VAL;
    elements[index].complex = z;
  }
  return ReferenceTensor(getFormat(op), re->getShape(), std::move(elements));
}

FailureOr<ReferenceTensor> reference::evaluateMatmul(MatmulOp op,
                                                     Frame &frame) {
  auto factor = [&](Value operand, const APFloat &attribute) {
    return operand ? getFactor(frame[operand], 0)
                   : Real::exactly(attribute.convertToDouble());
  };
  bool tf32 = op.getPrecision() == "tf32" &&
              !getFormat(op.getA()).isInteger() &&
              getFormat(op.getA()).getWidth() == 32;
  Product product{.a = frame.getOperand(op.getA(), tf32),
                  .b = frame.getOperand(op.getB(), tf32),
                  .c = op.getC() ? std::optional(frame[op.getC()])
                                 : std::nullopt,
                  .alpha = factor(op.getDynamicAlpha(), op.getAlpha()),
                  .beta = op.getC() ? factor(op.getDynamicBeta(), op.getBeta())
                                    : Real::exactly(0),
                  .transposeA = op.getTransposeA(),
                  .transposeB = op.getTransposeB(),
                  .tf32 = tf32,
                  .strassen = op.getAlgorithm() == "strassen"};
  const NumberFormat &format = product.a.getFormat();
  NumberFormat i32 = NumberFormat::integer(32);
  if (format.isInteger() &&
      (format.getWidth() > 16 || !i32.fits(product.alpha.value) ||
       !i32.fits(product.beta.value)))
    return refuse(op);
  return format.isComplex() ? evaluateComplexProduct(op, product, frame)
                            : evaluateProduct(op, product, frame);
}
