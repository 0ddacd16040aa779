//===- RunAhead.cpp - Skewing cp.async rings ------------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILERUNAHEAD
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Appends the ops of `loop` that compute `value`, in order. Fails unless they
/// can run for any value of the induction variable, at any time.
static LogicalResult collectSlice(scf::ForOp loop, Value value,
                                  SetVector<Operation *> &slice) {
  if (loop.isDefinedOutsideOfLoop(value) || value == loop.getInductionVar())
    return success();
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !isPure(op))
    return failure();
  if (slice.contains(op))
    return success();
  for (Value operand : op->getOperands())
    if (failed(collectSlice(loop, operand, slice)))
      return failure();
  slice.insert(op);
  return success();
}

static void runAhead(ProduceOp produce) {
  auto loop = dyn_cast<scf::ForOp>(produce->getParentOp());
  auto wait = dyn_cast_if_present<WaitOp>(produce->getNextNode());
  Value ring = produce.getRing();
  int64_t distance = produce.getRing().getType().getDepth() - 1;
  if (!loop || !wait || wait.getRing() != ring || distance == 0 ||
      !loop.isDefinedOutsideOfLoop(ring))
    return;

  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(produce.getRegion(), inputs);
  SetVector<Operation *> slice;
  if (llvm::any_of(inputs, [&](Value input) {
        return failed(collectSlice(loop, input, slice));
      })) {
    emitRemark(produce.getLoc(),
               "this copy cannot start early: its indices depend on a value "
               "that the loop carries, or on an op that may be undefined");
    return;
  }
  slice.insert(produce);

  ImplicitLocOpBuilder b(produce.getLoc(), loop);
  auto produceStep = [&](Value from, int64_t steps) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(),
                Value(Int(b, loop.getStep()) * steps + from));
    for (Operation *op : slice)
      b.clone(*op, mapping);
  };
  for (int64_t step = 0; step < distance; ++step)
    produceStep(loop.getLowerBound(), step);

  // The slot to fill is the one that the step before released. Filling it after
  // the wait lets one barrier serve both.
  b.setInsertionPointAfter(wait);
  produceStep(loop.getInductionVar(), distance);
  wait.setAhead(distance - 1);
  produce.erase();

  b.setInsertionPointAfter(loop);
  DrainOp::create(b, ring);
}

namespace {
struct RunAhead : tile::impl::TileRunAheadBase<RunAhead> {
  void runOnOperation() override {
    SmallVector<ProduceOp> producers;
    getOperation().walk([&](ProduceOp produce) {
      if (!produce.getRingOp().hasMbarriers())
        producers.push_back(produce);
    });
    llvm::for_each(producers, runAhead);
  }
};
} // namespace
