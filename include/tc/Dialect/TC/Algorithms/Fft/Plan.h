//===- Plan.h - The passes of a Fourier transform ---------------*- C++ -*-===//
//
// A length that one block cannot hold is cut into factors, and its dimension
// into one for each. A pass transforms one of those, like a large stage:
//
//     time       j = f1·j0 + j1        pass 0 turns j0 into k0,
//     frequency  k = k0 + f0·k1        pass 1 twiddles, and turns j1 into k1
//
// So the last pass only writes with other strides, and nothing is transposed.
// Run backwards, the passes go from frequency to time. Bluestein's algorithm
// goes there and back, and turns round inside one pass.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_FFT_PLAN_H
#define TC_DIALECT_TC_ALGORITHMS_FFT_PLAN_H

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"

namespace mlir::tc::fft {

/// The fields of a `#tc.schedule`. Empty ones are still to be chosen.
struct Choice : BlockChoice {
  Factors passes;
  std::optional<int64_t> cluster;
};

struct MemoryPass {
  BlockPlan block;
  /// Which factor it transforms.
  unsigned factor = 0;
  /// Whether it runs backwards, after the passes of the later factors.
  bool isBackward = false;
};

struct Plan {
  /// Empty if one block holds a whole transform. Otherwise the problem of each
  /// pass has a dimension for each of these.
  Factors factors;
  /// Whether the factors are those of a length for Bluestein's algorithm.
  bool isPadded = false;
  /// With more than one block, the two passes are one kernel, and the second
  /// gathers from the shared memory of the first.
  int64_t cluster = 1;
  SmallVector<MemoryPass, 0> passes;
  /// The points at the end of a later transform's input that each block lets
  /// TMA bring to the L2 cache, since shared memory has no room for them.
  int64_t cachedPoints = 0;

  bool needsScratch() const { return passes.size() > 1 && cluster == 1; }
  /// The complete choice, from which `makePlan` makes this plan again.
  Choice getChoice() const;
};

/// The cheapest plan with the fewest passes that agrees with `given`, or an
/// error that names the limit. Only a problem of one transform can take
/// several.
llvm::Expected<Plan> makePlan(const Problem &problem, const Chip &chip,
                              const Choice &given);

/// Whether `problem` has a plan in which one block holds all of a transform.
bool fitsOneBlock(const Problem &problem, const Chip &chip,
                  const Choice &given);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_ALGORITHMS_FFT_PLAN_H
