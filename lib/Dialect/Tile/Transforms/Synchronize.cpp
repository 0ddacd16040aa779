//===- Synchronize.cpp - Barriers, fences and waits -----------------------===//
//
// The pass knows an op only by the accesses that it declares (see `Access.h`).
// The exceptions are control flow, and the barriers, fences and waits
// themselves.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Analysis/SharedAccesses.h"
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

using Kind = MemoryAccess::Kind;
using Agent = MemoryAccess::Agent;
using Ranges = std::set<ByteRange>;

//===----------------------------------------------------------------------===//
// Hazards between the threads of one warp-specialised partition
//===----------------------------------------------------------------------===//

/// The gathers and scatters of an independent loop, if it can be ordered as a
/// whole: all that it does with their buffers are those, in its own block.
static SmallVector<PlacedAccess> getIndependentAccesses(scf::ForOp loop) {
  if (!loop->hasAttr(kIndependentAttrName))
    return {};
  SmallVector<PlacedAccess> accesses;
  DenseSet<Operation *> indexed;
  llvm::SetVector<Value> buffers;
  for (Operation &op : *loop.getBody()) {
    for (const PlacedAccess &access : getSharedAccesses(&op)) {
      if (!access.offsets)
        continue;
      indexed.insert(&op);
      buffers.insert(access.memory);
      if (!access.range.isTmaRing())
        accesses.push_back(access);
    }
  }
  for (Value buffer : buffers)
    if (!loop.isDefinedOutsideOfLoop(buffer) ||
        llvm::any_of(getAccesses(buffer), [&](Operation *user) {
          Operation *holder = loop.getBody()->findAncestorOpInBlock(*user);
          return holder && !indexed.contains(holder);
        }))
      return {};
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
  std::map<ByteRange, int64_t> copying;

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

/// Walks one partition's program in order, and inserts what each access needs.
class Synchronizer {
public:
  LogicalResult run(Block &role) {
    visit(role);
    // Shared memory goes to another block once this one exits.
    auto b =
        ImplicitLocOpBuilder::atBlockEnd(role.getParentOp()->getLoc(), &role);
    if (!state.copying.empty())
      CopyWaitOp::create(b, 0);
    if (!state.remoteReads.empty())
      BarrierOp::create(b, /*cluster=*/true, /*publish=*/true);
    return status;
  }

private:
  static bool overlaps(const Ranges &ranges, ByteRange range) {
    return llvm::any_of(ranges,
                        [&](ByteRange other) { return other.overlaps(range); });
  }

  template <typename OpT, typename... Args>
  void insertBefore(Operation *op, Args... args) {
    OpBuilder b(op);
    visit(OpT::create(b, op->getLoc(), args...));
  }

  void beforeRead(Operation *op, ByteRange range) {
    if (overlaps(state.writes, range))
      insertBefore<BarrierOp>(op);
  }

  void publishBefore(Operation *op) {
    insertBefore<BarrierOp>(op, /*cluster=*/true, /*publish=*/true);
  }

  void beforeWrite(Operation *op, ByteRange range) {
    // A ring's own writes go to other slots.
    auto withoutOwnRing = [&](Ranges ranges) {
      if (range.isRing())
        ranges.erase(range);
      return ranges;
    };
    if (succeeded(status) && overlaps(withoutOwnRing(state.multiplying), range))
      status =
          op->emitOpError("writes bytes that an asynchronous MMA may still "
                          "read; put a tile.mma_wait pending 0 before it");
    if (overlaps(state.remoteReads, range))
      publishBefore(op);
    std::optional<int64_t> pending;
    for (auto [other, age] : state.copying)
      if (other.overlaps(range))
        pending = std::min(pending.value_or(age), age);
    if (pending)
      insertBefore<CopyWaitOp>(op, *pending);
    if (overlaps(state.reads, range) ||
        overlaps(withoutOwnRing(state.writes), range))
      insertBefore<BarrierOp>(op);
  }

  void noteWrite(ByteRange range) {
    state.writes.insert(range);
    state.unfenced.insert(range);
    state.unpublished.insert(range);
  }

  void orderRead(Operation *at, const PlacedAccess &read) {
    // The cluster's barrier orders the block's own threads too.
    if (read.isRemote) {
      if (overlaps(state.unpublished, read.range))
        publishBefore(at);
      return;
    }
    if (read.agent != Agent::Threads && overlaps(state.unfenced, read.range))
      insertBefore<FenceOp>(at);
    beforeRead(at, read.range);
  }

  /// Inserts before `at` what must come before `access`.
  void order(Operation *at, const PlacedAccess &access) {
    switch (access.kind) {
    case Kind::Read:
      return orderRead(at, access);
    case Kind::Fill:
      // From the second step on it needs a barrier here, which then serves the
      // slot that was just waited for too.
      if (isa<scf::ForOp>(at->getParentOp()) &&
          state.writes.contains(access.range))
        beforeRead(at, access.range);
      return beforeWrite(at, access.range);
    case Kind::Write:
      return beforeWrite(at, access.range);
    case Kind::Take:
    case Kind::Release:
    case Kind::Drain:
    case Kind::Skip:
      return;
    }
  }

  void noteRead(const PlacedAccess &read) {
    if (read.isRemote)
      state.remoteReads.insert(read.range);
    if (read.isAsync && read.agent == Agent::Tma) {
      for (int64_t &age : llvm::make_second_range(state.copying))
        ++age;
      state.copying[read.range] = 0;
    } else if (read.isAsync) {
      state.multiplying.insert(read.range);
    } else if (!read.range.isRing()) {
      // The reads of a ring's slot count only once it is released.
      state.reads.insert(read.range);
    }
  }

  /// Records what later accesses must respect of `access`.
  void note(const PlacedAccess &access) {
    switch (access.kind) {
    case Kind::Read:
      return noteRead(access);
    // A thread waits for its own copies only, as if it had just written them.
    case Kind::Take:
    case Kind::Write:
      return noteWrite(access.range);
    case Kind::Drain:
      noteWrite(access.range);
      [[fallthrough]];
    case Kind::Release:
      state.reads.insert(access.range);
      return;
    case Kind::Fill:
    case Kind::Skip:
      return;
    }
  }

  void visit(Block &block) {
    for (Operation &op : block)
      visit(&op);
  }

  void visitLoop(scf::ForOp loop) {
    SmallVector<PlacedAccess> whole = getIndependentAccesses(loop);
    for (const PlacedAccess &access : whole) {
      order(loop, access);
      orderedWithLoop.insert(access.op);
    }
    // Hoist the cluster barrier, since trip counts may differ between blocks.
    SmallVector<PlacedAccess> inside = getSharedAccesses(loop.getRegion());
    for (const PlacedAccess &read : inside)
      if (read.isRemote && !read.isInLockstep &&
          llvm::none_of(inside, [&](const PlacedAccess &other) {
            return other.kind == Kind::Write && other.range == read.range;
          }))
        order(loop, read);

    Hazards entry;
    do {
      entry = state;
      visit(*loop.getBody());
      state.merge(entry);
    } while (state != entry);
    for (const PlacedAccess &access : whole)
      note(access);
  }

  void visitBranches(scf::IfOp branch) {
    Hazards other = state;
    visit(*branch.thenBlock());
    std::swap(state, other);
    if (branch.elseBlock())
      visit(*branch.elseBlock());
    state.merge(other);
  }

  void visit(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return visitLoop(loop);
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return visitBranches(branch);
    SmallVector<PlacedAccess> accesses = getSharedAccesses(op);
    // A TMA ring orders its own slots, but a buffer may take them over after
    // their last release.
    llvm::erase_if(accesses, [&](const PlacedAccess &access) {
      return (access.range.isTmaRing() && access.kind != Kind::Release) ||
             (access.offsets && orderedWithLoop.contains(op));
    });
    // A barrier for one access stands before the op, and so before them all.
    for (const PlacedAccess &access : accesses)
      order(op, access);
    for (const PlacedAccess &access : accesses)
      note(access);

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
  /// The gathers and scatters of independent loops.
  DenseSet<Operation *> orderedWithLoop;
  LogicalResult status = success();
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
  SmallVector<PlacedAccess> earlier;
  for (const PlacedAccess &access : getIndependentAccesses(loop)) {
    LayoutAttr layout = getLayout(access.offsets.getType());
    bool hasCopies =
        layout.getCount(Owner::Lane) * layout.getCount(Owner::Warp) <
        warps * tc::kLanesPerWarp;
    bool conflicts = false, insideWarps = true;
    for (const PlacedAccess &other : earlier) {
      if (other.op == access.op || !other.range.overlaps(access.range) ||
          (other.kind == Kind::Read && access.kind == Kind::Read) ||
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

static bool isProxyRead(const PlacedAccess &access) {
  return access.kind == Kind::Read && access.agent != Agent::Threads;
}

/// Fencing right after a slot is taken lets the next barrier serve for the
/// fence too.
static void fenceForWgmma(const PlacedAccess &take) {
  bool needsFence = false;
  for (Value buffer : take.op->getResults())
    for (Operation *user : getAccesses(buffer))
      for (const PlacedAccess &access : getSharedAccesses(user))
        needsFence |= access.range == take.range && isProxyRead(access);
  if (!needsFence)
    return;
  OpBuilder b(take.op->getBlock(), std::next(take.op->getIterator()));
  FenceOp::create(b, take.op->getLoc());
}

/// Whether the slot that `take` gives is read on every path.
static bool isSurelyRead(Operation *take) {
  auto isSure = [&](Operation *op) {
    for (; op->getBlock() != take->getBlock(); op = op->getParentOp()) {
      auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
      std::optional<APInt> trips =
          loop ? loop.getStaticTripCount() : std::nullopt;
      if (!trips || trips->isZero())
        return false;
    }
    return true;
  };
  return llvm::any_of(take->getResults(), [&](Value buffer) {
    return llvm::any_of(getAccesses(buffer), isSure);
  });
}

static void synchronizeTmaRings(KernelOp kernel,
                                ArrayRef<PlacedAccess> accesses) {
  RingOp last;
  bool multicast = false;
  for (RingOp ring : kernel.getOps<RingOp>()) {
    if (!ring.hasMbarriers())
      continue;
    last = ring;
    multicast |= ring.getMulticast();

    bool onlyWgmma = true, alwaysRead = true;
    ElectOp producer;
    SmallVector<Operation *> releases;
    for (const PlacedAccess &access : accesses) {
      if (access.range.allocation != ring)
        continue;
      if (access.kind == Kind::Read)
        onlyWgmma &= access.agent == Agent::Wgmma;
      if (access.kind == Kind::Take)
        alwaysRead &= isSurelyRead(access.op);
      if (access.kind == Kind::Fill)
        producer = access.op->getParentOfType<ElectOp>();
      if (access.kind == Kind::Release)
        releases.push_back(access.op);
    }
    // A warpgroup ends its MMAs together, so one thread can speak for it.
    // Without an MMA, another of its warps might not even have waited for the
    // slot yet.
    if (onlyWgmma && alwaysRead &&
        kernel.getComputeWarps() % tc::kWarpsPerWarpgroup == 0)
      ring.setWarpsPerArrival(tc::kWarpsPerWarpgroup);
    // An arrival does not wait for ordinary reads that are still in flight, and
    // TMA could overwrite their bytes.
    if (!onlyWgmma) {
      for (Operation *release : releases) {
        OpBuilder b(release);
        FenceOp::create(b, release->getLoc());
      }
    }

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

static LogicalResult synchronize(KernelOp kernel) {
  if (failed(requireOffsets(kernel)) || failed(checkOrderable(kernel)))
    return failure();
  SmallVector<scf::ForOp> independent;
  kernel.walk([&](scf::ForOp loop) {
    if (!getIndependentAccesses(loop).empty())
      independent.push_back(loop);
  });
  // Inside an independent loop, the layouts say which threads meet.
  if (!independent.empty() && failed(requireLayouts(kernel)))
    return failure();

  SmallVector<PlacedAccess> accesses = getSharedAccesses(kernel.getRegion());
  for (const PlacedAccess &access : accesses)
    if (access.kind == Kind::Take && !access.range.isTmaRing())
      fenceForWgmma(access);
  llvm::for_each(independent, synchronizeIteration);

  SmallVector<Block *> partitions;
  for (RolesOp roles : kernel.getOps<RolesOp>())
    for (Region &role : roles.getRoles())
      partitions.push_back(&role.front());
  if (partitions.empty())
    partitions.push_back(kernel.getBody());
  for (Block *partition : partitions)
    if (failed(Synchronizer().run(*partition)))
      return failure();
  synchronizeTmaRings(kernel, accesses);
  return success();
}

namespace {
struct Synchronize : tile::impl::TileSynchronizeBase<Synchronize> {
  void runOnOperation() override {
    if (failed(synchronize(getOperation())))
      signalPassFailure();
  }
};
} // namespace
