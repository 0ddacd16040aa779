//===- Segments.cpp - A region between its transforms ---------------------===//

#include "tc/Dialect/TC/IR/Segments.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::tc;

SmallVector<Operation *> tc::getSegmentEnds(Value value) {
  SetVector<Operation *> reached(value.user_begin(), value.user_end());
  SmallVector<Operation *> ends;
  for (size_t next = 0; next < reached.size(); ++next) {
    if (isa<DftOp, YieldOp>(reached[next]))
      ends.push_back(reached[next]);
    else
      reached.insert_range(reached[next]->getUsers());
  }
  return ends;
}

/// The first end of a segment from `op` on.
static Operation *findEnd(Operation *op) {
  while (!isa<DftOp, YieldOp>(op))
    op = op->getNextNode();
  return op;
}

Operation *tc::getFirstSegmentEnd(FusedOp op) {
  return findEnd(&op.getBody()->front());
}

SmallVector<int64_t> tc::getSegmentShape(Operation *end) {
  auto op = cast<FusedOp>(end->getParentOp());
  SmallVector<int64_t> shape(op.getOutputType().getShape());
  SmallVector<DftOp> transforms = op.getTransforms();
  for (DftOp transform : llvm::reverse(transforms))
    if (!transform->isBeforeInBlock(end))
      shape[transform.getDim()] = transform.getInputSize();
  return shape;
}

LogicalResult tc::verifySegments(FusedOp op) {
  SmallVector<DftOp> transforms = op.getTransforms();
  if (op.getScratch() &&
      ((transforms.empty() && !op.getNumProducts()) || !op.getInto()))
    return op.emitOpError("has no use for scratch memory");
  if (!transforms.empty() && !op.getFactors().empty())
    return op.emitOpError("cannot have both factors and transforms");

  // From the back, so that each shape is asked for only once it is sound.
  for (DftOp transform : llvm::reverse(transforms)) {
    // The op's own verifier runs after this one.
    if (failed(transform.verifyInvariants()))
      return failure();
    if (transform.getDim() >= op.getOutputType().getShape().size())
      return transform.emitOpError(
          "is along a dimension that the result lacks");
    // Only one value at a time can be in a block's memory.
    Operation *next = findEnd(transform->getNextNode());
    if (!llvm::equal(getSegmentEnds(transform), ArrayRef(next)))
      return transform.emitOpError("must be used by the next transform, or "
                                   "else by the result, and by nothing later");
    auto length = static_cast<int64_t>(transform.getLength());
    int64_t own = transform.hasRealInput() ? length / 2 + 1 : length;
    if (int64_t size = getSegmentShape(next)[transform.getDim()]; own != size)
      return transform.emitOpError("gives ")
             << own << " positions, but its user takes " << size;
  }
  return success();
}
