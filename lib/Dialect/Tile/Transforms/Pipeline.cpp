//===- Pipeline.cpp - Circular buffers for asynchronous copies ------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/Stages.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEPIPELINE
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Copies of one block and engine that can all move down to the last of them.
using CopyGroup = SmallVector<CopyInOp>;

/// The ops of the copies' block that read their buffers.
static SmallVector<Operation *> getReaders(const CopyGroup &group) {
  SmallVector<Operation *> readers;
  for (CopyInOp copy : group)
    for (Operation *access : getAccesses(copy.getBuffer()))
      if (access != copy)
        readers.push_back(copy->getBlock()->findAncestorOpInBlock(*access));
  return readers;
}

static bool canJoin(const CopyGroup &group, CopyInOp copy) {
  CopyInOp last = group.back();
  return last->getBlock() == copy->getBlock() &&
         last.getEngine() == copy.getEngine() &&
         last.getSlots() == copy.getSlots() &&
         getPresetStage(last) == getPresetStage(copy) &&
         getRoleNumber(last, 1) == getRoleNumber(copy, 1) &&
         llvm::all_of(getReaders(group), [&](Operation *reader) {
           return copy->isBeforeInBlock(reader);
         });
}

static int64_t getRingDepth(CopyInOp copy) {
  if (std::optional<int64_t> stage = getPresetStage(copy))
    return 1 - *stage;
  if (copy.getSlots() && copy->getParentOfType<scf::ForOp>() &&
      (copy.getEngine() == Engine::Tma || isa<scf::ForOp>(copy->getParentOp())))
    return static_cast<int64_t>(*copy.getSlots());
  auto loop = copy->getParentOfType<scf::ForOp>();
  // `tile-run-ahead` can only pipeline a copy that every iteration makes.
  if (!loop ||
      (copy.getEngine() == Engine::Async && loop != copy->getParentOp()))
    return 1;
  // Behind an inner loop, a slot has all of that loop in which to become free.
  if (copy.getEngine() == Engine::Tma &&
      llvm::any_of(
          copy->getBlock()->getOps<scf::ForOp>(),
          [&](scf::ForOp inner) { return inner->isBeforeInBlock(copy); }))
    return 1;
  int64_t stages = copy->getParentOfType<KernelOp>().getStages();
  bool isOuter = loop.getBody()
                     ->walk([](scf::ForOp) { return WalkResult::interrupt(); })
                     .wasInterrupted();
  return isOuter ? std::min<int64_t>(stages, 2) : stages;
}

/// Moves the transposes of `buffer` behind its definition.
static void sinkTransposes(Value buffer) {
  for (Operation *user : buffer.getUsers()) {
    if (auto transpose = dyn_cast<TransposeOp>(user)) {
      transpose->moveAfter(buffer.getDefiningOp());
      sinkTransposes(transpose);
    }
  }
}

/// A TMA ring of `type` that is filled only in branches that exclude `copy`, or
/// null.
static RingOp findIdleRing(CopyInOp copy, RingType type, bool multicast) {
  for (RingOp ring : copy->getParentOfType<KernelOp>().getOps<RingOp>())
    if (ring.hasMbarriers() && ring.getType() == type &&
        ring.getMulticast() == multicast &&
        llvm::all_of(ring->getUsers(), [&](Operation *user) {
          return scf::insideMutuallyExclusiveBranches(user, copy) &&
                 (!isa<ProduceOp>(user) ||
                  getRoleNumber(user) == getRoleNumber(copy, 1));
        }))
      return ring;
  return nullptr;
}

static void makeRing(const CopyGroup &group) {
  CopyInOp last = group.back();
  SmallVector<Operation *> readers = getReaders(group);
  auto buffers = llvm::map_to_vector(
      group, [](CopyInOp copy) -> Value { return copy.getBuffer(); });
  auto types = llvm::to_vector(ValueRange(buffers).getTypes());
  auto type = RingType::get(last.getContext(), getRingDepth(last), types);

  // A TMA ring lasts as long as the kernel, so that it runs on through outer
  // loops. Any other lasts as long as its loop, and then frees its memory.
  ImplicitLocOpBuilder b(last.getLoc(), last);
  if (last.getEngine() == Engine::Tma)
    b.setInsertionPointToStart(last->getParentOfType<KernelOp>().getBody());
  else if (type.getDepth() > 1)
    b.setInsertionPoint(last->getParentOp());
  bool multicast = llvm::any_of(
      group, [](CopyInOp copy) { return !copy.getMulticast().empty(); });
  RingOp ring = last.getEngine() == Engine::Tma
                    ? findIdleRing(last, type, multicast)
                    : nullptr;
  if (!ring)
    ring = RingOp::create(b, type, last.getEngine(), multicast);

  b.setInsertionPointAfter(last);
  auto produce = ProduceOp::create(b, ring, /*condition=*/Value());
  // A producer warp runs as far ahead as the ring lets it, and needs no stage.
  if (ring.hasMbarriers())
    setRoleNumber(produce, getRoleNumber(last, 1));
  else if (int64_t stage = getStage(last))
    setStage(produce, stage);
  Block &fill = produce.getRegion().emplaceBlock();
  auto wait = WaitOp::create(b, ring);
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    CopyInOp copy = group[index];
    copy->moveBefore(&fill, fill.end());
    copy->removeAttr(kRoleAttrName);
    copy->removeAttr(kStageAttrName);
    copy.getBufferMutable().set(
        fill.addArgument(buffer.getType(), buffer.getLoc()));
    buffer.replaceAllUsesWith(wait.getResult(index));
    buffer.getDefiningOp()->erase();
    sinkTransposes(wait.getResult(index));
  }

  readers.push_back(wait);
  b.setInsertionPointAfter(
      *llvm::max_element(readers, [](Operation *x, Operation *y) {
        return x->isBeforeInBlock(y);
      }));
  ReleaseOp::create(b, ring);
}

namespace {
struct Pipeline : tile::impl::TilePipelineBase<Pipeline> {
  void runOnOperation() override {
    SmallVector<CopyGroup> groups;
    WalkResult walk = getOperation().walk([&](CopyInOp copy) -> WalkResult {
      if (copy.getEngine() == Engine::Threads ||
          isa<ProduceOp>(copy->getParentOp()))
        return success();
      if (!isStreamable(copy))
        return copy.emitOpError("must be its buffer's only writer, with all "
                                "readers after it in its block");
      auto *group = llvm::find_if(
          groups, [&](const CopyGroup &other) { return canJoin(other, copy); });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(copy);
      return success();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();
    llvm::for_each(groups, makeRing);
  }
};
} // namespace
