//===- Counters.h - What the clusters of a launch did ---------------------===//

#ifndef TC_EMULATOR_MACHINE_COUNTERS_H
#define TC_EMULATOR_MACHINE_COUNTERS_H

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace tc::emulator {

/// Calls X with the member and the JSON name of each counter.
#define TC_EMULATOR_COUNTERS(X)                                                \
  X(mmaFlops, "mma_flops")                                                     \
  X(globalBytesRead, "global_bytes_read")                                      \
  X(globalBytesWritten, "global_bytes_written")                                \
  X(sharedWavefronts, "shared_wavefronts")                                     \
  X(sharedConflictWavefronts, "shared_conflict_wavefronts")                    \
  X(sharedAsyncBytes, "shared_async_bytes")                                    \
  X(globalSectorsRead, "global_sectors_read")                                  \
  X(globalSectorsWritten, "global_sectors_written")                            \
  X(globalPartialSectors, "global_partial_sectors")                            \
  X(instructions, "warp_instructions")

struct Counters {
#define TC_DECLARE(member, name) uint64_t member = 0;
  TC_EMULATOR_COUNTERS(TC_DECLARE)
#undef TC_DECLARE

  Counters &operator+=(const Counters &other);
  /// Each counter times `numerator / denominator`.
  Counters scaled(uint64_t numerator, uint64_t denominator) const;
};

/// How often a block's warps came to each instruction, whatever its guard said.
using Visits = std::vector<uint64_t>;

struct Tally {
  /// Blocks that have the same visits.
  struct Alike {
    uint64_t count = 0, firstCluster = UINT64_MAX;
  };

  explicit Tally(std::size_t codeSize) : instructions(codeSize) {}

  void addBlocks(const Visits &visits, Alike alike);
  Tally &operator+=(const Tally &other);
  Counters total() const;
  Visits totalVisits() const;

  /// The counters of each instruction of the kernel.
  std::vector<Counters> instructions;
  /// Only a profiled launch has these.
  std::map<Visits, Alike> blocks;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_COUNTERS_H
