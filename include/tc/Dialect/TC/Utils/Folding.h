//===- Folding.h - Simplifying without changing a value ---------*- C++ -*-===//
//
// MLIR's pattern drivers fold every op that they visit, and some of upstream's
// folders and patterns change what an op computes:
//
//   log(exp z) -> z                       loses the wrap of the phase
//   (a + b) - b -> a, z * 1 -> z          on complex numbers, which round
//   index_cast(index_cast n) -> n         through a narrower integer
//   truncf(sitofp n) -> sitofp n          rounds once instead of twice
//   atan2(0, 0) -> NaN                    where C gives 0
//   448 + 448 -> NaN                      in f8E4M3FN, where kernels saturate
//
// So a pass that may meet a user's ops never lets a driver fold. A greedy
// rewrite goes through `applyPatternsExactly`, and a dialect conversion sets
// `DialectConversionFoldingMode::Never`.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_FOLDING_H
#define TC_DIALECT_TC_UTILS_FOLDING_H

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::tc {

/// Adds the canonicalization patterns of all loaded dialects. Of `arith`,
/// `math` and `complex`, only the ops on a list contribute theirs.
void populateExactCanonicalizations(RewritePatternSet &patterns);

/// Whether the folder of `op` is known to keep its value.
bool hasExactFolder(Operation *op);

/// Adds a pattern that folds those ops.
void populateExactFolds(RewritePatternSet &patterns);

/// Like `applyPatternsGreedily`, but the driver itself folds nothing, and
/// integer ops first lose their `overflow` and `exact` flags. It stops quietly
/// at its limit of iterations.
void applyPatternsExactly(Operation *root,
                          const FrozenRewritePatternSet &patterns);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_FOLDING_H
