//===- Stages.h - From a block's digits to its stages -----------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_FFT_STAGES_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_FFT_STAGES_H

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"

namespace mlir::tc::fft {

/// Gives each digit a stride that exceeds all that lies inside it by its entry
/// of `pads`, which may be empty. The input's contiguous dimension is
/// innermost.
void setStrides(BlockPlan &plan, ArrayRef<int64_t> pads);

/// Makes the stages of all runs. Returns the digits as the last one leaves
/// them.
SmallVector<Digits, 3> makeRuns(BlockPlan &plan);

/// The bytes that a thread moves for one point of the input, or of the output.
/// They are two elements if real data is packed.
int64_t getInputPointBytes(const BlockPlan &plan);
int64_t getOutputPointBytes(const BlockPlan &plan);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_FFT_STAGES_H
