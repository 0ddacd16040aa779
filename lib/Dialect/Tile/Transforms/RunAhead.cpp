//===- RunAhead.cpp - Multistage software pipelining of cp.async ----------===//

#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILERUNAHEAD
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Appends the ops of `loop` that compute `value`, in order. Fails unless they
/// depend only on `indices`, and pass `canRepeat`.
static LogicalResult collectSlice(scf::ForOp loop, ValueRange indices,
                                  Value value,
                                  function_ref<bool(Operation *)> canRepeat,
                                  SetVector<Operation *> &slice) {
  if (loop.isDefinedOutsideOfLoop(value) || llvm::is_contained(indices, value))
    return success();
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !canRepeat(op))
    return failure();
  if (slice.contains(op))
    return success();
  for (Value operand : op->getOperands())
    if (failed(collectSlice(loop, indices, operand, canRepeat, slice)))
      return failure();
  slice.insert(op);
  return success();
}

/// What `produce` needs from inside `loop`, but for its ring.
static FailureOr<SetVector<Operation *>>
getSlice(ProduceOp produce, scf::ForOp loop, ValueRange indices,
         function_ref<bool(Operation *)> canRepeat) {
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(produce.getRegion(), inputs);
  SetVector<Operation *> slice;
  for (Value input : inputs)
    if (failed(collectSlice(loop, indices, input, canRepeat, slice)))
      return failure();
  return slice;
}

static ProduceOp repeat(OpBuilder &b, ProduceOp produce,
                        ArrayRef<Operation *> slice, IRMapping mapping) {
  for (Operation *op : slice)
    b.clone(*op, mapping);
  return cast<ProduceOp>(b.clone(*produce, mapping));
}

/// Replaces `produce` by a pipeline prologue before `loop`, and a later step
/// after each wait. `emitStep` produces the one that is some steps on, from the
/// first or from the current one.
static void expandPipeline(
    ProduceOp produce, scf::ForOp loop,
    function_ref<void(ImplicitLocOpBuilder &, bool fromFirst, int64_t steps)>
        emitStep) {
  auto wait = cast<WaitOp>(produce->getNextNode());
  int64_t distance = produce.getRing().getType().getDepth() - 1;
  ImplicitLocOpBuilder b(produce.getLoc(), loop);
  for (int64_t step = 0; step < distance; ++step)
    emitStep(b, /*fromFirst=*/true, step);

  // The slot to fill is the one that the step before released. Filling it after
  // the wait lets one barrier serve both.
  b.setInsertionPointAfter(wait);
  emitStep(b, /*fromFirst=*/false, distance);
  wait.setAhead(distance - 1);
  produce.erase();
  b.setInsertionPointAfter(loop);
  DrainOp::create(b, wait.getRing());
}

/// Extends the pipeline into the block's next work tile. `loop` is the kernel's
/// persistent loop, or one of constant length directly inside it.
static LogicalResult pipelineAcrossWork(ProduceOp produce, scf::ForOp loop) {
  auto kernel = produce->getParentOfType<KernelOp>();
  auto isOutermost = [](Operation *op) {
    return isa<KernelOp, RolesOp>(op->getParentOp());
  };
  scf::ForOp work =
      isOutermost(loop) ? loop : dyn_cast<scf::ForOp>(loop->getParentOp());
  int64_t length =
      loop == work ? 1 : getConstantIntValue(loop.getUpperBound()).value_or(0);
  if (!kernel.getPersistent() || !work || !isOutermost(work) || length < 1 ||
      (loop != work &&
       !(isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep()))))
    return failure();
  // Only indices that the loops will reach are tried, so a division is safe.
  auto slice =
      getSlice(produce, work, {work.getInductionVar(), loop.getInductionVar()},
               isMemoryEffectFree);
  if (failed(slice))
    return failure();

  // The ring now keeps its memory through all that follows the inner loop.
  RingOp ring = produce.getRingOp();
  Operation *next = ring->getNextNode();
  ring->moveBefore(work);
  if (getFootprint(planSharedMemory(kernel)) >
      tc::getChip(kernel).sharedBytes) {
    ring->moveBefore(next);
    return failure();
  }

  expandPipeline(
      produce, work,
      [&](ImplicitLocOpBuilder &b, bool fromFirst, int64_t steps) {
        Value from = fromFirst ? work.getLowerBound() : work.getInductionVar();
        Int position = Int::i32(b, steps);
        if (!fromFirst && loop != work)
          position = position + Int(b, loop.getInductionVar()).toI32();
        Int piece = position / length * work.getStep() + from;
        Int exists = piece.lessSigned(work.getUpperBound());
        IRMapping mapping;
        mapping.map(loop.getInductionVar(),
                    Value((position % length).to(loop.getStep().getType())));
        mapping.map(work.getInductionVar(), Value(exists.select(piece, from)));
        repeat(b, produce, slice->getArrayRef(), mapping)
            .getConditionMutable()
            .assign(exists);
      });
  return success();
}

static void pipelineLoop(ProduceOp produce) {
  auto loop = dyn_cast<scf::ForOp>(produce->getParentOp());
  auto wait = dyn_cast_if_present<WaitOp>(produce->getNextNode());
  Value ring = produce.getRing();
  if (!loop || !wait || wait.getRing() != ring || produce.getCondition() ||
      produce.getRing().getType().getDepth() == 1 ||
      !loop.isDefinedOutsideOfLoop(ring) ||
      succeeded(pipelineAcrossWork(produce, loop)))
    return;

  auto slice = getSlice(produce, loop, loop.getInductionVar(), isPure);
  if (failed(slice)) {
    emitRemark(
        produce.getLoc(),
        "this copy cannot be software-pipelined: its indices depend on a value "
        "that the loop carries, or on an op that may be undefined");
    return;
  }
  expandPipeline(produce, loop,
                 [&](ImplicitLocOpBuilder &b, bool fromFirst, int64_t steps) {
                   Value from = fromFirst ? loop.getLowerBound()
                                          : loop.getInductionVar();
                   IRMapping mapping;
                   mapping.map(loop.getInductionVar(),
                               Value(Int(b, loop.getStep()) * steps + from));
                   repeat(b, produce, slice->getArrayRef(), mapping);
                 });
}

namespace {
struct RunAhead : tile::impl::TileRunAheadBase<RunAhead> {
  void runOnOperation() override {
    SmallVector<ProduceOp> producers;
    getOperation().walk([&](ProduceOp produce) {
      if (!produce.getRingOp().hasMbarriers())
        producers.push_back(produce);
    });
    llvm::for_each(producers, pipelineLoop);
  }
};
} // namespace
