//===- Clock.h - Vector clocks, the record of what happens before what ----===//
//
// An agent is a sequence of events, numbered from 1. A warp's clock holds, for
// every agent in its cluster, the last event that is known to be over. Waiting
// on a barrier joins the clocks of those who arrived. An access is safe if its
// clock covers each conflicting access before it, so the verdict does not
// depend on the order in which the warps happened to run.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_CLOCK_H
#define TC_EMULATOR_MACHINE_CLOCK_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tc::emulator {

/// Each warp is nine agents. Every mbarrier is one more, whose events are the
/// ends of its phases.
enum class Track : uint8_t {
  /// Its ordinary accesses. The number advances at each release.
  Generic,
  /// Its cp.async copies, its bulk stores' reads and writes, and its wgmmas,
  /// each over once waited for. A warpgroup's wgmmas belong to its first warp.
  CpAsync,
  BulkRead,
  BulkWrite,
  Wgmma,
  /// How far along Generic a proxy fence, an mbarrier_init fence and a release
  /// at cluster scope have followed.
  ProxyFenced,
  InitFenced,
  ClusterReleased,
  /// Its start, its mbarrier waits and its signals to other blocks. These need
  /// an order in time but none in memory, so relaxed arrivals pass them on.
  Progress,
};

constexpr unsigned tracksPerWarp = unsigned(Track::Progress) + 1;

using Agent = uint16_t;

constexpr Agent agentOf(unsigned warp, Track track) {
  return warp * tracksPerWarp + unsigned(track);
}

class Clock {
public:
  uint32_t operator[](Agent agent) const {
    return agent < times.size() ? times[agent] : 0;
  }

  void raise(Agent agent, uint32_t time) {
    if (agent >= times.size())
      times.resize(agent + 1);
    times[agent] = std::max(times[agent], time);
  }

  /// Keeps what either clock knows.
  void join(const Clock &other) {
    size_t size = other.times.size();
    if (times.size() < size)
      times.resize(size);
    for (size_t agent = 0; agent < size; ++agent)
      times[agent] = std::max(times[agent], other.times[agent]);
  }

  /// Keeps what both clocks know.
  void meet(const Clock &other) {
    times.resize(std::min(times.size(), other.times.size()));
    for (size_t agent = 0; agent < times.size(); ++agent)
      times[agent] = std::min(times[agent], other.times[agent]);
  }

  void clear() { times.clear(); }

private:
  std::vector<uint32_t> times;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_CLOCK_H
