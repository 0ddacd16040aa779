//===- OverlapMma.cpp - wgmma in flight beside other work -----------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Dialect/Tile/Utils/Turns.h"
#include "tc/Support/Error.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEOVERLAPMMA
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool canStartAsync(MmaOp mma) {
  return usesWgmma(mma) && !mma.getAsync() && !mma.getPromote();
}

/// Starts `mmas` asynchronously, and ends them at a new wait before `place`.
static MmaWaitOp endBefore(Operation *place, ArrayRef<MmaOp> mmas) {
  SmallVector<Value> accs;
  for (MmaOp mma : mmas) {
    mma.setAsync(true);
    if (llvm::none_of(mmas, [&](MmaOp other) { return other.getAcc() == mma; }))
      accs.push_back(mma);
  }
  ImplicitLocOpBuilder b(mmas.front()->getLoc(), place);
  auto done = MmaWaitOp::create(b, ValueRange(accs).getTypes(), 0, accs);
  for (auto [acc, result] : llvm::zip(accs, done.getResults()))
    acc.replaceAllUsesExcept(result, done);
  return done;
}

/// Whether the MMAs of `loop` may outlast their iteration. Nothing in it may
/// then write a buffer, and its rings need a slot to spare.
static bool canOverlap(scf::ForOp loop) {
  return llvm::all_of(loop.getBody()->without_terminator(), [&](Operation &op) {
    if (auto mma = dyn_cast<MmaOp>(op))
      return canStartAsync(mma);
    if (auto produce = dyn_cast<ProduceOp>(op))
      return produce.getRingOp().hasMbarriers();
    if (auto wait = dyn_cast<WaitOp>(op))
      return wait.getRingOp().hasMbarriers() &&
             wait.getRing().getType().getDepth() > 1;
    return !op.walk([](Operation *nested) -> WalkResult {
                return success(
                    isa<ReleaseOp, LoadOp, LookupOp, scf::IfOp>(nested) ||
                    isMemoryEffectFree(nested));
              }).wasInterrupted();
  });
}

//===----------------------------------------------------------------------===//
// A loop that only accumulates, as a GEMM's does
//===----------------------------------------------------------------------===//

static bool readsOnlyBuffers(MmaOp mma) {
  return isa<BufferType>(mma.getA().getType()) &&
         isa<BufferType>(mma.getB().getType());
}

/// The wait for a step's MMAs, and the release of their slots, come a step
/// late.
static LogicalResult delayWait(scf::ForOp loop, ArrayRef<MmaOp> mmas) {
  if (!llvm::all_of(mmas, [&](MmaOp mma) {
        return readsOnlyBuffers(mma) && accumulatesIn(mma, loop);
      }))
    return failure();
  Operation *yield = loop.getBody()->getTerminator();
  setStage(endBefore(yield, mmas), 1);
  for (ReleaseOp release : llvm::to_vector(loop.getOps<ReleaseOp>())) {
    release->moveBefore(yield);
    setStage(release, 1);
  }
  return success();
}

//===----------------------------------------------------------------------===//
// A loop that computes between two sets of MMAs, as attention's does
//===----------------------------------------------------------------------===//

namespace {
/// The first MMAs make tiles from buffers, other ops compute on those, and the
/// second MMAs add the outcome to carried accumulators. The second run a step
/// late, so that they are in flight during the next step's computation:
///
///     start first(i), start second(i - 1), wait for first(i),
///     compute(i), wait for second(i - 1), what needs its registers
class Chain {
public:
  Chain(scf::ForOp loop, ArrayRef<MmaOp> mmas)
      : loop(loop), first(mmas.take_while(readsOnlyBuffers)),
        second(mmas.drop_front(first.size())) {}

  /// Fails, saying why, unless the second MMAs can run late.
  llvm::Error match() {
    if (first.empty() || second.empty() || llvm::any_of(first, getStage))
      return tc::makeError("only MMAs with A in registers can, and they must "
                           "follow one that has both operands in buffers");
    if (llvm::any_of(second,
                     [](MmaOp mma) { return getPresetStage(mma) == 0; }))
      return tc::makeError("the MMAs that follow the first with A in registers "
                           "must have its stage");
    Operation *yield = loop.getBody()->getTerminator();
    for (MmaOp mma : first)
      if (llvm::any_of(mma->getUsers(), [&](Operation *user) {
            return !first.back()->isBeforeInBlock(getTopLevel(user));
          }))
        return tc::makeError("the MMAs of stage 0 must all start before any of "
                             "their results is used");
    for (MmaOp mma : second) {
      if (!mma->hasOneUse() || *mma->user_begin() != yield ||
          isa<BufferType>(mma.getA().getType()))
        return tc::makeError("each late MMA must have A in registers, and a "
                             "result that only the loop's scf.yield uses");
      collectDependents(
          loop.getRegionIterArg(mma->use_begin()->getOperandNumber()));
      // The operand of the step before is read until its MMA ends.
      if (Operation *maker = mma.getA().getDefiningOp();
          maker && maker->getParentOp() == loop && behind.insert(maker).second)
        for (Value result : maker->getResults())
          collectDependents(result);
    }
    if (llvm::any_of(behind, [&](Operation *op) {
          return op != yield && !isSecond(op) &&
                 (isa<MmaOp>(op) || !op->isBeforeInBlock(second.front()));
        }))
      return tc::makeError("an op that uses its A or its accumulator must come "
                           "before the late MMAs, and feed no other");
    return llvm::Error::success();
  }

  /// Whether a thread has the registers for the tiles of two steps.
  bool fits() const {
    int64_t registers = 0;
    for (MmaOp mma : first)
      registers += countRegisters(mma);
    for (MmaOp mma : second)
      registers += countRegisters(mma) + countRegisters(mma.getA());
    auto kernel = loop->getParentOfType<KernelOp>();
    return hasRoomToOverlap(tc::getChip(kernel),
                            kernel.getNumConsumers() * kernel.getComputeWarps(),
                            registers);
  }

  void assignStages() {
    Operation *yield = loop.getBody()->getTerminator();
    for (Operation &op : llvm::make_early_inc_range(*loop.getBody()))
      if (&op == second.front())
        break;
      else if (behind.contains(&op))
        lastOps.push_back(&op);
    for (Operation *op : lastOps)
      op->moveBefore(second.front());
    MmaWaitOp firstDone = endBefore(first.back()->getNextNode(), first);

    SmallVector<Operation *> starts(second.begin(), second.end());
    MmaWaitOp secondDone = endBefore(yield, second);
    secondDone.setAfterWork(true);
    SmallVector<Operation *> ends{secondDone};
    for (WaitOp wait : llvm::to_vector(loop.getOps<WaitOp>())) {
      SmallVector<Operation *> readers;
      for (Value buffer : wait.getBuffers())
        readers.append(getAccesses(buffer));
      if (readers.empty())
        continue;
      auto isLate = [&](Operation *reader) { return isSecond(reader); };
      if (llvm::all_of(readers, isLate))
        starts.push_back(wait);
      for (ReleaseOp release : llvm::to_vector(loop.getOps<ReleaseOp>())) {
        if (release.getRing() != wait.getRing())
          continue;
        if (llvm::none_of(readers, isLate)) {
          release->moveAfter(firstDone);
          continue;
        }
        release->moveBefore(yield);
        ends.push_back(release);
      }
    }

    for (Operation *op : llvm::concat<Operation *>(starts, ends))
      setStage(op, 1);
    for (Operation *op : starts)
      runBefore(op, firstDone);
    for (Operation *op : ends)
      runBefore(op, lastOps.empty() ? yield : lastOps.front());
  }

private:
  static int64_t countRegisters(Value tile) {
    return getLayout(tile.getType()).getCount(Owner::Register) *
           getElementBytes(tile.getType()) / 4;
  }

  bool isSecond(Operation *op) const { return llvm::is_contained(second, op); }

  Operation *getTopLevel(Operation *op) {
    return loop.getBody()->findAncestorOpInBlock(*op);
  }

  void collectDependents(Value value) {
    for (Operation *user : value.getUsers())
      if (Operation *op = getTopLevel(user); behind.insert(op).second)
        for (Value result : op->getResults())
          collectDependents(result);
  }

  scf::ForOp loop;
  ArrayRef<MmaOp> first, second;
  /// The ops that must wait for the second MMAs of the step before, and those
  /// of them that have stage 0, in order.
  DenseSet<Operation *> behind;
  SmallVector<Operation *> lastOps;
};
} // namespace

/// Gives the MMAs of `loop` their stages. A preset one that cannot be met is an
/// error, and one that can overrides the estimate of the registers.
static LogicalResult overlap(scf::ForOp loop) {
  auto mmas = llvm::to_vector(loop.getOps<MmaOp>());
  Chain chain(loop, mmas);
  // An `mma.sync` is late only beside the reads that it has prefetched.
  const auto *late = llvm::find_if(
      mmas, [](MmaOp mma) { return usesWgmma(mma) && getStage(mma) != 0; });
  if (late == mmas.end()) {
    if (!mmas.empty() && canOverlap(loop) && failed(delayWait(loop, mmas)) &&
        !hasLateOps(loop) && !llvm::errorToBool(chain.match()) && chain.fits())
      chain.assignStages();
    return success();
  }
  if (llvm::Error error =
          canOverlap(loop)
              ? chain.match()
              : tc::makeError("its loop must have only wgmmas without "
                              "promote, no stores or writes, and only TMA "
                              "copies of two or more slots"))
    return (*late)->emitOpError("cannot run a trip late: ")
           << llvm::toString(std::move(error));
  chain.assignStages();
  return success();
}

//===----------------------------------------------------------------------===//
// Anywhere else
//===----------------------------------------------------------------------===//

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
  if (pending.size() > 1)
    endBefore(pending.back()->getNextNode(), pending);
}

namespace {
struct OverlapMma : tile::impl::TileOverlapMmaBase<OverlapMma> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    bool takesTurns = false;
    WalkResult walk = kernel.walk([&](scf::ForOp loop) -> WalkResult {
      // A loop with waits has been overlapped already.
      if (loop.getOps<MmaWaitOp>().empty() && failed(overlap(loop)))
        return failure();
      takesTurns |= canStagger(loop);
      return success();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();
    if (kernel.getStaggered() && !takesTurns &&
        kernel.getOps<RolesOp>().empty()) {
      emitRemark(
          kernel.getLoc(),
          "the warpgroups do not take turns: that needs two or more, and "
          "a loop that computes between wgmmas whose buffers come by TMA");
      kernel.setStaggered(false);
    }
    getOperation().walk([](MmaOp mma) {
      if (canStartAsync(mma))
        shareWait(mma);
    });
  }
};
} // namespace
