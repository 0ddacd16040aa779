//===- Reference.h - What a program should compute --------------*- C++ -*-===//
//
// An interpreter of source programs on the CPU. It knows the ops' definitions
// and nothing of how they are lowered.
//
// Each op's exact result is rounded to its type, as the op defines. Around that
// value goes the interval in which a correct kernel's value must lie, given the
// intervals of the operands. Where those grow too wide, as in a whole model,
// runs with perturbed roundings narrow them. docs/checking.md derives both.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNNER_REFERENCE_H
#define TC_RUNNER_REFERENCE_H

#include "tc/Runner/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <cmath>

namespace mlir::tc {

template <typename T>
struct Interval {
  T value, low, high;

  static Interval exactly(T value) { return {value, value, value}; }
  /// True of a NaN too.
  bool isExact() const { return !(low < high); }
  /// A float that may be anything, NaN included.
  bool isUnbounded() const { return low == -HUGE_VAL && high == HUGE_VAL; }
};

/// A complex value, and how far from it a correct kernel's may lie. Unlike a
/// pair of intervals, it does not grow when a product turns it.
struct Disc {
  double real, imaginary, radius;

  static Disc around(std::complex<double> value, double radius = 0) {
    return {value.real(), value.imag(), radius};
  }
  std::complex<double> getValue() const { return {real, imaginary}; }
  double getModulus() const {
    return imaginary == 0 ? std::abs(real) : std::abs(getValue());
  }
  bool isFinite() const {
    return std::isfinite(real) && std::isfinite(imaginary) &&
           std::isfinite(radius);
  }
  /// It may be anything, NaN included.
  bool isUnbounded() const { return radius == HUGE_VAL; }
};

/// The element type of its tensor says which member holds.
union Element {
  Interval<double> real;
  /// Signed, except that an i1 is 0 or 1.
  Interval<int64_t> integer;
  Disc complex;

  /// An element of which nothing is known.
  static Element unknown(const NumberFormat &format);
};

/// A bound says nothing of an element if it is above this share of its size,
/// and of a typical element's.
constexpr double kUselessShare = 0.5;

/// A tensor or a scalar. It never changes, and copies share their elements.
class ReferenceTensor {
public:
  /// Refers to `tensor`, and reads it only where it is asked to.
  explicit ReferenceTensor(const Tensor &tensor);
  /// Likewise for `bytes`, which are laid out as a Tensor's, or are one element
  /// that stands for all.
  ReferenceTensor(NumberFormat format, ArrayRef<int64_t> shape,
                  ArrayRef<char> bytes);
  /// `elements` is in row-major order, or is one element that stands for all.
  ReferenceTensor(NumberFormat format, ArrayRef<int64_t> shape,
                  std::vector<Element> elements);

  const NumberFormat &getFormat() const { return format; }
  ArrayRef<int64_t> getShape() const { return shape; }
  int64_t size() const { return ShapedType::getNumElements(shape); }
  bool isSplat() const {
    return elements ? elements->size() == 1 : bytes.size() == format.getBytes();
  }
  /// Whether every element has only one right value.
  bool isExact() const;
  /// How many elements are too uncertain to be judged: they may be off by more
  /// than `share` of their own size, and of a typical element's.
  int64_t countLoose(double share) const;

  /// A splat takes any index.
  Element operator[](int64_t index) const;

  ReferenceTensor reshape(ArrayRef<int64_t> newShape) const {
    ReferenceTensor result = *this;
    result.shape.assign(newShape);
    return result;
  }

private:
  NumberFormat format;
  SmallVector<int64_t> shape;
  ArrayRef<char> bytes;
  std::shared_ptr<const std::vector<Element>> elements;
};

using ReferenceTensors = SmallVector<ReferenceTensor, 1>;

/// How far a tensor is from a reference, over the elements that have bounds.
struct Distance {
  /// The sum of the errors, and the largest as a share of its bound.
  double total = 0, share = 0;
};
Distance getDistance(const ReferenceTensor &given,
                     const ReferenceTensor &expected);

/// A step along K that `product` might lose within the bounds. That would move
/// result number `result` by a total of `distance`.
struct FaintStep {
  Operation *product;
  size_t result;
  double distance;
};

struct Reference {
  ReferenceTensors results;
  /// Whether perturbed runs have narrowed the bounds.
  bool isEstimated = false;
  /// The largest allowance for the rounding of a sum, as a share of what
  /// `kStepTerms` of its terms add to it.
  double blur = 0;
  /// A product for which that is above 1, so that it could lose a step unseen.
  Operation *blurredProduct = nullptr;
  SmallVector<FaintStep, 0> faintSteps = {};
  /// Whether some product can lose a step and change no result at all.
  bool hasIdleProduct = false;
};

/// The terms in one step along K of a 16-bit MMA instruction.
constexpr int kStepTerms = 16;
/// Above this blur, a lost step may move too few elements out of their bounds.
constexpr double kSharpBlur = 1.0 / 8;
/// How many perturbed runs an estimate takes.
constexpr int kTrials = 16;

/// The results of `function`, which may refer to `arguments` and to the
/// function's constants. An op without a reference gets a diagnostic.
FailureOr<Reference> computeReference(func::FuncOp function,
                                      ArrayRef<Tensor> arguments,
                                      bool mayEstimate = true);

/// The useful operations in the products and transforms of one call of
/// `function`, or 0 if some have dynamic sizes.
double countFlops(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_RUNNER_REFERENCE_H
