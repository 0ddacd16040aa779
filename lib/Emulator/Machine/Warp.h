//===- Warp.h - 32 threads that execute together --------------------------===//
//
// Lanes that branch apart become separate paths. The path that is furthest
// behind runs first, and paths merge when they meet. Synchronisation is tracked
// for the warp as a whole, with one extra record of when its own lanes last
// synchronised with each other.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_WARP_H
#define TC_EMULATOR_MACHINE_WARP_H

#include "Machine/AsyncGroups.h"
#include "Machine/GlobalMemory.h"
#include "Machine/RaceDetector.h"
#include "Machine/Registers.h"
#include "Machine/WgmmaRegisters.h"

namespace tc::emulator {

class Block;
class Cluster;
class SectorSet;
struct Counters;

constexpr unsigned warpsPerWarpgroup = 4;

/// What keeps a path from running.
enum class Wait : uint8_t {
  None,
  Convergence,
  Barrier,
  ClusterBarrier,
  MBarrier,
  Warpgroup,
  Registers,
};

struct Path {
  uint32_t pc;
  Mask lanes;
  Wait wait = Wait::None;
  /// The barrier's number, or the mbarrier's offset.
  uint32_t tag = 0;
  uint32_t line = 0;
};

class Warp {
public:
  Warp(Block &block, unsigned indexInBlock);
  /// Prepares to run the kernel from its start, in a new block.
  void start();

  //===--- Control flow ---------------------------------------------------===//

  /// Runs until the warp must wait, or has gone round loops `turns` times.
  void run(unsigned turns);
  bool isReady() const;
  void branch(Mask lanes, uint32_t target);
  void exit(Mask lanes);
  /// Makes `lanes` wait before their next instruction.
  void suspend(Mask lanes, Wait wait, uint32_t tag = 0);
  /// Ends the waits of a kind, and returns whether there were any.
  bool wake(Wait wait, std::optional<uint32_t> tag = std::nullopt);
  /// Lets other warps run.
  void yield() { turnsLeft = meetAt = 0; }
  void requireAllLanes(Mask lanes) const;
  std::array<Warp *, warpsPerWarpgroup> warpgroup() const;
  /// Waits for the warpgroup to reach the current instruction. Returns true in
  /// the last warp that does, which then executes it for all four.
  bool meetWarpgroup(Mask lanes);

  //===--- Ordering -------------------------------------------------------===//

  Agent agent(Track track) const { return agentOf(index, track); }
  uint32_t time(Track track) const { return clock[agent(track)]; }
  uint32_t advance(Track track);
  /// Publishes everything that the warp has done or knows of.
  void release(Clock &into);
  /// Publishes only what a fence has covered.
  void releaseRelaxed(Clock &into);
  void acquire(const Clock &from);
  void syncLanes();
  /// Notes on `tracks` that a fence follows every access the warp knows of.
  void fence(std::initializer_list<Track> tracks);
  /// Publishes, after a strong write, to whoever acquires through memory.
  void releaseThroughMemory(bool releases, bool spansCluster);
  /// Runs griddepcontrol.wait.
  void waitForPreviousGrid(Mask lanes);
  /// Reports a global access of `lane` that no such wait is ordered before.
  void requireGrid(unsigned lane);
  /// An access by the current instruction that ends when it does.
  Accessor accessor(AccessKind kind, unsigned lane, Span span = Span::OneLane);

  //===--- Hazards --------------------------------------------------------===//

  template <typename... Parts>
  [[noreturn, gnu::cold]] void fault(Status status, unsigned lane,
                                     const Parts &...parts) const {
    report(status, lane, concat(parts...));
  }
  template <typename... Parts>
  [[noreturn, gnu::cold]] void hazard(unsigned lane,
                                      const Parts &...parts) const {
    report(Status::LaunchFailed, lane, concat(parts...));
  }
  /// Reports that `reg` is undefined in one of `lanes`, and `reaches`
  /// something.
  [[noreturn]] void reportUndefined(Reg reg, Mask lanes,
                                    const char *reaches) const;

  /// Those of the current instruction. Cluster.h defines this.
  inline Counters &counters() const;

  /// An operand that must be the same in all of `lanes`.
  uint64_t uniform(Reg reg, Mask lanes, const char *what) const;
  uint64_t address(const Address &address, unsigned lane) const {
    uint64_t sum = regs.get(address.base, lane) + address.offset;
    return address.base.bytes == 8 ? sum : uint32_t(sum);
  }

  Block &block;
  Cluster &cluster;
  const Kernel &kernel;
  const unsigned indexInBlock;
  /// Its index in the cluster.
  const unsigned index;

  Registers regs;
  const Instruction *current = nullptr;
  /// The lanes that have not exited.
  Mask live = 0;
  /// The paths that are not running.
  std::vector<Path> paths;
  /// Loop turns since the warp last stored.
  uint32_t idleTurns = 0;
  uint32_t failedPolls = 0;
  /// Its last poll of an mbarrier, if that failed.
  const Instruction *failedPoll = nullptr;

  Clock clock;
  /// Its clock at its last memory fence.
  Clock fencedClock;
  /// For each of its tracks, the last event that all of its lanes know of.
  std::array<uint32_t, tracksPerWarp> lanesSynced{};
  /// The lanes that know that the kernel before this one has ended, and when
  /// the first of them waited for that, or 0.
  Mask followsGrid = 0;
  uint32_t gridWaitTime = 0;
  AsyncGroups cpAsyncGroups, bulkReadGroups, bulkWriteGroups, wgmmaGroups;
  WgmmaRegisters wgmmaRegisters;
  /// The number of the cluster barrier that it arrived at and has yet to wait
  /// for, or 0.
  uint32_t clusterArrival = 0;
  /// The registers that each thread holds, and has asked setmaxnreg for.
  unsigned registerCount = 0, registersWanted = 0;

  /// Each lane's local memory in turn, and then the flags of all.
  std::vector<uint8_t> localMemory;
  const Allocation *lastAllocation = nullptr;
  /// The parts of the footprint that it has read, and that it has written.
  std::vector<SectorSet *> knownSectors[2];

private:
  [[noreturn]] void report(Status status, unsigned lane,
                           const std::string &what) const;
  void fillPreset(const Preset &preset);
  bool resume();
  void step();
  void stepConverging(const Instruction &inst);
  void execute(const Instruction &inst, Mask lanes);
  void park(Mask lanes, uint32_t at, Wait wait, uint32_t tag = 0);

  /// The running path, and where it next meets a waiting one.
  uint32_t pc = 0, meetAt = 0;
  Mask active = 0;
  unsigned turnsLeft = 0;
  bool usesWgmma;
};

/// Executes an instruction of Flow::Spread or Flow::Probe whose inputs are
/// undefined in the lanes `tainted`, and finds which outputs that spoils.
void executeWithUndefinedInputs(Warp &warp, Mask lanes, Mask tainted);

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_WARP_H
