//===- AttentionWork.h - The useful operations of attention -----*- C++ -*-===//

#ifndef TC_LIB_COMPILER_REPORT_ATTENTIONWORK_H
#define TC_LIB_COMPILER_REPORT_ATTENTIONWORK_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Each score that `causal` and `window` keep counts in two products, or in
/// five for the gradients. A KV cache counts as full.
class AttentionWork {
public:
  /// Null for any other op.
  static std::optional<AttentionWork> of(Operation *op);

  /// NaN for a dynamic size.
  double countFlops() const { return countFlops(matrices, queries, keys); }
  /// Likewise with the sizes of `scores`, which were made from the op.
  double countFlops(ScoresOp scores) const;

private:
  template <typename OpT>
  explicit AttentionWork(OpT op);

  double countFlops(double count, double rows, double columns) const;

  double matrices, queries, keys, flopsPerScore;
  /// The columns that are kept on each side of the diagonal.
  double before = HUGE_VAL, after = HUGE_VAL;
  bool isLowerRight, isBackward;
};

/// The operations of a `tc.scores` or a `tc.attend`, with no regard to masks.
double countAttentionProduct(PrimitiveOpInterface product);

} // namespace mlir::tc

#endif // TC_LIB_COMPILER_REPORT_ATTENTIONWORK_H
