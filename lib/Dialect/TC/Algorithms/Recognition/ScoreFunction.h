//===- ScoreFunction.h - A formula as attention's scoring -------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SCOREFUNCTION_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SCOREFUNCTION_H

#include "Formula.h"

namespace mlir::tc {

/// The digits of each position of a `tc.attention`.
struct AttentionAxes {
  Digits batch, kvHead, member, query, key;

  Digits getHead() const { return join({kvHead, member}); }
};

/// Whether a score function can compute `score`, and as precisely.
bool isScoreFunction(const Formula &formula, Value score);

/// Gives `op` the attributes and the region for `score`. The formula's product
/// is `factor` times that of the op.
void setScoring(AttentionOp op, const Formula &formula,
                const AttentionAxes &layout, Value score, double factor);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SCOREFUNCTION_H
