//===- SelectSchedule.cpp - A schedule for each op ------------------------===//

#include "tc/Dialect/TC/Scheduling/PlainSchedule.h"
#include "tc/Dialect/TC/Scheduling/Problem.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSELECTSCHEDULE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void explainChoice(FusedOp op) {
  MatmulProblem problem = MatmulProblem::of(op);
  Chip chip = getDeviceChip(op);
  Schedule schedule = Schedule::of(op.getScheduleAttr());
  KernelMemory memory(problem, chip, schedule);
  Estimate cost = estimate(problem, chip, schedule);
  if (cost.usefulProducts == 0)
    return;
  emitRemark(op.getLoc(), "chose ")
      << op.getScheduleAttr()
      << llvm::formatv(" for M = {0}, N = {1}, K = {2}{3}: ", problem.m,
                       problem.n,
                       problem.k * std::max<int64_t>(problem.taps, 1),
                       problem.isDynamic ? " (guessed)" : "")
      << llvm::formatv("{0} blocks of {1} shared bytes{2} ", cost.blocks,
                       memory.getBytes(),
                       memory.isPersistent() ? " (persistent)" : "")
      << llvm::formatv("in {0} wave{1} use {2:P0} of {3} multiprocessors, ",
                       cost.waves, cost.waves == 1 ? "" : "s",
                       cost.waveEfficiency, chip.card.multiprocessors)
      << llvm::formatv("{0:P0} of the work is padding, and by an estimate it "
                       "is bound by {1}",
                       1 - cost.usefulProducts / cost.paddedProducts,
                       cost.limit);
}

/// Replaces `op` by a copy for each bound on its rows, and one for the rest.
static SmallVector<FusedOp> branchOnLength(FusedOp op,
                                           ArrayRef<int64_t> bounds) {
  SmallVector<FusedOp> copies;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (int64_t bound : bounds) {
    tile::Int length(b, op.getFirstReduction().getLength());
    // The bound then shows in the definition of the length.
    Value bounded = length.minSigned(bound);
    auto fits =
        scf::IfOp::create(b, length < bound + 1, /*withElseRegion=*/true);
    b.setInsertionPointToStart(fits.thenBlock());
    for (ReduceOp reduce :
         copies.emplace_back(cast<FusedOp>(b.clone(*op))).getOps<ReduceOp>())
      reduce.getLengthMutable().set(bounded);
    op->moveBefore(fits.elseYield());
    b.setInsertionPoint(op);
  }
  copies.push_back(op);
  return copies;
}

static LogicalResult selectPlain(FusedOp op) {
  ScratchBuilder b(op);
  for (FusedOp copy :
       branchOnLength(op, getShortRowBounds(op, LoopNest::of(b, op)))) {
    FailureOr<ScheduleAttr> schedule =
        completePlainSchedule(copy, LoopNest::of(b, copy));
    if (failed(schedule))
      return failure();
    copy.setScheduleAttr(*schedule);
  }
  return success();
}

namespace {
struct SelectSchedule : tc::impl::TCSelectScheduleBase<SelectSchedule> {
  using Base::Base;

  LogicalResult select(FusedOp op,
                       llvm::StringMap<ScheduleAttr> &chosen) const {
    if (!op.getInto())
      return op.emitOpError("has no strides yet; run tc-bufferize first");
    if (isPlain(op))
      return selectPlain(op);
    // A model's layers repeat a few problems, which are searched once each.
    ScheduleAttr &known = chosen[describeProblem(op)];
    if (known) {
      op.setScheduleAttr(known);
      return success();
    }
    FailureOr<SmallVector<ScheduleAttr>> ranked = rankSchedules(op);
    if (failed(ranked))
      return failure();
    bool hadTile = op.getSchedule() && !op.getSchedule()->getTile().empty();
    known = ranked->front();
    op.setScheduleAttr(known);
    if ((explainGiven || (explain && !hadTile)) && !op.isDepthwise())
      explainChoice(op);
    return success();
  }

  void runOnOperation() override {
    llvm::StringMap<ScheduleAttr> chosen;
    SmallVector<FusedOp> ops;
    getOperation().walk([&](FusedOp op) { ops.push_back(op); });
    for (FusedOp op : ops)
      if ((op.getNumProducts() || isPlain(op)) && failed(select(op, chosen)))
        signalPassFailure();
  }
};
} // namespace
