//===- ScheduleCost.h - The cost model --------------------------*- C++ -*-===//
//
// A block's step along K takes as long as the busiest unit needs: the Tensor
// Cores, shared memory, the L2 cache, or the ALUs for a prologue. A tile is its
// steps and its epilogue, and a launch is waves of tiles, or the traffic of
// device memory if that takes longer. None of the constants has been fitted to
// a GPU.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_SCHEDULECOST_H
#define TC_DIALECT_TC_SCHEDULING_SCHEDULECOST_H

#include "tc/Dialect/TC/Scheduling/ScheduleFit.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"

namespace mlir::tc {

/// By how much an estimate must favour a schedule that has a certain cost, such
/// as idle multiprocessors or the workspace of split-K.
inline constexpr double kClearGain = 1.25;

struct Estimate {
  double clocks = 0;
  /// Whether the card's peak rates would take longer than a launch's latency.
  bool outlastsLaunch = false;
  /// What limits it, as in "bound by the L2 cache".
  StringRef limit;
  /// The blocks of all launches, and the waves in which the card runs them.
  int64_t blocks = 0, waves = 0;
  /// The share of the multiprocessors' time in which they have a block.
  double waveEfficiency = 1;
  /// The multiply-adds that Tensor Cores make, padding included, and those that
  /// the result needs. A 3xTF32 multiply-add counts as one.
  double paddedProducts = 0, usefulProducts = 0;
  /// How long the K loops of the busiest multiprocessor use its shared memory,
  /// and how long its epilogues do.
  double sharedClocks = 0, stagingClocks = 0;
  /// Whether the K loops alone keep the kernel from the roofline.
  bool crowdsSharedMemory = false;
  /// For a kernel that device memory should limit: the share of that time for
  /// which shared memory is busy. It is 0 for any other.
  double sharedShare = 0;
  /// How long a heavy epilogue issues instructions while the Tensor Cores wait
  /// to start the next tile.
  double exposedClocks = 0;
};

/// Scores the schedules that share a tile, its warps and its stages.
class CostModel {
public:
  CostModel(const MatmulProblem &problem, const Chip &chip,
            const Schedule &schedule);

  /// `schedule` may differ from the first in its cluster, split and tail.
  Estimate estimate(const Schedule &schedule) const;

  /// The tiles along M and N.
  tile::Coord getTiles() const { return tiles; }
  /// The last `count` rows or columns of them.
  Tail getTail(int64_t count) const;
  /// The K steps that split-K shares out.
  int64_t getSteps() const { return steps; }
  /// How many clusters of `size` blocks make a wave, in which each block has a
  /// multiprocessor.
  int64_t countClustersInWave(int64_t size) const;
  /// Whether a further launch must combine the tiles' reductions.
  bool hasPartialReductions() const { return getPartialBytes() > 0; }

private:
  struct Clocks {
    double count;
    StringRef limit;
    /// Of a K step, those in which shared memory is busy.
    double shared = 0;
  };
  Clocks getStep(tile::Coord cluster, double l2Rate) const;
  int64_t countInstructionsAcross() const;
  double getPrologueClocks() const;
  double getPartialBytes() const;
  double countEpilogues() const;
  double getEpilogue(double l2Rate, bool isWhole) const;
  double getInputFetch(double l2Rate) const;
  double getSplitKReduction(int64_t partials, int64_t blocks,
                            double l2Rate) const;
  double getRowSumExcess(int64_t partials) const;
  Estimate getLaunch(tile::Coord counts, tile::Coord cluster,
                     int64_t partials) const;

  const MatmulProblem &problem;
  const Card &card;
  const Chip &chip;
  Schedule schedule;
  SmallVector<StepInput> inputs;
  bool wgmma, usesTma, splitsOnce;
  Residence residence;
  tile::Coord tiles;
  /// With a halo, each of `steps` is a run of `stepsEach`.
  int64_t steps, stepsEach;
  /// With patches, a step has several taps.
  int64_t tapsInStep;
  int64_t chunks, consumers;
  /// Of the inputs that TMA fetches for each element of a whole tile.
  int64_t fetchedBytes = 0;
  /// Whether those leave room for only one staging buffer.
  bool stagesSerially = false;
  /// Whether a multiprocessor has room for two blocks.
  bool fitsTwice;
};

/// For a complete schedule.
inline Estimate estimate(const MatmulProblem &problem, const Chip &chip,
                         const Schedule &schedule) {
  return CostModel(problem, chip, schedule).estimate(schedule);
}

/// The bytes that are loaded for A and for the Bs, and those of the results.
std::array<double, 3> getOperandBytes(const MatmulProblem &problem);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SCHEDULECOST_H
