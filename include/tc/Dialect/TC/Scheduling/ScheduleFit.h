//===- ScheduleFit.h - What a chip can hold ---------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_SCHEDULEFIT_H
#define TC_DIALECT_TC_SCHEDULING_SCHEDULEFIT_H

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

namespace mlir::tc {

/// Fewer stages cannot hide the latency of global memory.
inline constexpr int64_t kEnoughStages = 3;

/// The most shared memory for each of two blocks. The driver keeps 1 KiB of
/// each.
inline int64_t getHalfShared(const Chip &chip) {
  return (chip.sharedBytes - 1024) / 2;
}

/// The registers and the shared memory that the schedules of one problem take.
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

  /// The epilogue subtile: the piece of the result that is staged in shared
  /// memory at a time.
  tile::Coord getChunk(const Schedule &schedule) const;

  /// The shared memory of a block of the first launch.
  int64_t getFootprint(const Schedule &schedule) const;

private:
  tile::WarpTiling getTiling(const Schedule &schedule) const;
  SmallVector<tile::Coord> getWarpGrids(Schedule schedule) const;
  llvm::Error checkWarps(const Schedule &schedule) const;
  llvm::Error chooseWarps(Schedule &schedule) const;
  bool isTooDeep(int64_t depth) const;
  int64_t chooseDepth(Schedule schedule) const;
  bool reducesInCluster(const Schedule &schedule) const;
  SmallVector<int64_t> getStaging(const Schedule &schedule,
                                  int64_t chunks) const;
  int64_t place(const Schedule &schedule, ArrayRef<int64_t> afterLoop) const;
  int64_t countStages(Schedule schedule, int64_t most, int64_t chunks,
                      int64_t room) const;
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
