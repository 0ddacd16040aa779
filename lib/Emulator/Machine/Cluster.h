//===- Cluster.h - The blocks that run together, and their scheduler ------===//
//
// A cluster runs on one host thread, a warp at a time in seeded order. The
// object is reused for each cluster that its thread takes from the grid.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_CLUSTER_H
#define TC_EMULATOR_MACHINE_CLUSTER_H

#include "Machine/Block.h"
#include "Machine/BulkStoreLog.h"
#include "Machine/Launch.h"

namespace tc::emulator {

class Cluster {
public:
  explicit Cluster(const Launch &launch);
  /// Runs the `number`th cluster of the grid to its end.
  void run(uint64_t number);

  /// A seeded number below `bound`.
  uint32_t random(uint32_t bound);
  /// Tells the scheduler that the warps which poll are not stuck.
  void noteProgress() { idleRounds = 0; }
  /// Reports a bulk copy's bytes to `barrier`, as late as the seed decides.
  void completeLater(MBarrier &barrier, const Access &write, uint32_t bytes);
  Agent newAgent(const Warp &warp, unsigned lane);

  // barrier.cluster
  void arrive(Warp &warp, bool relaxed);
  void wait(Warp &warp, Mask lanes);
  void noteExit(Warp &warp);

  /// `thread` is as in Access.
  std::string describeThread(unsigned thread) const;
  /// Reports a hazard at an instruction that ran earlier.
  [[noreturn]] void hazard(unsigned thread, uint32_t line,
                           const std::string &what) const;

  /// Runs `report` but holds its Error until the cluster ends. An uninitialised
  /// value often comes from a race, and that is the better report if it shows.
  void reportLater(const std::function<void()> &report);

  const Launch &launch;
  uint64_t number = 0;
  std::deque<Block> blocks;
  std::vector<Warp *> warps;
  /// Of all the clusters that this object has run.
  Tally tally;
  ByUse<ByteSet> touched;
  BulkStoreLog bulkStores;
  /// What releasing atomics have published.
  Clock atomicClock;

private:
  struct Copy {
    MBarrier *barrier;
    Access write;
    uint32_t bytes;
  };
  void start();
  void completeOneCopy();
  void tryRelease();
  std::string describeWait(const Warp &warp, const Path &path) const;
  [[noreturn]] void reportDeadlock() const;

  uint64_t randomState = 0;
  unsigned idleRounds = 0, liveWarps = 0, agents = 0;
  std::vector<Copy> copies;
  std::exception_ptr heldError;

  /// The number of the cluster barrier that is collecting arrivals.
  uint32_t barrierNumber = 1;
  Clock barrierArrivals, barrierReleased;
};

inline Counters &Warp::counters() const {
  return cluster.tally.instructions[current - kernel.code.data()];
}

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_CLUSTER_H
