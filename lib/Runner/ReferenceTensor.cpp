//===- ReferenceTensor.cpp - Expected values with bounds ------------------===//

#include "tc/Runner/ReferenceTensor.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

Element Element::unknown(const NumberFormat &format) {
  if (format.isInteger())
    return {.integer = {0, format.getMin(), format.getMax()}};
  if (format.isComplex())
    return {.complex = {NAN, NAN, HUGE_VAL}};
  return {.real = {NAN, -HUGE_VAL, HUGE_VAL}};
}

ReferenceTensor::ReferenceTensor(const Tensor &tensor)
    : ReferenceTensor(tensor.getFormat(), tensor.getType().getShape(),
                      tensor.getBytes()) {}

ReferenceTensor::ReferenceTensor(NumberFormat format, ArrayRef<int64_t> shape,
                                 ArrayRef<char> bytes)
    : format(format), shape(shape), bytes(bytes) {}

ReferenceTensor::ReferenceTensor(NumberFormat format, ArrayRef<int64_t> shape,
                                 std::vector<Element> elements)
    : format(format), shape(shape),
      elements(std::make_shared<std::vector<Element>>(std::move(elements))) {}

Element ReferenceTensor::operator[](int64_t index) const {
  if (isSplat())
    index = 0;
  if (elements)
    return (*elements)[index];
  const char *element = bytes.data() + index * format.getBytes();
  uint64_t bits = format.readPart(element);
  if (format.isInteger())
    return {.integer = Interval<int64_t>::exactly(wrapTo(format, bits))};
  if (!format.isComplex())
    return {.real = Interval<double>::exactly(format.decode(bits))};
  uint64_t imaginary = format.readPart(element + format.getPartBytes());
  return {.complex = {format.decode(bits), format.decode(imaginary), 0}};
}

Disc reference::asDisc(const NumberFormat &format, Element x) {
  if (format.isComplex())
    return x.complex;
  if (!format.isInteger())
    return {x.real.value, 0, getRadius(x.real)};
  Number value = x.integer.value;
  return {double(value), 0,
          double(std::max(value - x.integer.low, x.integer.high - value))};
}

bool ReferenceTensor::isExact() const {
  return !elements || llvm::all_of(*elements, [&](Element x) {
    return asDisc(format, x).radius == 0;
  });
}

int64_t ReferenceTensor::countLoose(double share) const {
  if (!elements || size() == 0)
    return 0;
  // Only the elements that cannot be zero say what is typical, so a tensor of
  // which zeros are within bounds has no size to hide behind.
  Number squares = 0;
  for (Element element : *elements)
    if (Disc x = asDisc(format, element);
        x.isFinite() && 2 * x.radius < x.getModulus())
      squares += Number(x.getModulus()) * x.getModulus();
  double typical = std::sqrt(squares / elements->size());
  // A zero that may be a flushed subnormal is as sharp as it can be.
  constexpr double kFlushed = 0x1p-100;
  int64_t count = llvm::count_if(*elements, [&](Element element) {
    Disc x = asDisc(format, element);
    return x.isUnbounded() ||
           x.radius > share * std::max({typical, x.getModulus(), kFlushed});
  });
  return isSplat() ? count * size() : count;
}

double reference::getRadius(Interval<double> x) {
  if (x.isExact())
    return 0;
  return std::isfinite(x.value) ? std::max(x.value - x.low, x.high - x.value)
                                : HUGE_VAL;
}

int64_t reference::wrapTo(const NumberFormat &format, uint64_t bits) {
  unsigned width = format.getWidth();
  return width == 1 ? bits & 1 : llvm::SignExtend64(bits, width);
}
