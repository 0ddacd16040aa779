//===- Fft.h - Kernels around Fourier transforms ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_FFT_H
#define TC_DIALECT_TC_STRATEGIES_FFT_H

#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"

namespace mlir::tc {

/// The strategy of `tc.dft`.
const KernelStrategy &getFftStrategy();

namespace fft {
/// Builds a kernel for each pass of `plan`, and launches them in order.
void emitKernels(GroupOp op, const Nest &nest, const Plan &plan,
                 LaunchSite &site);
} // namespace fft

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_FFT_H
