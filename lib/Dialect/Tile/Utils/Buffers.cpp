//===- Buffers.cpp - Who uses shared memory, and when ---------------------===//

#include "tc/Dialect/Tile/Utils/Buffers.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

Operation *tile::getAllocation(Value value) {
  // A loop only ever carries slots of one ring, so its first value tells.
  Operation *owner = value.getDefiningOp();
  if (auto loop = dyn_cast_if_present<scf::ForOp>(owner))
    return getAllocation(loop.getTiedLoopInit(cast<OpResult>(value))->get());
  if (isa_and_present<TransposeOp, WaitOp>(owner))
    return getAllocation(owner->getOperand(0));
  if (owner)
    return owner;
  Operation *parent = value.getParentBlock()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return getAllocation(
        loop.getTiedLoopInit(cast<BlockArgument>(value))->get());
  return cast<ProduceOp>(parent).getRingOp();
}

SmallVector<Operation *> tile::getAccesses(Value buffer) {
  SmallVector<Operation *> accesses;
  for (OpOperand &use : buffer.getUses()) {
    Operation *user = use.getOwner();
    if (auto transpose = dyn_cast<TransposeOp>(user))
      accesses.append(getAccesses(transpose));
    else if (auto loop = dyn_cast<scf::ForOp>(user))
      accesses.append(getAccesses(loop.getTiedLoopRegionIterArg(&use)));
    else if (!isa<scf::YieldOp>(user))
      accesses.push_back(user);
  }
  return accesses;
}

bool tile::keepsBuffers(Operation *from, Operation *to) {
  return from->getBlock() == to->getBlock() && from->isBeforeInBlock(to) &&
         std::all_of(std::next(from->getIterator()), to->getIterator(),
                     [](Operation &op) {
                       return isa<ReadOp, GatherOp, LoadOp, MmaOp>(op) ||
                              isMemoryEffectFree(&op);
                     });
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

/// Numbers the ops in order, and gives each allocation the span from its first
/// access to its last. An access in a nested region stands for the whole op
/// that holds it, since a loop may come back for the contents.
static SmallVector<Allocation> findAllocations(KernelOp kernel) {
  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  int64_t time = 0;
  kernel.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = time++;
    spans[op].second = time++;
  });

  llvm::MapVector<Operation *, Allocation> allocations;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto alloc = dyn_cast<AllocOp>(op))
      allocations[op] = {op, alloc.getType().getBytes(), time, 0};
    // Another role, or another block, may use a TMA ring at any time.
    if (auto ring = dyn_cast<RingOp>(op))
      allocations[op] = {op, ring.getBytes(), ring.hasMbarriers() ? 0 : time,
                         ring.hasMbarriers() ? time : 0};
    for (Value operand : op->getOperands()) {
      if (!isa<BufferType, RingType>(operand.getType()) || isa<TransposeOp>(op))
        continue;
      Allocation &allocation = allocations[getAllocation(operand)];
      auto [first, last] =
          spans[allocation.op->getBlock()->findAncestorOpInBlock(*op)];
      allocation.first = std::min(allocation.first, first);
      allocation.last = std::max(allocation.last, last);
    }
  });
  return llvm::to_vector(llvm::make_second_range(allocations));
}

SmallVector<Allocation> tile::planSharedMemory(KernelOp kernel) {
  // Largest first, each in the lowest gap between those that it lives with.
  SmallVector<Allocation> plan = findAllocations(kernel);
  llvm::sort(plan, [](const Allocation &a, const Allocation &b) {
    return std::tie(b.bytes, a.first, a.last) <
           std::tie(a.bytes, b.first, b.last);
  });
  for (auto [index, next] : llvm::enumerate(plan)) {
    auto placed = llvm::to_vector(ArrayRef(plan).take_front(index));
    llvm::sort(placed, [](const Allocation &a, const Allocation &b) {
      return a.offset < b.offset;
    });
    for (const Allocation &other : placed)
      if (other.first <= next.last && next.first <= other.last &&
          other.offset < next.offset + next.bytes)
        next.offset = std::max<int64_t>(
            next.offset,
            llvm::alignTo(other.offset + other.bytes, kBufferAlignment));
  }
  return plan;
}

int64_t tile::getFootprint(ArrayRef<Allocation> plan) {
  int64_t bytes = 0;
  for (const Allocation &allocation : plan)
    bytes = std::max(bytes, allocation.offset + allocation.bytes);
  return bytes;
}
