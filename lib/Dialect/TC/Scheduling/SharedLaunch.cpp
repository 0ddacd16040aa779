//===- SharedLaunch.cpp - Groups that share a launch ----------------------===//

#include "tc/Dialect/TC/Scheduling/SharedLaunch.h"

#include "tc/Dialect/TC/Scheduling/StreamingSchedule.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::canShareLaunch(GroupOp group) {
  if (!group.isOnMemory() || !group.getSchedule() ||
      llvm::is_contained(group.getStaticSizes(), 0) ||
      llvm::any_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
        return each.getStrategy() || each.fetchesOperands() || each.sweeps();
      }))
    return false;
  ScratchBuilder b(group);
  return StreamingSpace(b, group).transposed.empty();
}

bool tc::haveSameBlocks(GroupOp first, GroupOp second) {
  ScheduleAttr one = first.getScheduleAttr(), other = second.getScheduleAttr();
  return one.getWarps() == other.getWarps() &&
         one.getEarlyLaunch() == other.getEarlyLaunch();
}

GroupOp tc::getNextInLaunch(GroupOp group) {
  Attribute launch = group->getAttr(kLaunchAttrName);
  for (Operation *op = group->getNextNode(); op && launch;
       op = op->getNextNode())
    if (auto next = dyn_cast<GroupOp>(op))
      return next->getAttr(kLaunchAttrName) == launch ? next : nullptr;
  return nullptr;
}
