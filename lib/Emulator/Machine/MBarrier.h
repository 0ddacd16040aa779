//===- MBarrier.h - A barrier object in shared memory ---------------------===//

#ifndef TC_EMULATOR_MACHINE_MBARRIER_H
#define TC_EMULATOR_MACHINE_MBARRIER_H

#include "Machine/Warp.h"

namespace tc::emulator {

class MBarrier {
public:
  MBarrier(Block &block, uint32_t offset, Agent agent)
      : block(block), offset(offset), agent(agent) {}

  void init(Warp &warp, unsigned lane, uint64_t count);
  void invalidate(Warp &warp, unsigned lane);
  void expectBytes(Warp &warp, unsigned lane, int64_t bytes);
  /// Counts arrivals. What they publish must already be in `arrivals`.
  void arrive(Warp &warp, unsigned lane, uint64_t count, bool drop = false);
  /// Returns whether the phase of this parity is over, and if so acquires it.
  bool test(Warp &warp, unsigned lane, unsigned parity);

  /// Notes a bulk copy that will report here, and moves its access to the event
  /// that tells of its end.
  void beginCopy(Access &write);
  void endCopy(const Access &write, uint32_t bytes);
  /// Reports a copy whose end `clock` does not know of.
  void checkNoCopyPending(const Clock &clock, const char *when) const;

  std::string describe() const;

  Block &block;
  const uint32_t offset;
  /// The phases completed since init.
  uint32_t phase = 0;
  Clock arrivals;

private:
  struct Event {
    uint16_t thread = 0;
    uint32_t line = 0;
  };
  void update(Event cause);
  bool knowsPreviousPhase(const Warp &warp) const;

  const Agent agent;
  /// The phases ever completed; the time of `agent`.
  uint32_t completions = 0;
  int64_t expected = 0, pending = 0, pendingBytes = 0;
  unsigned copiesInFlight = 0;
  Access lastCopy;
  /// What the last completed phase published, and the one before it.
  Clock completed, previous;
  /// The waits that passed during this phase, on their Progress tracks.
  std::vector<Access> passedWaits;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_MBARRIER_H
