//===- StreamingSchedule.h - Tiles for streaming ----------------*- C++ -*-===//
//
// A streaming kernel is elementwise, or sweeps rows as a reduction does. Memory
// bounds it, so a few rules serve in place of a cost model.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_STREAMINGSCHEDULE_H
#define TC_DIALECT_TC_SCHEDULING_STREAMINGSCHEDULE_H

#include "tc/Dialect/TC/Scheduling/KernelSpace.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

/// The space of a streaming group, with the rows and columns of its tiles
/// chosen.
struct StreamingSpace : KernelSpace {
  StreamingSpace(ImplicitLocOpBuilder &b, GroupOp group);

  /// The dimensions that each block sweeps.
  DimSet swept;
  /// The one of those that lies along an axis, if any. The others are loops
  /// over whole tiles.
  std::optional<unsigned> row;
  /// Whether each block gathers the terms of one row of a ragged reduction.
  bool isRagged = false;

private:
  bool arrangeRagged(DimSet lengths);
  void arrangeElementwise();
  bool arrangeRows(bool needsAxis);
  void findTransposed();

  /// Whether `dim` is free for an axis that no block sweeps.
  bool isFree(unsigned dim) const { return !(swept | placed).contains(dim); }

  unsigned inputs;
  DimSet placed;
};

/// The longest rows that a block holds in its registers, if they are contiguous
/// or if they are not.
int64_t getLongestHeldRow(bool isContiguous);
/// The clocks that a kernel loses by moving `bytes` with only so many blocks.
double estimateIdleClocks(const Chip &chip, double bytes, double blocks);

/// The schedule of `group` with its missing fields, or an error at `group`.
FailureOr<ScheduleAttr> completeStreamingSchedule(GroupOp group,
                                                  const StreamingSpace &space);

/// For rows whose length is only known at run time: the bounds below which they
/// repay a kernel of their own, in rising order.
SmallVector<int64_t> getShortRowBounds(GroupOp group,
                                       const StreamingSpace &space);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_STREAMINGSCHEDULE_H
