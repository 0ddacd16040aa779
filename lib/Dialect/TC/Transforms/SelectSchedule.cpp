//===- SelectSchedule.cpp - Complete the schedule of each group -----------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Strategies/Problem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSELECTSCHEDULE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

namespace {
struct SelectSchedule : tc::impl::TCSelectScheduleBase<SelectSchedule> {
  using Base::Base;
  /// A model's layers repeat a few problems, which are searched once each.
  using Chosen = llvm::StringMap<ScheduleAttr>;

  LogicalResult choose(GroupOp group, Chosen &chosen) const {
    std::optional<std::string> problem = describeProblem(group);
    if (ScheduleAttr known = problem ? chosen.lookup(*problem) : nullptr) {
      group.setScheduleAttr(known);
      return success();
    }
    const KernelStrategy &strategy = getStrategy(group);
    FailureOr<SmallVector<ScheduleAttr>> ranked =
        strategy.rankSchedules(group, /*count=*/1);
    if (failed(ranked))
      return failure();
    ScheduleAttr given = group.getScheduleAttr();
    group.setScheduleAttr(ranked->front());
    if (problem)
      chosen[*problem] = ranked->front();
    if (explainGiven || (explain && !(given && !given.getTile().empty())))
      strategy.explain(group);
    return success();
  }

  LogicalResult select(GroupOp group, Chosen &chosen) const {
    if (failed(verifyLowerable(group)))
      return failure();
    const KernelStrategy &strategy = getStrategy(group);
    for (GroupOp copy : strategy.specialize(group)) {
      if (failed(choose(copy, chosen)))
        return failure();
      if (GroupOp next = strategy.prepare(copy);
          next && failed(select(next, chosen)))
        return failure();
    }
    return success();
  }

  void runOnOperation() override {
    Chosen chosen;
    for (GroupOp group : getHostOps<GroupOp>(getOperation()))
      if (failed(select(group, chosen)))
        signalPassFailure();
  }
};
} // namespace
