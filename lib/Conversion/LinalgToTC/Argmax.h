//===- Argmax.h - Reductions that select an element -------------*- C++ -*-===//
//
// Each front end writes an argmax or an argmin with comparisons of its own.
// Such a body sees only how the element and the best so far are ordered, so
// running it once on each ordering tells all that it does.
//
// The kernel packs a key that is ordered like the element, and a rank that is
// ordered like its claim in a tie, into one i64:
//
//   | key, 32 bits | ~position if the first wins a tie, else position + 1 |
//
// The maximum of those is an ordinary reduction, so it can be spread over
// blocks or be a GEMM's epilogue. An element of 64 bits takes two rounds
// instead.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_ARGMAX_H
#define TC_LIB_CONVERSION_LINALGTOTC_ARGMAX_H

#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// The part of a reduction's body that keeps the greatest or the least `term`
/// in the accumulator `best`, and that element's `label` in `at`.
struct Argmax {
  /// Which of several equal terms wins.
  enum class Tie { First, Last, LeastLabel, GreatestLabel };

  /// The argmax that the accumulator `total` of `op` is a part of.
  static std::optional<Argmax> match(linalg::LinalgOp op, BlockArgument total);

  /// The final value of `at`, in a group that reduces `along`. `values` has the
  /// group's copies of the four values below. It lacks an accumulator that has
  /// no initial value, and may lack a label that is the position.
  Value emitLabel(ImplicitLocOpBuilder &b, ArrayRef<int64_t> along,
                  IRMapping values) const;

  Value term, best;
  /// Both are null in a maximum without an index.
  Value label, at;
  /// The ops that lead from those to the next `best` and `at`, in order.
  SmallVector<Operation *> steps;
  Value nextAt;

  /// This gives the best term, and so says whether a NaN wins or loses.
  tile::Combiner combiner = tile::Combiner::MaxS;
  /// A NaN among the terms loses, but one that `best` starts with stays.
  bool keepsInitialNan = false;
  Tie numbersTie = Tie::First, nansTie = Tie::First;
  bool hasUnsignedLabels = false;
  /// The label counts along the only reduced loop.
  bool labelIsPosition = false;
};

/// Whether the float `value` is a NaN. An integer never is.
Value createIsNan(ImplicitLocOpBuilder &b, Value value);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_ARGMAX_H
