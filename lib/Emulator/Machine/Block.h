//===- Block.h - A thread block: its warps, memory and barriers -----------===//

#ifndef TC_EMULATOR_MACHINE_BLOCK_H
#define TC_EMULATOR_MACHINE_BLOCK_H

#include "Machine/Counters.h"
#include "Machine/MBarrier.h"

#include <deque>

namespace tc::emulator {

constexpr unsigned namedBarrierCount = 16;

/// A shared address holds its block's rank in the cluster above these bits.
constexpr unsigned sharedOffsetBits = 24;

/// What bar.red computes over the threads' predicates.
struct BarrierVote {
  unsigned threads = 0, yes = 0;
};

class Block {
public:
  Block(Cluster &cluster, unsigned rank);
  void start(Dim3 position);

  uint32_t window() const { return rank << sharedOffsetBits; }
  bool owns(unsigned warp) const { return warp - firstWarp < warpCount; }
  bool hasExited() const { return liveWarps == 0; }
  Bytes shared(uint32_t offset) {
    return Bytes{memory.data(), memory.data() + sharedEnd} + offset;
  }

  /// Arrives at a named barrier for `threads` threads, or all if that is 0. If
  /// given, `onRelease` is called when the barrier lets this warp go.
  void arrive(Warp &warp, unsigned id, unsigned threads, BarrierVote vote = {},
              std::function<void(BarrierVote)> onRelease = {});
  std::string describeBarrier(unsigned id) const;

  MBarrier &initMBarrier(Warp &warp, unsigned lane, uint32_t offset);
  /// The mbarrier at `offset`, whose initialisation `warp` must know of.
  MBarrier &mbarrier(Warp &warp, unsigned lane, uint32_t offset,
                     bool forCopy = false);
  const MBarrier &mbarrierAt(uint32_t offset) const {
    return mbarriers.at(offset);
  }

  /// Checks that this block is sure to be running while a warp of another block
  /// touches it. Its exit checks the other half of that.
  void noteRemoteAccess(Warp &warp, unsigned lane);
  void noteExit(Warp &warp);

  /// Hands free registers to the warps that wait for them.
  void grantRegisters();

  /// Takes the retries out of the visits of the loops that poll an mbarrier.
  /// How many there are depends only on the order in which warps ran.
  void discountRetries();

  Cluster &cluster;
  const unsigned rank, warpCount, firstWarp;
  const uint32_t sharedStart, sharedEnd;
  Dim3 position;
  std::deque<Warp> warps;
  RaceDetector races;
  /// Registers that setmaxnreg has freed, counted for one lane of a warp.
  unsigned freeRegisters = 0;
  Visits visits;
  /// How often each poll of an mbarrier was repeated after it had failed.
  std::map<const Instruction *, uint64_t> retries;

private:
  struct NamedBarrier {
    unsigned threads = 0, arrivedWarps = 0;
    BarrierVote vote;
    Clock arrivals;
    std::vector<std::pair<Warp *, std::function<void(BarrierVote)>>> onRelease;
  };
  void tryRelease(unsigned id);
  void checkExit();

  /// Shared memory, followed by its flags.
  std::vector<uint8_t> memory;
  std::array<NamedBarrier, namedBarrierCount> barriers;
  std::map<uint32_t, MBarrier> mbarriers;
  /// The last access from each warp of another block, on its Progress track.
  std::vector<Access> remoteAccesses;
  unsigned liveWarps = 0;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_BLOCK_H
