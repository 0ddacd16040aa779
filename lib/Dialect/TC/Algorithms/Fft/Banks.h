//===- Banks.h - Laying a block's data over the banks -----------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_FFT_BANKS_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_FFT_BANKS_H

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"

namespace mlir::tc::fft {

/// Pads the strides and orders the butterflies so that few accesses meet in a
/// bank, in at most `sharedBytes`.
void avoidConflicts(BlockPlan &plan, int64_t sharedBytes);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_FFT_BANKS_H
