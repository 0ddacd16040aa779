//===- Fft.cpp - tc.fft, and its error bound ------------------------------===//
//
// Each transform of the batch is gathered, with the real axis last, and done as
// a complex one, in more precision than any kernel has for its format. All its
// elements share one bound, which docs/numerics.md derives.
//
//===----------------------------------------------------------------------===//

#include "Dft.h"
#include "Interpreter.h"

#include "tc/Dialect/TC/IR/TCOps.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
/// A tensor, seen as a batch of transforms.
struct Batch {
  Batch(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
    SmallVector<int64_t> pitches = getBroadcastStrides(shape, shape.size());
    SmallVector<int64_t> others(shape);
    for (int64_t axis : axes) {
      sizes.push_back(std::exchange(others[axis], 1));
      strides.push_back(pitches[axis]);
    }
    forEachOffset(others, pitches, 0,
                  [&](int64_t start) { starts.push_back(start); });
  }

  /// Visits the elements of one transform, each with its place in a row-major
  /// array whose last size is `length`.
  void forEach(size_t transform, int64_t length,
               function_ref<void(int64_t index, int64_t place)> visit) const {
    int64_t row = 0;
    forEachOffset(ArrayRef(sizes).drop_back(), ArrayRef(strides).drop_back(),
                  starts[transform], [&](int64_t start) {
                    for (int64_t i = 0, size = sizes.back(),
                                 step = strides.back();
                         i < size; ++i)
                      visit(start + i * step, row * length + i);
                    ++row;
                  });
  }

  SmallVector<int64_t> sizes, strides;
  std::vector<int64_t> starts;
};

/// Sums over the input of one transform.
struct Sums {
  Number radii = 0, squaredRadii = 0, squaredValues = 0;
};

/// The range of `FloatT` holds the square of any element.
template <typename FloatT>
class Evaluator {
  using Complex = std::complex<FloatT>;

public:
  Evaluator(FftOp op, const Frame &frame);
  FailureOr<ReferenceTensor> evaluate();

private:
  Sums read(const Batch &batch, size_t transform);
  void transform();
  double getBound(const Sums &sums) const;

  FftOp op;
  const ReferenceTensor &input;
  NumberFormat format;
  SmallVector<int64_t> axes, lengths, shape;
  /// The product of the lengths.
  int64_t points;
  FloatT scale, scaleRadius;
  /// The relative L2 error that kernels keep to.
  double accuracy;
  std::vector<Dft<FloatT>> dfts;
  std::vector<Complex> data;
};
} // namespace

static bool hasLargePrime(int64_t length) {
  for (int64_t prime : {2, 3, 5, 7, 11, 13})
    while (length % prime == 0)
      length /= prime;
  return length > 1;
}

static double getAccuracy(const NumberFormat &format,
                          ArrayRef<int64_t> lengths) {
  if (format.getWidth() == 64)
    return llvm::any_of(lengths, hasLargePrime) ? 3e-15 : 1e-15;
  if (format.getWidth() == 32)
    return llvm::any_of(lengths, hasLargePrime) ? 1e-6 : 6e-7;
  return format.getEpsilon() == 0x1p-10 ? 1e-3 : 1e-2;
}

template <typename FloatT>
Evaluator<FloatT>::Evaluator(FftOp op, const Frame &frame)
    : op(op), input(frame[op.getInput()]), format(getFormat(op)),
      axes(op.getTransformAxes()), shape(input.getShape()) {
  for (int64_t axis : axes) {
    shape[axis] = op.getType().getDimSize(axis);
    lengths.push_back(format.isComplex() ? input.getShape()[axis]
                                         : shape[axis]);
  }
  points = ShapedType::getNumElements(lengths);
  accuracy = std::max(getAccuracy(input.getFormat(), lengths),
                      getAccuracy(format, lengths));

  Real factor = op.getDynamicScale()
                    ? frame[op.getDynamicScale()][0].real
                    : Real::exactly(op.getScale().convertToDouble());
  FloatT divisor = 1;
  if (op.getNorm() == "ortho")
    divisor = std::sqrt(FloatT(points));
  else if ((op.getNorm() == "forward") != op.getInverse())
    divisor = FloatT(points);
  scale = factor.value / divisor;
  scaleRadius = getRadius(factor) / divisor;
}

template <typename FloatT>
Sums Evaluator<FloatT>::read(const Batch &batch, size_t transform) {
  Sums sums;
  // Most of a half spectrum stands for two elements.
  FloatT weight = format.isComplex() ? 1 : 2;
  llvm::fill(data, Complex());
  batch.forEach(transform, lengths.back(), [&](int64_t index, int64_t place) {
    Element element = input[index];
    Disc x = input.getFormat().isComplex()
                 ? element.complex
                 : Disc::around(element.real.value, getRadius(element.real));
    data[place] = x.getValue();
    sums.radii += weight * x.radius;
    sums.squaredRadii += weight * x.radius * x.radius;
    sums.squaredValues += weight * std::norm(data[place]);
  });
  return sums;
}

template <typename FloatT>
void Evaluator<FloatT>::transform() {
  // The inverse is the conjugate of the conjugate's transform.
  auto conjugate = [&] {
    if (op.getInverse())
      for (Complex &x : data)
        x = std::conj(x);
  };
  conjugate();
  int64_t stride = points;
  for (auto [dft, length] : llvm::zip_equal(dfts, lengths)) {
    // Each row is completed only now, so that, as in NumPy, what is not
    // symmetric ends up in the imaginary parts, which a real result drops.
    if (&dft == &dfts.back() && !format.isComplex())
      for (int64_t row = 0; row < points; row += length)
        for (int64_t k = length / 2 + 1; k < length; ++k)
          data[row + k] = std::conj(data[row + length - k]);
    stride /= length;
    dft.transform(data, stride);
  }
  conjugate();
}

template <typename FloatT>
double Evaluator<FloatT>::getBound(const Sums &sums) const {
  if (!std::isfinite(sums.squaredValues + sums.radii + scale + scaleRadius))
    return HUGE_VAL;
  if (sums.squaredValues + sums.radii == 0)
    return 0;
  FloatT peak = 0;
  for (Complex x : data)
    peak = std::max(peak, std::norm(x));
  peak = std::sqrt(peak);

  // The input's own errors are noise, or follow the values, or at worst add up.
  Number inherited = sums.radii;
  if (sums.squaredValues > 0)
    inherited =
        std::min(inherited,
                 std::sqrt(sums.squaredRadii) *
                     std::max<Number>(4, peak / std::sqrt(sums.squaredValues)));
  Number mostScale = std::abs(scale) + scaleRadius;
  // Tiny values lose their last bits, or are flushed, before and between
  // passes.
  double tiny = std::max(format.getSmallestNormal() * format.getEpsilon(),
                         format.getWidth() == 64 ? 0x1p-1022 : 0x1p-126);
  return static_cast<double>(
      mostScale * (4 * accuracy * (peak + inherited) + inherited) +
      scaleRadius * peak + 4 * tiny * (1 + mostScale * std::sqrt(points)));
}

template <typename FloatT>
FailureOr<ReferenceTensor> Evaluator<FloatT>::evaluate() {
  if (failed(checkSize(op, shape)))
    return failure();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  if (elements.empty())
    return ReferenceTensor(format, shape, std::move(elements));
  for (int64_t length : lengths)
    dfts.emplace_back(length);
  data.resize(points);

  Batch from(input.getShape(), axes), to(shape, axes);
  for (size_t which = 0; which < from.starts.size(); ++which) {
    Sums sums = read(from, which);
    transform();
    double bound = getBound(sums);
    to.forEach(which, lengths.back(), [&](int64_t index, int64_t place) {
      std::complex<double> x(data[place] * scale);
      if (!std::isfinite(sums.squaredValues))
        elements[index] = Element::unknown(format);
      else if (format.isComplex())
        elements[index].complex = roundDisc(format, Disc::around(x, bound));
      else
        elements[index].real = roundTo(format, getInterval(x.real(), bound));
    });
  }
  return ReferenceTensor(format, shape, std::move(elements));
}

FailureOr<ReferenceTensor> reference::evaluateFft(FftOp op, Frame &frame) {
  if (getFormat(op).getWidth() == 64)
    return Evaluator<Number>(op, frame).evaluate();
  return Evaluator<double>(op, frame).evaluate();
}
