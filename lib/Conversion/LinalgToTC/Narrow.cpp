//===- Narrow.cpp - Operands from before they were widened ----------------===//

#include "Narrow.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

/// Whether `op` gives a scalar a wider type, and never changes its value.
static bool isExtension(Operation *op) {
  if (!isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(op))
    return isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(op);
  return op->getOperand(0).getType().getIntOrFloatBitWidth() <=
         cast<FloatType>(op->getResult(0).getType()).getFPMantissaWidth();
}

/// The operand whose elements `op` only moves or extends, or null.
static Value getSource(Operation *op) {
  if (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op))
    return op->getOperand(0);
  auto group = dyn_cast_if_present<GroupOp>(op);
  if (!group || !isElementwise(group) || group.getIns().size() != 1)
    return {};
  Value element = group.getYielded().front();
  if (isExtension(element.getDefiningOp()))
    element = element.getDefiningOp()->getOperand(0);
  return element == group.getBody()->getArgument(0) ? group.getIns().front()
                                                    : Value();
}

/// The ops that lead to `tensor` from the input of an extension, the last
/// first; or none.
static SmallVector<Operation *> getPath(Value tensor) {
  SmallVector<Operation *> path;
  while (Value source = getSource(tensor.getDefiningOp())) {
    path.push_back(tensor.getDefiningOp());
    if (getElementTypeOrSelf(source) != getElementTypeOrSelf(tensor))
      return path;
    tensor = source;
  }
  return {};
}

NarrowType tc::getNarrowType(Value tensor) {
  SmallVector<Operation *> path = getPath(tensor);
  if (path.empty())
    return {getElementTypeOrSelf(tensor)};
  return {getElementTypeOrSelf(getSource(path.back())),
          isa<arith::ExtUIOp, arith::UIToFPOp>(
              cast<GroupOp>(path.back()).getYielded().front().getDefiningOp())};
}

Value tc::narrow(ImplicitLocOpBuilder &b, Value tensor) {
  SmallVector<Operation *> path = getPath(tensor);
  if (path.empty())
    return tensor;
  Value value = getSource(path.back());
  Type element = getElementTypeOrSelf(value);
  for (Operation *op : llvm::reverse(path)) {
    auto type =
        cast<RankedTensorType>(op->getResult(0).getType()).clone(element);
    if (auto group = dyn_cast<GroupOp>(op)) {
      Mapped input = getInput(group, 0);
      input.value = value;
      if (input.map.isIdentity() && type == value.getType() &&
          type.hasStaticShape())
        continue;
      value = createGroup(b, type, group.getMixedSizes(), input,
                          [](ValueRange elements) { return elements[0]; })
                  .getResult(0);
    } else {
      Operation *copy = b.clone(*op);
      copy->setOperand(0, value);
      value = copy->getResult(0);
      value.setType(type);
    }
  }
  return value;
}
