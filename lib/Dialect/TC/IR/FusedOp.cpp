//===- FusedOp.cpp - What one kernel computes -----------------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

ShapedType FusedOp::getOutputType() {
  return cast<ShapedType>(getInto() ? Type(getInto().getType())
                                    : getResult().getType());
}

void FusedOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (!getInto())
    return;
  for (OpOperand &operand :
       (*this)->getOpOperands().take_front(getMaps().size()))
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
  effects.emplace_back(MemoryEffects::Write::get(),
                       &(*this)->getOpOperands().back());
}

LogicalResult FusedOp::reifyResultShapes(OpBuilder &b,
                                         ReifiedRankedShapedTypeDims &shapes) {
  if (getResult())
    shapes.push_back(getMixedValues(getOutputType().getShape(), getSizes(), b));
  return success();
}

static LogicalResult verifyOperand(FusedOp op, unsigned index, ShapedType type,
                                   AffineMap map) {
  ShapedType output = op.getOutputType();
  bool isFactor = index < op.getFactors().size();
  unsigned rank = output.getRank();
  if (isa<TensorType>(type) != isa<TensorType>(output))
    return op.emitOpError("cannot mix tensors and memrefs");
  if (map.getNumDims() != rank + isFactor ||
      map.getNumResults() != type.getRank() || !isProjection(map) ||
      (isFactor && !map.isFunctionOfDim(rank)))
    return op.emitOpError("needs a map from ")
           << rank + isFactor << " dimensions onto those of " << type;
  for (auto [size, expr] : llvm::zip(type.getShape(), map.getResults()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && dim.getPosition() < rank && size != 1)
      if (failed(verifyCompatibleDims(
              {size, output.getDimSize(dim.getPosition())})))
        return op.emitOpError("cannot broadcast ") << type << " to " << output;
  return success();
}

bool tc::isProjection(AffineMap map) {
  return map.dropZeroResults().isProjectedPermutation();
}

Type tc::getStorageType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : element;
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
  for (auto [index, operand, map] :
       llvm::enumerate(getMappedOperands(), getIndexingMaps()))
    if (failed(verifyOperand(*this, index, cast<ShapedType>(operand.getType()),
                             map)))
      return failure();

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
    if (!isScalarComputation(&op))
      return op.emitOpError(
          "cannot be compiled: it is not elementwise arithmetic");
  return success();
}

bool tc::isScalarComputation(Operation *op) {
  return (op->hasTrait<OpTrait::Elementwise>() ||
          op->hasTrait<OpTrait::ConstantLike>()) &&
         llvm::all_of(op->getResultTypes(),
                      [](Type type) { return type.isSignlessIntOrFloat(); });
}
