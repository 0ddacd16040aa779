//===- SharedMemory.cpp - Liveness and placement of buffers ---------------===//

#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Analysis/BufferUses.h"

using namespace mlir;
using namespace mlir::tile;

Allocation Allocation::ofRing(int64_t depth, int64_t slotBytes,
                              bool hasMbarriers, int64_t first, int64_t last) {
  int64_t mbarrierBytes = hasMbarriers ? RingType::getMbarrierBytes(depth) : 0;
  return {depth * slotBytes + mbarrierBytes, first, last, mbarrierBytes};
}

/// If `op` is a TMA store, the next one in its block. The first may go on until
/// then, so the two should not share a buffer's bytes.
static Operation *getNextTmaStore(Operation *op) {
  auto isTmaStore = [](Operation &other) {
    auto copy = dyn_cast<CopyOutOp>(other);
    return copy && copy.getEngine() == Engine::Tma;
  };
  if (!isTmaStore(*op))
    return nullptr;
  auto next = std::find_if(std::next(op->getIterator()), op->getBlock()->end(),
                           isTmaStore);
  return next == op->getBlock()->end() ? nullptr : &*next;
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
      allocations[op] = {alloc.getType().getBytes(), time, 0};
    // TMA may fill a ring from the start until its last slot is read. Another
    // block's copies, or another consumer's reads, may come later still.
    if (auto ring = dyn_cast<RingOp>(op))
      allocations[op] = Allocation::ofRing(
          ring.getType().getDepth(), ring.getType().getSlotBytes(),
          ring.hasMbarriers(), ring.hasMbarriers() ? 0 : time,
          ring.getMulticast() || kernel.getNumConsumers() > 1 ? time : 0);

    for (Value operand : op->getOperands()) {
      if (!isa<BufferType, RingType>(operand.getType()) ||
          isa<TransposeOp, JoinOp>(op))
        continue;
      Operation *owner = getAllocation(operand);
      Allocation &allocation = allocations[owner];
      if (allocation.mbarrierBytes && isa<ProduceOp, CopyInOp>(op))
        continue;
      Operation *holder = allocation.mbarrierBytes
                              ? getOutermost(op)
                              : owner->getBlock()->findAncestorOpInBlock(*op);
      // Partitions run at the same time. The first keeps its own order, and an
      // access in any other may come at any time.
      if (Region *role = getRole(op); role && role->getRegionNumber() != 0)
        holder = role->getParentOp();
      auto [first, last] = spans[holder];
      allocation.first = std::min(allocation.first, first);
      allocation.last = std::max(allocation.last, last);
      if (Operation *next = getNextTmaStore(op))
        allocation.last = std::max(allocation.last, spans[next].second);
    }
  });
  for (auto &[op, allocation] : allocations)
    allocation.op = op;
  return llvm::to_vector(llvm::make_second_range(allocations));
}

void tile::placeAllocations(MutableArrayRef<Allocation> plan,
                            int64_t consumers) {
  // TMA rings first and then the largest, each in the lowest gap between the
  // bytes that it cannot share.
  llvm::sort(plan, [](const Allocation &a, const Allocation &b) {
    return std::tuple(!a.mbarrierBytes, b.bytes, a.first, a.last) <
           std::tuple(!b.mbarrierBytes, a.bytes, b.first, b.last);
  });
  for (auto [index, next] : llvm::enumerate(plan)) {
    SmallVector<std::pair<int64_t, int64_t>> taken;
    for (const Allocation &other : plan.take_front(index)) {
      int64_t end = other.offset + other.bytes;
      if (next.isLiveWith(other))
        taken.emplace_back(other.offset, end);
      else if (other.mbarrierBytes)
        taken.emplace_back(end - other.mbarrierBytes, end);
    }
    llvm::sort(taken);
    for (auto [begin, end] : taken)
      if (begin < next.offset + next.bytes)
        next.offset = std::max<int64_t>(next.offset,
                                        llvm::alignTo(end, kBufferAlignment));
  }

  // Ping-pong consumers share the TMA rings. Each has its own copy of the rest.
  MutableArrayRef<Allocation> own = plan.drop_while(
      [](const Allocation &allocation) { return allocation.mbarrierBytes; });
  if (consumers == 1 || own.empty())
    return;
  auto stride = static_cast<int64_t>(
      llvm::alignTo(getFootprint(own) - own.front().offset, kBufferAlignment));
  for (Allocation &allocation : own)
    allocation.consumerStride = stride;
}

SmallVector<Allocation> tile::planSharedMemory(KernelOp kernel) {
  SmallVector<Allocation> plan = findAllocations(kernel);
  placeAllocations(plan, kernel.getNumConsumers());
  return plan;
}

int64_t tile::getFootprint(ArrayRef<Allocation> plan) {
  int64_t bytes = 0;
  for (const Allocation &allocation : plan)
    bytes = std::max(bytes, allocation.offset + allocation.consumerStride +
                                allocation.bytes);
  return bytes;
}
