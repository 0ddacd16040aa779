//===- OverlapMma.cpp - A wgmma group in flight ---------------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEOVERLAPMMA
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool canStartAsync(MmaOp mma) {
  return usesWgmma(mma) && !mma.getAsync() && !mma.getPromote();
}

static bool onlyAccumulates(MmaOp mma, scf::ForOp loop) {
  return canStartAsync(mma) && isa<BufferType>(mma.getA().getType()) &&
         isa<BufferType>(mma.getB().getType()) && accumulatesIn(mma, loop);
}

/// Whether the MMAs of `loop` may outlast their iteration. Nothing in it
/// may then write a buffer, and its rings need a slot to spare.
static bool canOverlap(scf::ForOp loop) {
  if (loop.getOps<MmaOp>().empty())
    return false;
  return llvm::all_of(loop.getBody()->without_terminator(), [&](Operation &op) {
    if (auto mma = dyn_cast<MmaOp>(op))
      return onlyAccumulates(mma, loop);
    if (auto wait = dyn_cast<WaitOp>(op))
      return wait.getRingOp().hasMbarriers() &&
             wait.getRing().getType().getDepth() > 1;
    return isa<ReleaseOp>(op) || isMemoryEffectFree(&op);
  });
}

static void overlapMma(scf::ForOp loop) {
  auto mmas = llvm::to_vector(loop.getOps<MmaOp>());
  auto releases = llvm::to_vector(loop.getOps<ReleaseOp>());
  Operation *yield = loop.getBody()->getTerminator();
  for (MmaOp mma : mmas)
    mma.setAsync(true);

  // Everything below assumes a first step. Mostly this condition folds away.
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Int lower(b, loop.getLowerBound());
  Value runs = loop.getUnsignedCmp() ? lower < loop.getUpperBound()
                                     : lower.lessSigned(loop.getUpperBound());
  auto guard = scf::IfOp::create(b, loop.getResultTypes(), runs,
                                 /*withElseRegion=*/true);
  loop->replaceAllUsesWith(guard);
  b.setInsertionPointToStart(guard.elseBlock());
  scf::YieldOp::create(b, loop.getInits());

  b.setInsertionPointToStart(guard.thenBlock());
  IRMapping first;
  first.map(loop.getInductionVar(), loop.getLowerBound());
  first.map(loop.getRegionIterArgs(), loop.getInits());
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isa<ReleaseOp>(op))
      b.clone(op, first);
  loop.setLowerBound(lower + loop.getStep());
  loop.getInitArgsMutable().assign(
      llvm::map_to_vector(yield->getOperands(), [&](Value value) {
        return first.lookupOrDefault(value);
      }));
  loop->moveBefore(guard.thenBlock(), guard.thenBlock()->end());

  // A ring releases its oldest slot, which is now that of the step before.
  b.setInsertionPoint(yield);
  MmaWaitOp::create(b, TypeRange(), mmas.size(), ValueRange());
  for (ReleaseOp release : releases)
    release->moveBefore(yield);

  b.setInsertionPointAfter(loop);
  // The other ping-pong consumer can start as soon as the last MMAs are under
  // way.
  if (auto pass = dyn_cast_if_present<PassTurnOp>(guard->getNextNode())) {
    b.clone(*pass);
    pass->moveBefore(guard.elseYield());
  }
  SmallVector<Value> results(loop.getResults());
  auto accs = llvm::map_to_vector(mmas, [&](MmaOp mma) -> Value {
    return loop.getTiedLoopResult(cast<BlockArgument>(mma.getAcc()));
  });
  auto done = MmaWaitOp::create(b, ValueRange(accs).getTypes(), 0, accs);
  for (auto [acc, result] : llvm::zip(accs, done.getResults()))
    results[cast<OpResult>(acc).getResultNumber()] = result;
  for (ReleaseOp release : releases)
    b.clone(*release);
  scf::YieldOp::create(b, results);
}

/// Whether `op` may run while the MMAs of `pending` are in flight.
static bool canPass(Operation *op, ArrayRef<MmaOp> pending) {
  auto mma = dyn_cast<MmaOp>(op);
  for (MmaOp other : pending) {
    // Only an MMA may take a result, as its accumulator and as its one user.
    if (llvm::is_contained(other->getUsers(), op) &&
        !(mma && mma.getAcc() == other && other->hasOneUse()))
      return false;
    // No write reaches the slot of a ring, but one may reuse any other bytes.
    for (Value operand : {other.getA(), other.getB()})
      if (isa<WriteOp>(op) && isa<BufferType>(operand.getType()) &&
          !isa<RingOp>(getAllocation(operand)))
        return false;
  }
  if (mma)
    return canStartAsync(mma);
  return op->getNumRegions() == 0 && !op->hasTrait<OpTrait::IsTerminator>() &&
         (isa<AllocOp, ReadOp, WriteOp>(op) || isMemoryEffectFree(op));
}

/// Gives `first` and the MMAs that closely follow it one wait, at their
/// end.
static void shareWait(MmaOp first) {
  SmallVector<MmaOp> pending{first};
  for (Operation *op = first->getNextNode(); op && canPass(op, pending);
       op = op->getNextNode())
    if (auto mma = dyn_cast<MmaOp>(op))
      pending.push_back(mma);
  if (pending.size() == 1)
    return;

  SmallVector<Value> accs;
  for (MmaOp mma : pending) {
    mma.setAsync(true);
    if (llvm::none_of(pending,
                      [&](MmaOp other) { return other.getAcc() == mma; }))
      accs.push_back(mma);
  }
  ImplicitLocOpBuilder b(first.getLoc(), first.getContext());
  b.setInsertionPointAfter(pending.back());
  auto done = MmaWaitOp::create(b, ValueRange(accs).getTypes(), 0, accs);
  for (auto [acc, result] : llvm::zip(accs, done.getResults()))
    acc.replaceAllUsesExcept(result, done);
}

namespace {
struct OverlapMma : tile::impl::TileOverlapMmaBase<OverlapMma> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) {
      if (canOverlap(loop))
        loops.push_back(loop);
    });
    llvm::for_each(loops, overlapMma);
    getOperation().walk([](MmaOp mma) {
      if (canStartAsync(mma))
        shareWait(mma);
    });
  }
};
} // namespace
