//===- TCOps.cpp - Operations of the tc dialect ---------------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

#define GET_OP_CLASSES
#include "tc/Dialect/TC/IR/TCOps.cpp.inc"

/// The size of the last dimension of `matrix`, or of the one before it.
static int64_t getMatrixSize(TypedValue<RankedTensorType> matrix, bool last) {
  return matrix.getType().getShape().take_back(2)[last];
}

int64_t MatmulOp::getM() { return getMatrixSize(getA(), getTransposeA()); }
int64_t MatmulOp::getN() { return getMatrixSize(getB(), !getTransposeB()); }
int64_t MatmulOp::getK() { return getMatrixSize(getA(), !getTransposeA()); }

LogicalResult tc::verifyNoUnknownAttributes(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().strref().contains('.'))
      return op->emitOpError("has no attribute '")
             << attribute.getName().strref() << "'";
  return success();
}

LogicalResult tc::verifyChoice(Operation *op, StringRef name, StringRef value,
                               ArrayRef<StringRef> choices) {
  if (llvm::is_contained(choices, value))
    return success();
  return op->emitOpError() << "'" << name << "' is \"" << value
                           << "\", but must be one of " << choices;
}

static LogicalResult verifyShapes(MatmulOp op) {
  RankedTensorType a = op.getA().getType(), b = op.getB().getType();
  if (a.getRank() < 2 || b.getRank() < 2)
    return op.emitOpError("needs operands of rank 2 or more, but has ranks ")
           << a.getRank() << " and " << b.getRank();

  int64_t depthOfB = getMatrixSize(op.getB(), op.getTransposeB());
  if (failed(verifyCompatibleDims({op.getK(), depthOfB})))
    return op.emitOpError("has K = ")
           << op.getK() << " in A, but K = " << depthOfB << " in B";

  SmallVector<int64_t> shape;
  if (!OpTrait::util::getBroadcastedShape(a.getShape().drop_back(2),
                                          b.getShape().drop_back(2), shape))
    return op.emitOpError("cannot broadcast the batches of ")
           << a << " and " << b;
  shape.append({op.getM(), op.getN()});
  RankedTensorType result = op.getType();
  if (failed(verifyCompatibleShape(shape, result.getShape())))
    return op.emitOpError("computes a ")
           << result.clone(shape) << ", but its result is a " << result;

  if (!op.getC())
    return success();
  if (!OpTrait::util::getBroadcastedShape(op.getC().getType().getShape(),
                                          result.getShape(), shape) ||
      failed(verifyCompatibleShape(shape, result.getShape())))
    return op.emitOpError("cannot broadcast C, a ")
           << op.getC().getType() << ", to " << result;
  return success();
}

LogicalResult tc::verifyProductTypes(Operation *op, Value addend,
                                     std::array<StringRef, 3> names) {
  Type a = getElementTypeOrSelf(op->getOperand(0)),
       b = getElementTypeOrSelf(op->getOperand(1));
  Type result = getElementTypeOrSelf(op->getResult(0));
  if (a != b && !(a.isFloat(8) && b.isFloat(8)))
    return op->emitOpError("needs one element type for ")
           << names[0] << " and " << names[1] << ", but has " << a << " and "
           << b;
  auto areAll = [&](auto isOfKind) { return isOfKind(a) && isOfKind(result); };
  auto isComplex = [](Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    return complex && isa<FloatType>(complex.getElementType());
  };
  if (!areAll(llvm::IsaPred<FloatType>) &&
      !areAll(llvm::IsaPred<IntegerType>) &&
      !(isa<MatmulOp>(op) && areAll(isComplex)))
    return op->emitOpError("cannot make a result of ")
           << result << " from " << a;
  if (Type c = addend ? getElementTypeOrSelf(addend) : a; c != a && c != result)
    return op->emitOpError("needs a ")
           << names[2] << " of " << a << " or " << result << ", but has " << c;
  return success();
}

LogicalResult tc::verifyProductSchedule(Operation *op, ScheduleAttr schedule) {
  if (schedule && (!schedule.getPasses().empty() ||
                   !schedule.getRadices().empty() || schedule.getStrip()))
    return op->emitOpError(
        "has no 'passes', 'radices' or 'strip' in its schedule");
  if (schedule && schedule.getTensorCores())
    return op->emitOpError("has no 'tensor_cores' in its schedule");
  if (schedule && schedule.getTile().size() == 2)
    return op->emitOpError(
        "needs M, N and K in the 'tile' of its schedule, but has 2 values");
  return success();
}

LogicalResult MatmulOp::verify() {
  if ((getDynamicAlpha() && !getAlpha().isExactlyValue(1)) ||
      (getDynamicBeta() && !getBeta().isExactlyValue(1)))
    return emitOpError("has a factor both as an operand and as an attribute");
  if (getSchedule() && getSchedule()->getHalo())
    return emitOpError("has no 'halo' in its schedule");
  if (getAlgorithm() == "strassen" &&
      isa<ComplexType>(getType().getElementType()))
    return emitOpError("takes the algorithm \"strassen\" only for real "
                       "operands");
  return success(succeeded(verifyNoUnknownAttributes(*this)) &&
                 succeeded(verifyChoice(*this, "algorithm", getAlgorithm(),
                                        {"auto", "strassen"})) &&
                 succeeded(verifyChoice(*this, "precision", getPrecision(),
                                        {"f32", "tf32"})) &&
                 succeeded(verifyShapes(*this)) &&
                 succeeded(verifyProductSchedule(*this, getScheduleAttr())) &&
                 succeeded(verifyProductTypes(*this, getC(), {"A", "B", "C"})));
}

int64_t CumsumOp::getDim() {
  auto axis = static_cast<int64_t>(getAxis());
  return axis < 0 ? axis + getType().getRank() : axis;
}

LogicalResult CumsumOp::verify() {
  if (getDim() < 0 || getDim() >= getType().getRank())
    return emitOpError("has axis ")
           << static_cast<int64_t>(getAxis()) << ", but the rank is "
           << getType().getRank();
  return verifyNoUnknownAttributes(*this);
}

LogicalResult TableOp::verify() {
  ShapedType stored = getValue().getShapedType();
  auto type = cast<ShapedType>(getType());
  auto memref = dyn_cast<MemRefType>(type);
  if (!isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(getValue()) ||
      stored != RankedTensorType::get(type.getShape(),
                                      getStorageType(type.getElementType())) ||
      (memref && !memref.getLayout().isIdentity()))
    return emitOpError("needs dense values in the form that its result has in "
                       "memory, but has ")
           << stored << " for " << type;
  return success();
}
