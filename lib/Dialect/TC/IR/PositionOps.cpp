//===- PositionOps.cpp - Indices, look-ups and reductions -----------------===//

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

using namespace mlir;
using namespace mlir::tc;

ReduceOp FusedOp::getFirstReduction() {
  auto reductions = getOps<ReduceOp>();
  return reductions.empty() ? nullptr : *reductions.begin();
}

bool FusedOp::dropsRow() {
  // The parent is verified first, so the attribute may be missing.
  ReduceOp first = getFirstReduction();
  return first && first.getDimAttr() &&
         first.getDimAttr().getInt() == getOutputType().getRank();
}

bool FusedOp::usesPositions() {
  return llvm::any_of(*getBody(),
                      llvm::IsaPred<AssertOp, IndexOp, LookupOp, ReduceOp>);
}

static LogicalResult verifyParent(Operation *op, uint64_t dim = 0) {
  auto parent = cast<FusedOp>(op->getParentOp());
  if (parent.getWindow() || !parent.getTransforms().empty())
    return op->emitOpError(
        "cannot share a kernel with a window or a Fourier transform");
  if (!isa<AssertOp, LookupOp>(op) &&
      dim >= parent.getOutputType().getShape().size() + parent.dropsRow())
    return op->emitOpError("is along a dimension that its parent lacks");
  return success();
}

LogicalResult IndexOp::verify() { return verifyParent(*this, getDim()); }

LogicalResult AssertOp::verify() { return verifyParent(*this); }

LogicalResult LookupOp::verify() {
  auto table = cast<ShapedType>(getTable().getType());
  if (table.getRank() < 2 || table.getRank() != std::ssize(getIndices()))
    return emitOpError("needs a table of two or more dimensions, and an index "
                       "for each");
  if (getStorageType(getType()) != getStorageType(table.getElementType()))
    return emitOpError("cannot read ") << getType() << " from " << table;
  return verifyParent(*this);
}

LogicalResult ReduceOp::verify() {
  FusedOp parent = getParentOp();
  if (!parent.getFactors().empty() ||
      getDimAttr() != parent.getFirstReduction().getDimAttr())
    return emitOpError("cannot share a kernel with a product, or with a "
                       "reduction along another dimension");
  if (failed(tile::verifyCombiner(*this, getCombiner(), getType())))
    return failure();
  return verifyParent(*this, getDim());
}
