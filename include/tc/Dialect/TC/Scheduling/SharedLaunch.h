//===- SharedLaunch.h - Groups that share a launch --------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_SHAREDLAUNCH_H
#define TC_DIALECT_TC_SCHEDULING_SHAREDLAUNCH_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// An integer on a group. Neighbouring groups of a block that have the same one
/// run at the same time, in one launch.
inline constexpr llvm::StringLiteral kLaunchAttrName = "launch";

/// Whether the kernel of `group`, which has its schedule, only loads, computes
/// and stores.
bool canShareLaunch(GroupOp group);
/// Whether two such groups have the same kind of block.
bool haveSameBlocks(GroupOp first, GroupOp second);

/// The group after `group` in its launch, or null.
GroupOp getNextInLaunch(GroupOp group);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SHAREDLAUNCH_H
