//===- FftCandidates.h - Schedules worth timing -----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_FFTCANDIDATES_H
#define TC_DIALECT_TC_SCHEDULING_FFTCANDIDATES_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc::fft {

/// The planner's schedule for the transforms of `op`, which is on memrefs, and
/// then those that differ from it in their butterflies, strip, warps, stages or
/// radices. All agree with the fields that `op` gives. Planning is slow, so it
/// stops at `count`.
FailureOr<SmallVector<ScheduleAttr>> listSchedules(GroupOp op, size_t count);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_SCHEDULING_FFTCANDIDATES_H
