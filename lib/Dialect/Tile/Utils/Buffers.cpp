//===- Buffers.cpp - Who uses shared memory, and when ---------------------===//

#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

Coord tile::chooseChunk(LayoutAttr layout, int64_t bytes, int64_t teams) {
  // A chunk's rows fill a cache line. It is large enough to repay its barriers,
  // and small enough that two for each team fit beside a ring.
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
  shrink(0, kSwizzleRows, kChunkBytes / teams / (chunk[1] * bytes));
  return chunk;
}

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

Operation *tile::getOutermost(Operation *op) {
  while (!isa<KernelOp, RolesOp, ForWorkOp>(op->getParentOp()))
    op = op->getParentOp();
  return op;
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
    // block's copies, or another team's reads, may come later still.
    if (auto ring = dyn_cast<RingOp>(op))
      allocations[op] = Allocation::ofRing(
          ring.getType().getDepth(), ring.getType().getSlotBytes(),
          ring.hasMbarriers(), ring.hasMbarriers() ? 0 : time,
          ring.getMulticast() || kernel.getTeams() > 1 ? time : 0);

    for (Value operand : op->getOperands()) {
      if (!isa<BufferType, RingType>(operand.getType()) || isa<TransposeOp>(op))
        continue;
      Operation *owner = getAllocation(operand);
      Allocation &allocation = allocations[owner];
      if (allocation.mbarrierBytes && isa<ProduceOp, CopyInOp>(op))
        continue;
      auto [first, last] =
          spans[allocation.mbarrierBytes
                    ? getOutermost(op)
                    : owner->getBlock()->findAncestorOpInBlock(*op)];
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

void tile::placeAllocations(MutableArrayRef<Allocation> plan, int64_t teams) {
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
      if (other.first <= next.last && next.first <= other.last)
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

  // Teams share their TMA rings, and all that follows those is repeated.
  MutableArrayRef<Allocation> own = plan.drop_while(
      [](const Allocation &allocation) { return allocation.mbarrierBytes; });
  if (teams == 1 || own.empty())
    return;
  auto stride = static_cast<int64_t>(
      llvm::alignTo(getFootprint(own) - own.front().offset, kBufferAlignment));
  for (Allocation &allocation : own)
    allocation.teamStride = stride;
}

SmallVector<Allocation> tile::planSharedMemory(KernelOp kernel) {
  SmallVector<Allocation> plan = findAllocations(kernel);
  placeAllocations(plan, kernel.getTeams());
  return plan;
}

int64_t tile::getFootprint(ArrayRef<Allocation> plan) {
  int64_t bytes = 0;
  for (const Allocation &allocation : plan)
    bytes = std::max(bytes, allocation.offset + allocation.teamStride +
                                allocation.bytes);
  return bytes;
}
