//===- Tensors.cpp - The values that the reference computes ---------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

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

ReferenceTensor reference::getPositions(ArrayRef<int64_t> shape, size_t axis,
                                        int64_t first) {
  SmallVector<int64_t> strides(shape.size());
  strides[axis] = 1;
  std::vector<Element> elements;
  forEachOffset(shape, strides, first, [&](int64_t index) {
    elements.push_back({.integer = Integer::exactly(index)});
  });
  return {NumberFormat::integer(64), shape, std::move(elements)};
}

Element reference::loosen(const NumberFormat &format, Element element) {
  Element loose = Element::unknown(format);
  if (format.isInteger())
    loose.integer.value = element.integer.value;
  else if (format.isComplex())
    loose.complex = Disc::around(element.complex.getValue(), HUGE_VAL);
  else
    loose.real.value = element.real.value;
  return loose;
}

ReferenceTensor reference::loosen(const ReferenceTensor &tensor) {
  std::vector<Element> elements(tensor.size());
  for (int64_t index : llvm::seq(tensor.size()))
    elements[index] = loosen(tensor.getFormat(), tensor[index]);
  return {tensor.getFormat(), tensor.getShape(), std::move(elements)};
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

Real reference::getInterval(double value, double radius) {
  if (radius == HUGE_VAL)
    return {value, -HUGE_VAL, HUGE_VAL};
  return {value, value - radius, value + radius};
}
