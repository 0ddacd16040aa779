//===- PrefetchReads.cpp - Double-buffer operand fragments in registers ---===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Stages.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEPREFETCHREADS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

namespace {
/// An MMA, and the reads of the ring's slot that it is the first to need.
struct Step {
  MmaOp mma;
  SmallVector<ReadOp> reads;
};
} // namespace

/// Claims the reads that `operand` is computed from.
static void claimReads(Value operand, DenseSet<Operation *> &unclaimed,
                       DenseSet<Operation *> &seen, Step &step) {
  Operation *op = operand.getDefiningOp();
  if (!op || !seen.insert(op).second)
    return;
  // The rows that a read picks may depend on the iteration.
  if (auto read = dyn_cast<ReadOp>(op);
      read && !read.getRows() && unclaimed.erase(op))
    step.reads.push_back(read);
  if (isa<BroadcastOp>(op) || op->hasTrait<OpTrait::Elementwise>())
    for (Value source : op->getOperands())
      claimReads(source, unclaimed, seen, step);
}

/// The steps that use the slot of `wait`, or none if anything else uses it.
static SmallVector<Step> findSteps(WaitOp wait) {
  DenseSet<Operation *> unclaimed, seen;
  for (Value buffer : wait.getBuffers())
    unclaimed.insert_range(getAccesses(buffer));
  SmallVector<Step> steps;
  for (MmaOp mma : wait->getBlock()->getOps<MmaOp>()) {
    Step step{mma};
    for (Value operand : {mma.getA(), mma.getB()})
      claimReads(operand, unclaimed, seen, step);
    if (!step.reads.empty())
      steps.push_back(step);
  }
  return unclaimed.empty() ? steps : SmallVector<Step>();
}

/// Counts the stages of `loop` from its `early` ops, which then stop at the end
/// of the loop. The rest of the last iteration follows the loop.
static void peelLastStep(scf::ForOp loop, ArrayRef<Operation *> early,
                         MmaOp last) {
  SmallVector<Operation *> before, after;
  for (Operation *op : getTrip(*loop.getBody())) {
    if (llvm::is_contained(early, op))
      continue;
    setStage(op, getStage(op) + 1);
    (op->isBeforeInBlock(last) ? before : after).push_back(op);
  }
  for (Operation *op : before)
    runBefore(op, early.front());
  for (Operation *op : after)
    runBefore(op, loop.getBody()->getTerminator());
}

static void prefetchReads(scf::ForOp loop) {
  // The last iteration may wait for a slot beyond the end, which exists only
  // if the loop is software-pipelined and the ring is drained afterwards.
  auto waits = loop.getOps<WaitOp>();
  auto releases = loop.getOps<ReleaseOp>();
  auto drain = dyn_cast_if_present<DrainOp>(loop->getNextNode());
  if (!llvm::hasSingleElement(waits) || !llvm::hasSingleElement(releases) ||
      !drain)
    return;
  // The fragments would take up registers all through an inner loop, or
  // through the epilogue of a work tile.
  if (!loop.getOps<scf::ForOp>().empty() || getContinuedLoop(loop) == loop)
    return;
  WaitOp wait = *waits.begin();
  SmallVector<Step> steps = findSteps(wait);
  if (steps.empty() || drain.getRing() != wait.getRing() ||
      wait.getRingOp().hasMbarriers())
    return;

  for (auto [previous, step] : llvm::zip(steps, llvm::drop_begin(steps)))
    for (ReadOp read : step.reads)
      if (previous.mma->isBeforeInBlock(read))
        read->moveBefore(previous.mma);
  MmaOp last = llvm::to_vector(loop.getOps<MmaOp>()).back();
  (*releases.begin())->moveBefore(last);

  SmallVector<Operation *> early{wait};
  llvm::append_range(early, steps.front().reads);
  // A loop that is too short to copy past its end should not read there either.
  if (!hasLateOps(loop) &&
      llvm::any_of(loop.getOps<ProduceOp>(), [](ProduceOp produce) {
        return produce.getCondition() && getStage(produce) < 0;
      }))
    return peelLastStep(loop, early, last);
  for (Operation *op : early)
    setStage(op, -1);
  for (Operation *op : early)
    runBefore(op, last);
}

namespace {
struct PrefetchReads : tile::impl::TilePrefetchReadsBase<PrefetchReads> {
  void runOnOperation() override { getOperation().walk(prefetchReads); }
};
} // namespace
