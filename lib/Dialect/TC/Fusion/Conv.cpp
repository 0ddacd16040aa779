//===- Conv.cpp - What follows a convolution ------------------------------===//

#include "tc/Dialect/TC/Fusion/Conv.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isConvolution(Value value) {
  while (isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto op = value.getDefiningOp<FusedOp>();
  return op && op.getWindow() && op.getNumProducts();
}

bool tc::followsConvolution(FusedOp op) {
  if (!op || !op->hasOneUse() || !op.getFactors().empty() ||
      !llvm::all_of(op.getIndexingMaps(), [](AffineMap map) {
        return map.isMinorIdentityWithBroadcasting();
      }))
    return false;
  return llvm::any_of(op.getIns(), [](Value input) {
    return (isConvolution(input) && input.hasOneUse()) ||
           followsConvolution(input.getDefiningOp<FusedOp>());
  });
}
