//===- Strategy.h - Kernels around a GEMM -----------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_STRATEGY_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_STRATEGY_H

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"

namespace mlir::tc {

/// The strategy of `tc.contract`.
const KernelStrategy &getGemmStrategy();

/// Builds and launches the kernels of a GEMM with a complete schedule: one, or
/// up to three if its K is split.
void emitGemmKernels(const Gemm &gemm, const GemmSpace &space,
                     LaunchSite &site);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_STRATEGY_H
