//===- FftOps.cpp - Verifiers of the Fourier transforms -------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;

static constexpr size_t kMaxAxes = 3;

SmallVector<int64_t> FftOp::getTransformAxes() {
  return llvm::map_to_vector(getAxes(), [&](int64_t axis) {
    return axis < 0 ? axis + getType().getRank() : axis;
  });
}

bool FftOp::hasRealInput() {
  return !isa<ComplexType>(getInput().getType().getElementType());
}

bool FftOp::hasRealResult() {
  return !isa<ComplexType>(getType().getElementType());
}

int64_t FftOp::getLength(int64_t axis) {
  return (hasRealResult() ? getType() : getInput().getType()).getDimSize(axis);
}

double FftOp::getNormFactor() {
  double points = 1;
  for (int64_t axis : getTransformAxes())
    points *= static_cast<double>(getLength(axis));
  if (getNorm() == "ortho")
    return 1 / std::sqrt(points);
  return getInverse() == (getNorm() == "backward") ? 1 / points : 1;
}

static LogicalResult verifyElementTypes(FftOp op) {
  Type input = getPartType(op.getInput().getType().getElementType()),
       result = getPartType(op.getType().getElementType());
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(input))
    return op.emitOpError(
               "takes f16, bf16, f32 or f64, real or complex, but has ")
           << op.getInput().getType().getElementType();
  if (result != input && (!result.isF32() || input.isF64()))
    return op.emitOpError("cannot make a result of ")
           << result << " from " << input
           << "; it keeps the input's precision, or widens 16 bits to f32";
  if (Value scale = op.getDynamicScale();
      scale && scale.getType().isF64() && !input.isF64())
    return op.emitOpError("takes a scale of f64 only for data of f64");
  if (op.hasRealInput() && (op.hasRealResult() || op.getInverse()))
    return op.emitOpError(
        "takes real input only in a forward transform, with a complex result");
  if (op.hasRealResult() && !op.getInverse())
    return op.emitOpError("gives a real result only with 'inverse'");
  return success();
}

static LogicalResult verifyAxes(FftOp op) {
  int64_t rank = op.getInput().getType().getRank();
  if (op.getType().getRank() != rank)
    return op.emitOpError("keeps the rank of ")
           << op.getInput().getType() << ", but its result is a "
           << op.getType();
  if (op.getAxes().empty() || op.getAxes().size() > kMaxAxes)
    return op.emitOpError("takes 1 to ")
           << kMaxAxes << " axes, but has " << op.getAxes().size();
  for (int64_t axis : op.getAxes())
    if (axis < -rank || axis >= rank)
      return op.emitOpError("has axis ")
             << axis << ", but the rank is " << rank;
  SmallVector<int64_t> axes = op.getTransformAxes();
  for (int64_t axis : axes) {
    if (llvm::count(axes, axis) > 1)
      return op.emitOpError("has axis ") << axis << " twice";
    if (op.getInput().getType().isDynamicDim(axis) ||
        op.getType().isDynamicDim(axis))
      return op.emitOpError("needs a static length along axis ") << axis;
    if (int64_t length = op.getLength(axis);
        length < 1 || length > kMaxFftLength)
      return op.emitOpError("has a length of ")
             << length << " along axis " << axis
             << ", but a length is from 1 to the limit of " << kMaxFftLength
             << " (2^24)";
  }
  return success();
}

static LogicalResult verifyShapes(FftOp op) {
  RankedTensorType full = op.getInput().getType(), other = op.getType();
  if (op.hasRealResult())
    std::swap(full, other);
  SmallVector<int64_t> shape(full.getShape());
  if (int64_t axis = op.getTransformAxes().back();
      op.hasRealInput() || op.hasRealResult())
    shape[axis] = shape[axis] / 2 + 1;
  if (succeeded(verifyCompatibleShape(shape, other.getShape())))
    return success();
  if (op.hasRealResult())
    return op.emitOpError("needs a ")
           << other.clone(shape) << " for its result, but its input is a "
           << other;
  return op.emitOpError("computes a ")
         << other.clone(shape) << ", but its result is a " << other;
}

LogicalResult FftOp::verify() {
  if (getDynamicScale() && !getScale().isExactlyValue(1))
    return emitOpError("has a scale both as an operand and as an attribute");
  if (ScheduleAttr schedule = getScheduleAttr()) {
    if (!schedule.getTile().empty() || schedule.getBand())
      return emitOpError("has no 'tile' or 'band' in its schedule");
    for (auto [name, isGiven] :
         {std::pair("halo", schedule.getHalo() != nullptr),
          {"swap", schedule.getSwap() != nullptr},
          {"pingpong", schedule.getPingpong() != nullptr},
          {"split", schedule.getSplit().has_value()},
          {"tail", schedule.getTail().has_value()},
          {"evict", !schedule.getEvict().empty()}})
      if (isGiven)
        return emitOpError("has no '") << name << "' in its schedule";
  }
  return success(succeeded(verifyNoUnknownAttributes(*this)) &&
                 succeeded(verifyChoice(*this, "norm", getNorm(),
                                        {"backward", "ortho", "forward"})) &&
                 succeeded(verifyElementTypes(*this)) &&
                 succeeded(verifyAxes(*this)) &&
                 succeeded(verifyShapes(*this)));
}

LogicalResult ChirpSpectrumOp::verify() {
  if (getType().getShape() != getFactors() ||
      !getType().getLayout().isIdentity())
    return emitOpError("gives a dense memref with the shape of its factors");
  if (getLength() > kMaxFftLength ||
      getType().getNumElements() < 2 * static_cast<int64_t>(getLength()) - 1)
    return emitOpError("needs a length of at most ")
           << kMaxFftLength << ", and twice as many points less one";
  return success();
}
