//===- PlacementOps.cpp - Stores at a device's offset ---------------------===//

#include "tc/Dialect/TC/IR/TCPlacementOps.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::tc;

#define GET_OP_CLASSES
#include "tc/Dialect/TC/IR/TCPlacementOps.cpp.inc"

LogicalResult PlaceOp::verify() {
  if (!llvm::all_of((*this)->getUsers(), llvm::IsaPred<YieldOp>))
    return emitOpError("must give a result of its group, and nothing else");
  if (getPositions() &&
      getPositions().getType().getRank() != std::ssize(getOffsets()))
    return emitOpError("needs a dimension of its positions for each of its ")
           << getOffsets().size() << " offsets";
  return success();
}
