//===- Radices.h - Cutting a length into factors ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_ALGORITHMS_FFT_RADICES_H
#define TC_DIALECT_TC_ALGORITHMS_FFT_RADICES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace mlir::tc::fft {

using Factors = SmallVector<int64_t, 4>;

/// Whether stages can transform `length` as it is: no prime factor exceeds the
/// largest radix. Any other length needs Bluestein's algorithm.
bool isSmooth(int64_t length);

/// Whether the prime factors of `length` are so small that a library for CPUs
/// would take each of them directly, and not by Bluestein's algorithm.
bool hasModeratePrimes(int64_t length);

/// The side of a radix's matrix, which Tensor Cores take in steps of 8.
int64_t getPaddedRadix(int64_t radix);

/// The most promising sets of radices for a smooth length, each in ascending
/// order. The largest radix decides on the registers, so there are some for
/// each size of it.
SmallVector<Factors> getRadixSets(int64_t length, bool tensorCores);

/// The orders of the ascending `radices` that differ in their first or their
/// last, which are the stages that touch global memory.
SmallVector<Factors> getOrders(Factors radices);

/// The most promising smooth lengths to which Bluestein's algorithm can pad
/// `length`. The shortest is among them.
Factors getPaddedLengths(int64_t length);

/// The most even ways to write `length` as `count` factors, each in every
/// order.
SmallVector<Factors> getEvenFactors(int64_t length, int count);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_ALGORITHMS_FFT_RADICES_H
