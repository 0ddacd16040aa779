//===- Buffers.cpp - Creating and checking buffers ------------------------===//

#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tile;

Coord tile::chooseChunk(LayoutAttr layout, int64_t bytes, int64_t consumers) {
  // A chunk's rows fill a cache line. It is large enough to repay its barriers,
  // and small enough that two for each consumer fit beside a ring.
  constexpr int64_t kRowBytes = 128, kChunkBytes = 16384;

  // The columns and then the rows are the most up to the target that the layout
  // can be cut to, or failing that the fewest.
  Coord chunk = layout.getShape();
  auto shrink = [&](int dim, int64_t unit, int64_t target) {
    for (Coord next = chunk; chunk[dim] > target && next[dim] > 0;
         next[dim] -= unit)
      if (layout.slice(next))
        chunk = next;
  };
  shrink(1, tc::kVectorBytes / bytes, kRowBytes / bytes);
  shrink(0, kSwizzleRows, kChunkBytes / consumers / (chunk[1] * bytes));
  return chunk;
}

Value tile::readWhole(ImplicitLocOpBuilder &b, Value buffer) {
  Type type = buffer.getType();
  return ReadOp::create(
      b, RankedTensorType::get(getTileShape(type), getTileElementType(type)),
      buffer, Coord{0, 0});
}

void tile::setBufferType(Value buffer, BufferType type) {
  buffer.setType(type);
  for (Operation *user : buffer.getUsers())
    if (auto transpose = dyn_cast<TransposeOp>(user))
      setBufferType(transpose, type.transpose());
}

LogicalResult tile::requireLayouts(KernelOp kernel) {
  auto lacksLayout = [](Type type) {
    auto buffer = dyn_cast<BufferType>(type);
    return buffer ? !buffer.getLayout()
                  : isa<TensorType>(type) && !getLayout(type);
  };
  return failure(kernel
                     .walk([&](Operation *op) -> WalkResult {
                       if (llvm::none_of(op->getOperandTypes(), lacksLayout) &&
                           llvm::none_of(op->getResultTypes(), lacksLayout))
                         return success();
                       return op->emitOpError(
                           "has no layout yet; run tile-assign-layouts first");
                     })
                     .wasInterrupted());
}

LogicalResult tile::requireOffsets(KernelOp kernel) {
  return failure(kernel
                     .walk([&](Operation *op) -> WalkResult {
                       if (!isa<AllocOp, RingOp>(op) || op->hasAttr("offset"))
                         return success();
                       return op->emitOpError(
                           "has no offset yet; run tile-allocate-shared first");
                     })
                     .wasInterrupted());
}
