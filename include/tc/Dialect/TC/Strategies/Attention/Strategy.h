//===- Strategy.h - Kernels around attention --------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_ATTENTION_STRATEGY_H
#define TC_DIALECT_TC_STRATEGIES_ATTENTION_STRATEGY_H

#include "tc/Dialect/TC/Strategies/Strategy.h"

namespace mlir::tc {

const KernelStrategy &getAttentionStrategy();

/// Builds the kernel of a group that has its schedule, and launches it.
LogicalResult emitAttentionKernel(GroupOp group, LaunchSite &site);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_ATTENTION_STRATEGY_H
