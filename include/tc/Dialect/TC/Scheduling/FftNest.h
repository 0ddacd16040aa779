//===- FftNest.h - A tc.fused, as the planner sees it -----------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_FFTNEST_H
#define TC_DIALECT_TC_SCHEDULING_FFTNEST_H

#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc::fft {

/// The operands of a `tc.fused` with transforms, on memrefs, over the
/// dimensions of its problem. Neighbouring batch dimensions are merged where
/// they can be.
struct Nest {
  Problem problem;
  /// A stride is 0 along a dimension where an input broadcasts. Their own sizes
  /// do not matter.
  SmallVector<Strided> inputs;
  Strided output;
  /// The input that a ring fetches.
  std::optional<size_t> prefetched;

  static Nest of(ImplicitLocOpBuilder &b, FusedOp op);

  /// `operand` over the dimensions of a pass, where factor i steps by
  /// `weights[i]` along the transformed dimension, from `start`.
  Strided cut(ImplicitLocOpBuilder &b, Strided operand,
              ArrayRef<int64_t> weights, int64_t start = 0) const;

  /// The data between the passes of `plan`, in `base`, and the points that it
  /// takes.
  std::pair<Strided, Value> getScratch(ImplicitLocOpBuilder &b,
                                       const Plan &plan, Value base) const;
};

Transform getTransform(DftOp op);

/// From a schedule, which may be null, and back. It fails for a field that has
/// a second dimension.
llvm::Expected<Choice> getChoice(ScheduleAttr schedule);
/// It keeps the `early_launch` of `op`, which is no part of a plan.
ScheduleAttr getSchedule(FusedOp op, const Choice &choice);

/// The plan for the schedule of `op`, or an error at `op`.
FailureOr<Plan> planOrDiagnose(FusedOp op, const Problem &problem);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_SCHEDULING_FFTNEST_H
