//===- ReferenceTensor.h - Expected values with bounds ----------*- C++ -*-===//
//
// What a result is compared with: an expected output, an untuned run or the CPU
// reference. Only the last has bounds that differ from the values.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNNER_REFERENCETENSOR_H
#define TC_RUNNER_REFERENCETENSOR_H

#include "tc/Runner/Tensor.h"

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

namespace reference {

/// How far from its value an element may be.
double getRadius(Interval<double> x);

/// An element of any format, as a value and a radius.
Disc asDisc(const NumberFormat &format, Element x);

/// The integer of `format` that has the low bits of `bits`.
int64_t wrapTo(const NumberFormat &format, uint64_t bits);

} // namespace reference
} // namespace mlir::tc

#endif // TC_RUNNER_REFERENCETENSOR_H
