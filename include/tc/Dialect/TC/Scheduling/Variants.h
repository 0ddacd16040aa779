//===- Variants.h - Schedules for the ranges of a dynamic size --*- C++ -*-===//
//
// No one schedule suits a GEMM of 8 rows and one of 8192. So a dynamic size
// gets a few variants, each a kernel, among which the host function picks.
// Waves come and go as the size grows, so one variant may serve several ranges.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_VARIANTS_H
#define TC_DIALECT_TC_SCHEDULING_VARIANTS_H

#include "tc/Dialect/TC/Scheduling/Schedule.h"

namespace mlir::tc {

/// The size of a GEMM that its variants tell apart.
struct DynamicSize {
  /// `m`, `n` or `batch`.
  int64_t MatmulProblem::*field;
  /// The field is this many times the size.
  int64_t scale = 1;
  /// The size is a multiple of `unit`, and no more than `bound`.
  int64_t unit = 1, bound = INT64_MAX;
  /// Whether the problem has other sizes that are guesses.
  bool hasCompany = false;
};

struct ScheduleRange {
  /// The range ends with this size, and starts after the one before it. The
  /// last has no end.
  int64_t last;
  /// An index of `ScheduleVariants::schedules`.
  size_t schedule;
};

struct ScheduleVariants {
  SmallVector<Schedule, 0> schedules;
  SmallVector<ScheduleRange> ranges;
};

/// A few complete schedules that agree with `given`, of which one is estimated
/// to be near the best at any value of `size`. Empty if none fits the chip.
ScheduleVariants chooseVariants(const MatmulProblem &problem, const Chip &chip,
                                const Schedule &given, const DynamicSize &size);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_VARIANTS_H
