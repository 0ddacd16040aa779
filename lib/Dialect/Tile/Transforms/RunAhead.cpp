//===- RunAhead.cpp - Multistage software pipelining of cp.async ----------===//

#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Stages.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILERUNAHEAD
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Moves the ring of `produce` before `work`, if it can keep its memory through
/// all that follows its own loop.
static LogicalResult hoistRing(ProduceOp produce, scf::ForOp work) {
  auto kernel = produce->getParentOfType<KernelOp>();
  RingOp ring = produce.getRingOp();
  Operation *next = ring->getNextNode();
  ring->moveBefore(work);
  if (getFootprint(planSharedMemory(kernel)) <= tc::getChip(kernel).sharedBytes)
    return success();
  ring->moveBefore(next);
  return failure();
}

/// A copy past the end fills its slot with zeros. In a short loop that is much
/// of the traffic in shared memory, and worth a branch.
static void skipPastEnd(ProduceOp produce, scf::ForOp loop) {
  constexpr uint64_t kShortLoop = 16;
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->ugt(kShortLoop) || loop.getUnsignedCmp())
    return;
  OpBuilder b(produce);
  produce.getConditionMutable().assign(
      arith::CmpIOp::create(b, produce.getLoc(), arith::CmpIPredicate::slt,
                            loop.getInductionVar(), loop.getUpperBound()));
}

static LogicalResult runAhead(ProduceOp produce) {
  auto loop = dyn_cast<scf::ForOp>(produce->getParentOp());
  auto wait = dyn_cast_if_present<WaitOp>(produce->getNextNode());
  Value ring = produce.getRing();
  int64_t distance = produce.getRing().getType().getDepth() - 1;
  if (!loop || !wait || wait.getRing() != ring || produce.getCondition() ||
      distance == 0 || !loop.isDefinedOutsideOfLoop(ring))
    return success();

  OpBuilder b(produce);
  // Late ops would give the loop a prologue, with a second copy of `produce`.
  if (scf::ForOp work = getContinuedLoop(loop);
      work && !hasLateOps(loop) &&
      canRunEarly(produce, work, loop, isMemoryEffectFree) &&
      succeeded(hoistRing(produce, work))) {
    produce->setAttr(kContinuesAttrName, b.getUnitAttr());
    b.setInsertionPointAfter(work);
  } else if (canRunEarly(produce, loop, loop, isPure)) {
    skipPastEnd(produce, loop);
    b.setInsertionPointAfter(loop);
  } else {
    StringRef why =
        "this copy cannot be software-pipelined: its indices depend on a value "
        "that the loop carries, or on an op that may be undefined";
    if (getPresetStage(produce))
      return emitError(produce.getLoc(), why);
    emitRemark(produce.getLoc(), why);
    return success();
  }
  DrainOp::create(b, produce.getLoc(), ring);
  // The slot to fill is the one that the step before released. Filling it after
  // the wait lets one barrier serve both.
  setStage(produce, -distance);
  produce->moveAfter(wait);
  wait.setAhead(distance - 1);
  return success();
}

namespace {
struct RunAhead : tile::impl::TileRunAheadBase<RunAhead> {
  void runOnOperation() override {
    SmallVector<ProduceOp> producers;
    getOperation().walk([&](ProduceOp produce) {
      if (!produce.getRingOp().hasMbarriers())
        producers.push_back(produce);
    });
    for (ProduceOp produce : producers)
      if (failed(runAhead(produce)))
        return signalPassFailure();
  }
};
} // namespace
