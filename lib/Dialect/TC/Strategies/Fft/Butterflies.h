//===- Butterflies.h - One stage, on Tensor Cores ---------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H

#include "Tiles.h"
#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"

#include <complex>

namespace mlir::tc::fft {

/// The matrices and twiddle factors of all stages of `plan`.
std::vector<std::complex<float>> computeTables(const BlockPlan &plan);

/// Transforms one digit of the points in the buffer `work`. The buffer `tables`
/// holds what `computeTables` gives.
void emitStage(ImplicitLocOpBuilder &b, const BlockPlan &plan,
               const Stage &stage, bool inverse, Value work, Value tables);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H
