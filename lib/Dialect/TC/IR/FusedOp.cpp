//===- FusedOp.cpp - What one kernel computes -----------------------------===//

#include "tc/Dialect/TC/IR/Segments.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

ShapedType FusedOp::getOutputType() {
  return cast<ShapedType>(getInto() ? Type(getInto().getType())
                                    : getResult().getType());
}

SmallVector<DftOp> FusedOp::getTransforms() {
  return llvm::to_vector(getOps<DftOp>());
}

void FusedOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (!getOps<AssertOp>().empty())
    effects.emplace_back(MemoryEffects::Write::get());
  if (!getInto())
    return;
  for (OpOperand &operand :
       (*this)->getOpOperands().take_front(getMaps().size()))
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
  for (OpOperand &operand :
       (*this)->getOpOperands().take_back(getScratch() ? 2 : 1))
    effects.emplace_back(MemoryEffects::Write::get(), &operand);
}

LogicalResult FusedOp::reifyResultShapes(OpBuilder &b,
                                         ReifiedRankedShapedTypeDims &shapes) {
  if (getResult())
    shapes.push_back(getMixedValues(getOutputType().getShape(), getSizes(), b));
  return success();
}

/// The shapes to which operand `index` of `op` is broadcast.
static SmallVector<SmallVector<int64_t>> getUsedShapes(FusedOp op,
                                                       unsigned index) {
  if (op.getTransforms().empty())
    return {llvm::to_vector(op.getOutputType().getShape())};
  return llvm::map_to_vector(getSegmentEnds(op.getBody()->getArgument(index)),
                             getSegmentShape);
}

static LogicalResult verifyOperand(FusedOp op, unsigned index, ShapedType type,
                                   AffineMap map) {
  ShapedType output = op.getOutputType();
  bool isFactor = index < op.getFactors().size();
  unsigned rank = output.getRank(), dims = rank + (isFactor || op.dropsRow());
  if (isa<TensorType>(type) != isa<TensorType>(output))
    return op.emitOpError("cannot mix tensors and memrefs");
  if (map.getNumDims() != dims || map.getNumResults() != type.getRank() ||
      !isProjection(map) || (isFactor && !map.isFunctionOfDim(rank)))
    return op.emitOpError("needs a map from ")
           << dims << " dimensions onto those of " << type;
  for (ArrayRef<int64_t> shape : getUsedShapes(op, index))
    for (auto [size, expr] : llvm::zip(type.getShape(), map.getResults()))
      if (auto dim = dyn_cast<AffineDimExpr>(expr);
          dim && dim.getPosition() < rank && size != 1 &&
          failed(verifyCompatibleDims({size, shape[dim.getPosition()]})))
        return op.emitOpError("cannot broadcast ")
               << type << " to " << output.clone(shape);
  return success();
}

bool tc::isProjection(AffineMap map) {
  return map.dropZeroResults().isProjectedPermutation();
}

Type tc::getStorageType(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return IntegerType::get(
        element.getContext(),
        2 * complex.getElementType().getIntOrFloatBitWidth());
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : element;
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

LogicalResult FusedOp::verify() {
  if (!getInto() == !getResult())
    return emitOpError("needs either a result or a memref to write into");
  if (getFactors().size() == 1 ||
      getMaps().size() != getFactors().size() + getIns().size())
    return emitOpError("needs no factors or at least two, and a map for each "
                       "factor and input");
  if (getSizes().size() !=
      (getResult() ? getOutputType().getNumDynamicDims() : 0))
    return emitOpError(
        "needs one size for each dynamic dimension of its result");

  auto holds = [](Value scalar, Type array) {
    return getStorageType(scalar.getType()) ==
           getStorageType(getElementTypeOrSelf(array));
  };
  Block *body = getBody();
  if (body->getNumArguments() != getNumProducts() + getIns().size() ||
      !llvm::all_of_zip(body->getArguments().drop_front(getNumProducts()),
                        getIns().getTypes(), holds) ||
      !isa<YieldOp>(body->back()) || body->back().getNumOperands() != 1 ||
      !holds(getYielded(), getOutputType()))
    return emitOpError("needs a region from its sums and its inputs' elements "
                       "to its result's");
  for (Operation &op : body->without_terminator())
    if (!isScalarComputation(&op) &&
        !isa<AssertOp, DftOp, IndexOp, LookupOp, ReduceOp>(op))
      return op.emitOpError(
          "cannot be compiled: it is not elementwise arithmetic");
  if (failed(verifySegments(*this)) ||
      (getNumProducts() &&
       failed(verifyProductSchedule(*this, getScheduleAttr()))))
    return failure();
  for (auto [index, operand, map] :
       llvm::enumerate(getMappedOperands(), getIndexingMaps()))
    if (index >= getNumWindowed() &&
        failed(verifyOperand(*this, index, cast<ShapedType>(operand.getType()),
                             map)))
      return failure();
  return verifyWindow();
}

bool tc::isScalarComputation(Operation *op) {
  auto isNumber = [](Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    return complex ? isa<FloatType>(complex.getElementType())
                   : type.isSignlessIntOrFloat();
  };
  return (op->hasTrait<OpTrait::Elementwise>() ||
          op->hasTrait<OpTrait::ConstantLike>() ||
          isa_and_present<complex::ComplexDialect>(op->getDialect())) &&
         llvm::all_of(op->getResultTypes(), isNumber);
}
