//===- Algorithms.h - Which algorithm convolves -----------------*- C++ -*-===//
//
// The plans and their costs are plain numbers, without IR.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_CONV_ALGORITHMS_H
#define TC_DIALECT_TC_ALGORITHMS_CONV_ALGORITHMS_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

enum class ConvAlgorithm { ImplicitGemm, Winograd, Fft };

struct ConvProblem {
  static ConvProblem of(ConvOp op);

  /// The positions of the window along each spatial dimension, which must be
  /// static.
  SmallVector<int64_t> getPositions() const;

  /// Channels last. Sizes may be dynamic.
  SmallVector<int64_t> image, filter;
  tile::WindowAttr window;
  int64_t groups;
  Type operand;
  /// Whether f32 operands are rounded to tf32.
  bool tf32;
};

/// The transforms of an FFT convolution. The first spatial dimension is cut
/// into overlapping blocks, so that the filter's spectrum stays small.
struct FftConvPlan {
  /// For each spatial dimension.
  SmallVector<int64_t> lengths;
  /// How many blocks there are, and how many positions each gives.
  int64_t blocks, hop;
  /// Whether one kernel transforms a block, multiplies it and transforms it
  /// back. If there is only one block, its padding is not stored either.
  bool isOnChip = false;
};

/// Fails, saying why, unless `algorithm` can compute `problem`.
llvm::Error checkApplies(ConvAlgorithm algorithm, const ConvProblem &problem,
                         const Chip &chip);

/// The cheapest plan, for a problem that the algorithm applies to.
FftConvPlan planFftConv(const ConvProblem &problem, const Chip &chip);

/// An algorithm, and how many times as fast as an implicit GEMM it is estimated
/// to be.
struct ConvSpeedup {
  ConvAlgorithm algorithm;
  double factor;
};

/// The algorithm to suggest in place of an implicit GEMM, if one is much
/// faster.
std::optional<ConvSpeedup> findFasterAlgorithm(const ConvProblem &problem,
                                               const Chip &chip);

/// The algorithm of `op`. `"auto"` is an implicit GEMM, the only one in which a
/// pixel reaches no output but those whose window holds it.
ConvAlgorithm getAlgorithm(ConvOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_CONV_ALGORITHMS_H
