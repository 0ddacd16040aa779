//===- Tensors.cpp - The values that the reference computes ---------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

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
    return {.integer = Integer::exactly(wrapTo(format, bits))};
  if (!format.isComplex())
    return {.real = Real::exactly(format.decode(bits))};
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

NumberFormat reference::getFormat(Value value) {
  return *getNumberFormat(getElementTypeOrSelf(value));
}

LogicalResult reference::checkSize(Operation *op, ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t size : shape) {
    if (size < 0)
      return op->emitError("has a size of ") << size;
    count *= size;
  }
  // Its operands need room too.
  if (llvm::Error error =
          checkHostMemory(std::min(count, 0x1p62), 3 * sizeof(Element)))
    return op->emitError("too large for --check: ")
           << toString(std::move(error));
  return success();
}

FailureOr<SmallVector<int64_t>>
reference::broadcastShapes(Operation *op, ArrayRef<int64_t> a,
                           ArrayRef<int64_t> b) {
  SmallVector<int64_t> shape;
  if (OpTrait::util::getBroadcastedShape(a, b, shape))
    return shape;
  return op->emitError("cannot broadcast the sizes (")
         << a << ") and (" << b << ")";
}

SmallVector<int64_t> reference::getBroadcastStrides(ArrayRef<int64_t> from,
                                                    size_t rank) {
  SmallVector<int64_t> strides(rank);
  int64_t pitch = 1;
  for (auto [size, stride] :
       llvm::zip(llvm::reverse(from), llvm::reverse(strides))) {
    stride = size == 1 ? 0 : pitch;
    pitch *= size;
  }
  return strides;
}

void reference::forEachOffset(ArrayRef<int64_t> shape,
                              ArrayRef<int64_t> strides, int64_t offset,
                              function_ref<void(int64_t)> visit) {
  if (shape.empty())
    return visit(offset);
  if (llvm::is_contained(shape, 0))
    return;
  for (int64_t i = 0, size = shape.front(), step = strides.front(); i < size;
       ++i) {
    if (shape.size() == 1)
      visit(offset + i * step);
    else
      forEachOffset(shape.drop_front(), strides.drop_front(), offset + i * step,
                    visit);
  }
}

ReferenceTensor reference::gather(const ReferenceTensor &source,
                                  ArrayRef<int64_t> shape,
                                  ArrayRef<int64_t> strides, int64_t offset) {
  int64_t size = ShapedType::getNumElements(shape);
  bool isWhole = offset == 0 && size == source.size() &&
                 ArrayRef(getBroadcastStrides(shape, shape.size())) == strides;
  if (isWhole || source.isSplat())
    return source.reshape(shape);
  std::vector<Element> elements;
  elements.reserve(size);
  forEachOffset(shape, strides, offset,
                [&](int64_t index) { elements.push_back(source[index]); });
  return {source.getFormat(), shape, std::move(elements)};
}

ReferenceTensor reference::getPositions(ArrayRef<int64_t> shape, size_t axis) {
  SmallVector<int64_t> strides(shape.size());
  strides[axis] = 1;
  std::vector<Element> elements;
  forEachOffset(shape, strides, 0, [&](int64_t index) {
    elements.push_back({.integer = Integer::exactly(index)});
  });
  return {NumberFormat::integer(64), shape, std::move(elements)};
}

Real reference::roundTo(const NumberFormat &format, Real exact) {
  double limit = format.getBytes() == 1 ? format.getLargest() : HUGE_VAL;
  auto round = [&](double x) {
    return format.round(std::clamp(x, -limit, limit));
  };
  if (exact.isExact())
    return Real::exactly(round(exact.value));
  if (exact.isUnbounded())
    return {round(exact.value), exact.low, exact.high};
  return {round(exact.value), round(exact.low), round(exact.high)};
}

Disc reference::roundDisc(const NumberFormat &format, Disc exact) {
  Disc rounded{format.round(exact.real), format.round(exact.imaginary), 0};
  if (exact.radius == 0)
    return rounded;
  // The value moves by half a unit in each part, and so may the kernel's.
  double most = std::abs(exact.getValue()) + exact.radius;
  rounded.radius = exact.radius + format.getEpsilon() *
                                      (most + 2 * format.getSmallestNormal());
  if (!exact.isFinite() ||
      std::max(std::abs(exact.real), std::abs(exact.imaginary)) + exact.radius >
          format.getLargest())
    rounded.radius = HUGE_VAL;
  return rounded;
}

double reference::getRadius(Real x) {
  if (x.isExact())
    return 0;
  return std::isfinite(x.value) ? std::max(x.value - x.low, x.high - x.value)
                                : HUGE_VAL;
}

Real reference::getInterval(double value, double radius) {
  if (radius == HUGE_VAL)
    return {value, -HUGE_VAL, HUGE_VAL};
  return {value, value - radius, value + radius};
}

int64_t reference::wrapTo(const NumberFormat &format, uint64_t bits) {
  unsigned width = format.getWidth();
  return width == 1 ? bits & 1 : llvm::SignExtend64(bits, width);
}
