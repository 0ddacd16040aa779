//===- Strips.h - Kernels that slide a window down an image -----*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_STRIPS_H
#define TC_DIALECT_TC_STRATEGIES_STRIPS_H

#include "tc/Dialect/TC/Scheduling/StripProblem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"

namespace mlir::tc {

/// The strategy of a convolution that `takesStrips`.
const KernelStrategy &getStripStrategy();

/// Builds and launches its kernel, for a complete schedule.
LogicalResult emitStripKernel(const Gemm &gemm, const StripProblem &problem,
                              LaunchSite &site);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_STRIPS_H
