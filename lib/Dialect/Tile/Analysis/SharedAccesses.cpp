//===- SharedAccesses.cpp - The bytes that ops touch ----------------------===//

#include "tc/Dialect/Tile/Analysis/SharedAccesses.h"
#include "tc/Dialect/Tile/Analysis/BufferUses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

using Kind = MemoryAccess::Kind;
using Agent = MemoryAccess::Agent;

ByteRange ByteRange::of(Value memory) {
  Operation *allocation = getAllocation(memory);
  auto ring = dyn_cast<RingOp>(allocation);
  auto alloc = dyn_cast<AllocOp>(allocation);
  auto begin =
      static_cast<int64_t>(*(ring ? ring.getOffset() : alloc.getOffset()));
  return {begin, begin + (ring ? ring.getBytes() : alloc.getType().getBytes()),
          allocation};
}

SmallVector<PlacedAccess> tile::getSharedAccesses(Operation *op) {
  SmallVector<PlacedAccess> accesses;
  for (const MemoryAccess &access : getDeclaredAccesses(op))
    if (access.isShared())
      accesses.push_back({access, op, ByteRange::of(access.memory)});
  return accesses;
}

SmallVector<PlacedAccess> tile::getSharedAccesses(Region &region) {
  SmallVector<PlacedAccess> accesses;
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    SmallVector<PlacedAccess> own = getSharedAccesses(op);
    accesses.append(own);
    return own.empty() ? WalkResult::advance() : WalkResult::skip();
  });
  return accesses;
}

//===----------------------------------------------------------------------===//
// What can be ordered
//===----------------------------------------------------------------------===//

/// Whether the op only renames `operand`, in a way that `getAllocation`
/// follows, or only asks for the shape of a tensor in global memory.
static bool leavesUntouched(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (isa<MemRefType>(operand.get().getType()))
    return isMemoryEffectFree(op);
  // Being pure is not enough: a load from a view that is never written is too.
  if (isa<ViewType>(operand.get().getType()))
    return isa<NumTilesOp>(op);
  return isa<TransposeOp, JoinOp, scf::ForOp, scf::YieldOp>(op);
}

static LogicalResult checkDeclared(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value memory = operand.get();
    if (!isa<BufferType, RingType, ViewType, MemRefType>(memory.getType()) ||
        leavesUntouched(operand) ||
        llvm::any_of(getDeclaredAccesses(op), [&](const MemoryAccess &access) {
          return access.memory == memory;
        }))
      continue;
    return op->emitOpError("declares no access to its operand #")
           << operand.getOperandNumber() << ", a " << memory.getType()
           << ", so its barriers cannot be derived; give the operand MemRead "
              "or MemWrite, or implement AccessOpInterface";
  }
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return success();
  for (auto [index, first, next] :
       llvm::enumerate(loop.getInits(), loop.getYieldedValues()))
    if (isa<BufferType>(first.getType()) &&
        getAllocation(first) != getAllocation(next))
      return loop.emitOpError("carries buffers of two allocations as its "
                              "value #")
             << index << "; alternate between the slots of one tile.ring";
  return success();
}

/// A barrier can stand only where all threads of a partition go together.
static LogicalResult checkControlFlow(const PlacedAccess &access) {
  for (Operation *parent = access.op->getParentOp(); !isa<KernelOp>(parent);
       parent = parent->getParentOp()) {
    if (isa<scf::ForOp, scf::IfOp, RolesOp>(parent) ||
        (isa<ElectOp>(parent) && access.range.isTmaRing()))
      continue;
    return access.op->emitOpError("touches shared memory inside ")
           << parent->getName() << ", where no barrier can be placed; "
           << (isa<ForWorkOp>(parent) ? "run tile-distribute first"
                                      : "use only scf.for and scf.if");
  }
  return success();
}

static LogicalResult checkKind(const PlacedAccess &access) {
  bool writes = access.kind == Kind::Write;
  if (writes &&
      (access.agent != Agent::Threads || access.isAsync || access.isRemote))
    return access.op->emitOpError(
        "writes shared memory asynchronously or in another block, which only "
        "a ring can order; run tile-pipeline first");
  if (access.range.isTmaRing() &&
      (writes || access.isRemote || access.agent == Agent::Tma))
    return access.op->emitOpError(
        "uses a slot of a TMA ring, whose mbarriers order only reads by this "
        "block's threads and wgmma; go through a tile.alloc");
  return success();
}

namespace {
/// The allocations that one warp-specialised partition touches.
struct Partition {
  /// The first access to each.
  llvm::MapVector<Operation *, PlacedAccess> accesses;
  /// The rings whose slots it takes.
  DenseSet<Operation *> consumed;

  explicit Partition(Region &role) {
    for (const PlacedAccess &access : getSharedAccesses(role)) {
      accesses.insert({access.range.allocation, access});
      if (access.kind == Kind::Take)
        consumed.insert(access.range.allocation);
    }
  }

  /// Whether `range` is a TMA ring that this partition only fills for `other`,
  /// which may then reuse the slots once it has read the last.
  bool feeds(const Partition &other, ByteRange range) const {
    return range.isTmaRing() && !consumed.contains(range.allocation) &&
           other.consumed.contains(range.allocation);
  }
};
} // namespace

/// A barrier holds the threads of one partition, so it cannot order two.
static LogicalResult checkDisjoint(const Partition &first,
                                   const Partition &second) {
  for (const PlacedAccess &a : llvm::make_second_range(first.accesses)) {
    for (const PlacedAccess &b : llvm::make_second_range(second.accesses)) {
      if (!a.range.overlaps(b.range) ||
          (a.range == b.range && a.range.isTmaRing()) ||
          first.feeds(second, a.range) || second.feeds(first, b.range))
        continue;
      InFlightDiagnostic error =
          b.op->emitOpError("shares bytes [")
          << std::max(a.range.begin, b.range.begin) << ", "
          << std::min(a.range.end, b.range.end)
          << ") with another warp-specialised partition; only a TMA ring can "
             "pass data between two";
      error.attachNote(a.op->getLoc()) << "the other partition's access";
      return error;
    }
  }
  return success();
}

static LogicalResult checkPartitions(KernelOp kernel,
                                     ArrayRef<PlacedAccess> accesses) {
  SmallVector<Partition, 2> partitions;
  for (RolesOp roles : kernel.getOps<RolesOp>())
    for (Region &role : roles.getRoles())
      partitions.emplace_back(role);
  if (partitions.empty())
    return success();

  for (const PlacedAccess &access : accesses) {
    Region *role = getRole(access.op);
    if (!role)
      return access.op->emitOpError(
          "touches shared memory outside the kernel's tile.roles; move it into "
          "one of the warp-specialised partitions");
    // The other partitions take part in a cluster's barrier only by exiting.
    if (access.isRemote && role->getRegionNumber() != 0)
      return access.op->emitOpError("reads another block from partition ")
             << role->getRegionNumber() << ", but only partition 0 can";
  }
  for (auto [index, partition] : llvm::enumerate(partitions))
    for (const Partition &earlier : ArrayRef(partitions).take_front(index))
      if (failed(checkDisjoint(earlier, partition)))
        return failure();
  return success();
}

LogicalResult tile::checkOrderable(KernelOp kernel) {
  if (kernel.walk([](Operation *op) -> WalkResult { return checkDeclared(op); })
          .wasInterrupted())
    return failure();
  SmallVector<PlacedAccess> accesses = getSharedAccesses(kernel.getRegion());
  for (const PlacedAccess &access : accesses)
    if (failed(checkControlFlow(access)) || failed(checkKind(access)))
      return failure();
  return checkPartitions(kernel, accesses);
}
