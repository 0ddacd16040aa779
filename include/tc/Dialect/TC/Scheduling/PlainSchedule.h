//===- PlainSchedule.h - Schedules without Tensor Cores ---------*- C++ -*-===//
//
// A plain op has neither products nor transforms: it is elementwise, or reduces
// along rows. Memory bounds it, so a few rules serve in place of a cost model.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_PLAINSCHEDULE_H
#define TC_DIALECT_TC_SCHEDULING_PLAINSCHEDULE_H

#include "tc/Dialect/TC/Utils/LoopNest.h"

namespace mlir::tc {

inline bool isPlain(FusedOp op) {
  return op.getFactors().empty() && op.getTransforms().empty();
}

/// The schedule of `op` with its missing fields, or an error at `op`.
FailureOr<ScheduleAttr> completePlainSchedule(FusedOp op, const LoopNest &nest);

/// For rows whose length is only known at run time: the bounds below which they
/// repay a kernel of their own, in rising order.
SmallVector<int64_t> getShortRowBounds(FusedOp op, const LoopNest &nest);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_PLAINSCHEDULE_H
