//===- FftNest.h - A tc.group, as the planner sees it -----------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_FFTNEST_H
#define TC_DIALECT_TC_SCHEDULING_FFTNEST_H

#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc::fft {

/// The operands of a `tc.group` with transforms, on memrefs, over the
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

  static Nest of(ImplicitLocOpBuilder &b, GroupOp op);

  /// The data between the passes of `plan`, in `base`, and the points that it
  /// takes.
  std::pair<Strided, Value> getScratch(ImplicitLocOpBuilder &b,
                                       const Plan &plan, Value base) const;
};

/// For each dimension of `group`, that of its result which it is, or which its
/// transforms turn it into.
SmallVector<unsigned> getAxes(GroupOp group);
/// The transforms of `group`, in order, along the dimensions of its result.
SmallVector<Transform> getTransforms(GroupOp group);
/// Gives `problem` the precision of `group`, and the work of its other ops.
void describeArithmetic(GroupOp group, Problem &problem);
/// The transforms cut the region into segments, each of which ends in a
/// transform or in the terminator. These are the ends of those that use
/// `value`.
SmallVector<Operation *> getSegmentEnds(Value value);

/// From a schedule, which may be null, and back. It fails for a field that has
/// a second dimension.
llvm::Expected<Choice> getChoice(ScheduleAttr schedule);
/// It keeps the `early_launch` of `op`, which is no part of a plan.
ScheduleAttr getSchedule(GroupOp op, const Choice &choice);

/// The plan for the schedule of `op`, or an error at `op`.
FailureOr<Plan> planOrDiagnose(GroupOp op, const Problem &problem);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_SCHEDULING_FFTNEST_H
