//===- ScheduleFit.h - What a chip can hold ---------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_SCHEDULEFIT_H
#define TC_DIALECT_TC_SCHEDULING_SCHEDULEFIT_H

#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

namespace mlir::tc {

/// Fewer stages cannot hide the latency of global memory.
inline constexpr int64_t kEnoughStages = 3;

/// The most shared memory for each of two blocks. The driver keeps 1 KiB of
/// each.
inline int64_t getHalfShared(const Chip &chip) {
  return (chip.sharedBytes - 1024) / 2;
}

/// Fits the schedules of one problem to a chip's registers and shared memory.
class ScheduleFit {
public:
  ScheduleFit(const MatmulProblem &problem, const Chip &chip);

  /// Fills in the warps, the tile's K and the stages around a tile's M and N,
  /// or names the limit that is broken.
  llvm::Expected<Schedule> complete(tile::Coord tile, Schedule schedule) const;

  /// Whether the accumulators leave enough registers for the rest of the
  /// kernel, so that it should not spill.
  bool hasHeadroom(const Schedule &schedule) const;

  /// The registers of one thread's accumulators.
  int64_t countAccumulatorRegisters(const Schedule &schedule) const;

private:
  tile::WarpTiling getTiling(const Schedule &schedule) const;
  SmallVector<tile::Coord> getWarpGrids(Schedule schedule) const;
  llvm::Error checkWarps(const Schedule &schedule) const;
  llvm::Error chooseWarps(Schedule &schedule) const;
  llvm::Error checkRows(tile::Coord tile) const;
  int64_t getDepthUnit() const;
  bool isTooDeep(int64_t depth) const;
  int64_t chooseDepth(Schedule schedule) const;
  int64_t chooseStages(const Schedule &schedule) const;

  const MatmulProblem &problem;
  const Chip &chip;
  int64_t bytes;
  bool wgmma, splitF32;
  /// Whether each K step accumulates on its own, and is then added in f32.
  bool promotes;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SCHEDULEFIT_H
