//===- Synchronize.cpp - Barriers, fences and waits -----------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Target/Chip.h"

#include <map>
#include <set>

namespace mlir::tile {
#define GEN_PASS_DEF_TILESYNCHRONIZE
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

//===----------------------------------------------------------------------===//
// Hazards between the threads of one role
//===----------------------------------------------------------------------===//

namespace {
/// The bytes of one allocation.
struct Range {
  int64_t begin, end;
  Operation *allocation;

  explicit Range(Value value) : allocation(getAllocation(value)) {
    auto ring = dyn_cast<RingOp>(allocation);
    auto alloc = dyn_cast<AllocOp>(allocation);
    begin = *(ring ? ring.getOffset() : alloc.getOffset());
    end = begin + (ring ? ring.getBytes() : alloc.getType().getBytes());
  }
  bool overlaps(const Range &other) const {
    return begin < other.end && other.begin < end;
  }
  bool isRing() const { return isa<RingOp>(allocation); }
  bool isTmaRing() const {
    return isRing() && cast<RingOp>(allocation).hasMbarriers();
  }
  auto operator<=>(const Range &) const = default;
};

using Ranges = std::set<Range>;

/// A `tile.gather` or a `tile.scatter`.
struct IndexedAccess {
  Operation *op;
  Range range;
  Value offsets;
  bool writes, isRemote;

  explicit IndexedAccess(GatherOp gather)
      : op(gather), range(gather.getBuffer()), offsets(gather.getOffsets()),
        writes(false), isRemote(gather.getBlock()) {}
  explicit IndexedAccess(ScatterOp scatter)
      : op(scatter), range(scatter.getBuffer()), offsets(scatter.getOffsets()),
        writes(true), isRemote(false) {}
  explicit IndexedAccess(Operation *op)
      : IndexedAccess(isa<GatherOp>(op) ? IndexedAccess(cast<GatherOp>(op))
                                        : IndexedAccess(cast<ScatterOp>(op))) {}
};
} // namespace

/// Whether `op` is an independent loop that can be ordered as a whole: all that
/// it does with the buffers of its gathers and scatters are those, in its own
/// block.
static bool isIndependent(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || !loop->hasAttr(kIndependentAttrName))
    return false;
  auto isOwn = [&](Operation *access) {
    return !loop->isAncestor(access) ||
           (access->getParentOp() == op && isa<GatherOp, ScatterOp>(access));
  };
  return llvm::all_of(*loop.getBody(), [&](Operation &nested) {
    if (!isa<GatherOp, ScatterOp>(nested))
      return true;
    Value buffer = *llvm::find_if(nested.getOperands(), [](Value operand) {
      return isa<BufferType>(operand.getType());
    });
    return loop.isDefinedOutsideOfLoop(buffer) &&
           llvm::all_of(getAccesses(buffer), isOwn);
  });
}

/// The gathers and scatters that are ordered with `loop` as a whole.
static SmallVector<IndexedAccess> getIndependentAccesses(scf::ForOp loop) {
  SmallVector<IndexedAccess> accesses;
  if (!isIndependent(loop))
    return accesses;
  for (Operation &op : *loop.getBody())
    if (isa<GatherOp, ScatterOp>(op) && !IndexedAccess(&op).range.isTmaRing())
      accesses.emplace_back(&op);
  return accesses;
}

namespace {
/// What may have happened in shared memory that later accesses must respect.
struct Hazards {
  /// Since the last barrier.
  Ranges reads, writes;
  /// Written since the last proxy fence.
  Ranges unfenced;
  /// Written, and read by other blocks, since the cluster last published.
  Ranges unpublished, remoteReads;
  /// Still being read by asynchronous MMAs.
  Ranges multiplying;
  /// Still being read by TMA, with the fewest copies that may have begun since.
  std::map<Range, int64_t> copying;

  void merge(const Hazards &other) {
    reads.insert(other.reads.begin(), other.reads.end());
    writes.insert(other.writes.begin(), other.writes.end());
    unfenced.insert(other.unfenced.begin(), other.unfenced.end());
    unpublished.insert(other.unpublished.begin(), other.unpublished.end());
    remoteReads.insert(other.remoteReads.begin(), other.remoteReads.end());
    multiplying.insert(other.multiplying.begin(), other.multiplying.end());
    for (auto [range, age] : other.copying) {
      int64_t &known = copying.try_emplace(range, age).first->second;
      known = std::min(known, age);
    }
  }
  bool operator==(const Hazards &) const = default;
};

/// Walks one role's program in order, and inserts what each access needs.
class Synchronizer {
public:
  void run(Block &role) {
    visit(role);
    // Shared memory goes to another block once this one exits.
    auto b =
        ImplicitLocOpBuilder::atBlockEnd(role.getParentOp()->getLoc(), &role);
    if (!state.copying.empty())
      CopyWaitOp::create(b, 0);
    if (!state.remoteReads.empty())
      BarrierOp::create(b, /*cluster=*/true, /*publish=*/true);
  }

private:
  static bool overlaps(const Ranges &ranges, Range range) {
    return llvm::any_of(ranges,
                        [&](Range other) { return other.overlaps(range); });
  }

  template <typename OpT, typename... Args>
  void insertBefore(Operation *op, Args... args) {
    OpBuilder b(op);
    visit(OpT::create(b, op->getLoc(), args...));
  }

  void beforeRead(Operation *op, Range range) {
    if (overlaps(state.writes, range))
      insertBefore<BarrierOp>(op);
  }

  void beforeProxyRead(Operation *op, Range range) {
    if (overlaps(state.unfenced, range))
      insertBefore<FenceOp>(op);
    beforeRead(op, range);
  }

  void publishBefore(Operation *op) {
    insertBefore<BarrierOp>(op, /*cluster=*/true, /*publish=*/true);
  }

  void beforeWrite(Operation *op, Range range) {
    if (overlaps(state.remoteReads, range))
      publishBefore(op);
    std::optional<int64_t> pending;
    for (auto [other, age] : state.copying)
      if (other.overlaps(range))
        pending = std::min(pending.value_or(age), age);
    if (pending)
      insertBefore<CopyWaitOp>(op, *pending);
    // A ring's own writes go to other slots.
    Ranges writes = state.writes;
    if (range.isRing())
      writes.erase(range);
    if (overlaps(state.reads, range) || overlaps(writes, range))
      insertBefore<BarrierOp>(op);
  }

  /// The reads of a ring's slot count only once it is released.
  void noteRead(Range range) {
    if (!range.isRing())
      state.reads.insert(range);
  }

  void noteWrite(Range range) {
    state.writes.insert(range);
    state.unfenced.insert(range);
    state.unpublished.insert(range);
  }

  void beforePeerRead(Operation *op, Range range) {
    if (overlaps(state.unpublished, range))
      publishBefore(op);
  }

  /// Inserts before `at` what a gather or a scatter needs.
  void beforeIndexed(Operation *at, IndexedAccess access) {
    if (access.writes)
      return beforeWrite(at, access.range);
    if (access.isRemote)
      beforePeerRead(at, access.range);
    beforeRead(at, access.range);
  }

  void noteIndexed(IndexedAccess access) {
    if (access.writes)
      return noteWrite(access.range);
    noteRead(access.range);
    if (access.isRemote)
      state.remoteReads.insert(access.range);
  }

  void visit(Block &block) {
    for (Operation &op : block)
      visit(&op);
  }

  void visitLoop(scf::ForOp loop) {
    SmallVector<IndexedAccess> whole = getIndependentAccesses(loop);
    for (IndexedAccess access : whole)
      beforeIndexed(loop, access);
    // Hoist the cluster barrier, since trip counts may differ between blocks.
    loop.walk([&](ReadPeerOp read) {
      if (llvm::none_of(getAccesses(read.getBuffer()), [&](Operation *access) {
            return loop->isAncestor(access) &&
                   hasEffect<MemoryEffects::Write>(access);
          }))
        beforePeerRead(loop, Range(read.getBuffer()));
    });

    Hazards entry;
    do {
      entry = state;
      visit(*loop.getBody());
      state.merge(entry);
    } while (state != entry);
    for (IndexedAccess access : whole)
      noteIndexed(access);
  }

  void visitBranches(scf::IfOp branch) {
    Hazards other = state;
    visit(*branch.thenBlock());
    std::swap(state, other);
    if (branch.elseBlock())
      visit(*branch.elseBlock());
    state.merge(other);
  }

  void visitAccess(Operation *op, Range range) {
    auto copyOut = dyn_cast<CopyOutOp>(op);
    if (isa<GatherOp, ScatterOp>(op)) {
      if (!isIndependent(op->getParentOp())) {
        beforeIndexed(op, IndexedAccess(op));
        noteIndexed(IndexedAccess(op));
      }
    } else if (isa<WriteOp, CopyInOp>(op)) {
      beforeWrite(op, range);
      noteWrite(range);
    } else if (copyOut && copyOut.getEngine() == Engine::Tma) {
      beforeProxyRead(op, range);
      for (int64_t &age : llvm::make_second_range(state.copying))
        ++age;
      state.copying[range] = 0;
    } else if (isa<ReadOp, CopyOutOp>(op)) {
      beforeRead(op, range);
      noteRead(range);
    } else if (isa<ReadPeerOp>(op)) {
      beforePeerRead(op, range);
      noteRead(range);
      state.remoteReads.insert(range);
    } else if (auto mma = dyn_cast<MmaOp>(op)) {
      beforeProxyRead(op, range);
      if (mma.getAsync())
        state.multiplying.insert(range);
      else
        noteRead(range);
    } else if (isa<ProduceOp>(op)) {
      // From the second step on it needs a barrier here, which then serves the
      // slot that was just waited for too.
      if (isa<scf::ForOp>(op->getParentOp()) && state.writes.contains(range))
        beforeRead(op, range);
      beforeWrite(op, range);
    } else if (isa<WaitOp, DrainOp>(op)) {
      // A thread has waited for its own copies only, as if it had just written.
      noteWrite(range);
    }
    if (isa<DrainOp>(op))
      state.reads.insert(range);
  }

  void visit(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return visitLoop(loop);
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return visitBranches(branch);
    for (Value operand : op->getOperands())
      if (isa<BufferType, RingType>(operand.getType()) &&
          !Range(operand).isTmaRing())
        visitAccess(op, Range(operand));
    // A buffer may take over the slots of a TMA ring after its last use.
    if (auto release = dyn_cast<ReleaseOp>(op))
      state.reads.insert(Range(release.getRing()));

    if (auto barrier = dyn_cast<BarrierOp>(op); barrier && !barrier.getWarp()) {
      state.reads.clear();
      state.writes.clear();
      if (barrier.getPublish()) {
        state.unpublished.clear();
        state.remoteReads.clear();
      }
    } else if (isa<FenceOp>(op)) {
      // The fence is each thread's own, so it too needs a barrier after it.
      state.writes.merge(std::exchange(state.unfenced, {}));
    } else if (auto wait = dyn_cast<MmaWaitOp>(op);
               wait && wait.getPending() == 0) {
      state.reads.merge(std::exchange(state.multiplying, {}));
    } else if (auto wait = dyn_cast<CopyWaitOp>(op)) {
      std::erase_if(state.copying, [&](auto entry) {
        bool ended = entry.second >= static_cast<int64_t>(wait.getPending());
        if (ended)
          state.reads.insert(entry.first);
        return ended;
      });
    }
  }

  Hazards state;
};
} // namespace

//===----------------------------------------------------------------------===//
// Hazards inside one iteration of an independent loop
//===----------------------------------------------------------------------===//

/// Whether each row belongs to one warp, the same in both layouts.
static bool keepsRowsInWarps(LayoutAttr first, LayoutAttr second,
                             int64_t warps) {
  Coord shape = first.getShape();
  auto findRows = [&](LayoutAttr layout, int64_t warp) {
    std::set<int64_t> rows;
    for (int64_t reg : llvm::seq(layout.getCount(Owner::Register)))
      for (int64_t lane : llvm::seq(tc::kLanesPerWarp))
        rows.insert(layout.getCoord(reg, lane, warp)[0]);
    return rows;
  };
  return llvm::all_of(llvm::seq(warps), [&](int64_t warp) {
    std::set<int64_t> rows = findRows(first, warp);
    return std::ssize(rows) * warps == shape[0] &&
           rows == findRows(second, warp);
  });
}

static void synchronizeIteration(scf::ForOp loop) {
  int64_t warps = loop->getParentOfType<KernelOp>().getComputeWarps();
  SmallVector<IndexedAccess> earlier;
  for (IndexedAccess access : getIndependentAccesses(loop)) {
    LayoutAttr layout = getLayout(access.offsets.getType());
    bool hasCopies =
        layout.getCount(Owner::Lane) * layout.getCount(Owner::Warp) <
        warps * tc::kLanesPerWarp;
    bool conflicts = false, insideWarps = true;
    for (IndexedAccess other : earlier) {
      if (!other.range.overlaps(access.range) ||
          !(other.writes || access.writes) ||
          (other.offsets == access.offsets && !hasCopies))
        continue;
      conflicts = true;
      insideWarps &=
          keepsRowsInWarps(layout, getLayout(other.offsets.getType()), warps);
    }
    if (conflicts) {
      OpBuilder b(access.op);
      BarrierOp::create(b, access.op->getLoc(), /*cluster=*/false,
                        /*publish=*/false, insideWarps);
      if (!insideWarps)
        earlier.clear();
    }
    earlier.push_back(access);
  }
}

//===----------------------------------------------------------------------===//
// Rings
//===----------------------------------------------------------------------===//

static SmallVector<Operation *> getSlotAccesses(WaitOp wait) {
  SmallVector<Operation *> accesses;
  for (Value buffer : wait.getBuffers())
    accesses.append(getAccesses(buffer));
  return accesses;
}

/// Fencing right after the wait lets the next barrier serve for the fence too.
static void fenceForWgmma(WaitOp wait) {
  if (wait.getRingOp().hasMbarriers() ||
      llvm::none_of(getSlotAccesses(wait), llvm::IsaPred<MmaOp>))
    return;
  OpBuilder b(wait->getBlock(), std::next(wait->getIterator()));
  FenceOp::create(b, wait.getLoc());
}

/// An arrival does not wait for ordinary reads that are still in flight, and
/// TMA could overwrite their bytes.
static void fenceReleases(RingOp ring) {
  for (Operation *user : llvm::to_vector(ring->getUsers())) {
    OpBuilder b(user);
    if (isa<ReleaseOp>(user))
      FenceOp::create(b, user->getLoc());
  }
}

static void synchronizeTmaRings(KernelOp kernel) {
  RingOp last;
  bool multicast = false;
  for (RingOp ring : kernel.getOps<RingOp>()) {
    if (!ring.hasMbarriers())
      continue;
    last = ring;
    multicast |= ring.getMulticast();

    // A warpgroup ends its MMAs together, so one thread can speak for it.
    bool onlyWgmma = true;
    ElectOp producer;
    for (Operation *user : ring->getUsers()) {
      if (auto wait = dyn_cast<WaitOp>(user))
        onlyWgmma &= llvm::all_of(getSlotAccesses(wait), llvm::IsaPred<MmaOp>);
      if (isa<ProduceOp>(user))
        producer = user->getParentOfType<ElectOp>();
    }
    if (onlyWgmma && kernel.getComputeWarps() % tc::kWarpsPerWarpgroup == 0)
      ring.setWarpsPerArrival(tc::kWarpsPerWarpgroup);
    if (!onlyWgmma)
      fenceReleases(ring);

    // A block must outlive the releases that its peers send it.
    if (ring.getMulticast() && producer) {
      OpBuilder b = OpBuilder::atBlockEnd(producer.getBody());
      DrainOp::create(b, ring.getLoc(), ring);
    }
  }
  if (!last)
    return;
  OpBuilder b(kernel.getBody(), std::next(last->getIterator()));
  BarrierOp::create(b, last.getLoc(), multicast);
}

namespace {
struct Synchronize : tile::impl::TileSynchronizeBase<Synchronize> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    // Inside an independent loop, the layouts say which threads meet.
    bool needsLayouts = kernel
                            .walk([](scf::ForOp loop) {
                              return isIndependent(loop)
                                         ? WalkResult::interrupt()
                                         : WalkResult::advance();
                            })
                            .wasInterrupted();
    if (failed(requireOffsets(kernel)) ||
        (needsLayouts && failed(requireLayouts(kernel))))
      return signalPassFailure();
    kernel.walk(fenceForWgmma);
    kernel.walk(synchronizeIteration);
    auto roles = kernel.getOps<RolesOp>();
    Synchronizer().run(roles.empty() ? *kernel.getBody()
                                     : (*roles.begin()).getRegion(0).front());
    synchronizeTmaRings(kernel);
  }
};
} // namespace
