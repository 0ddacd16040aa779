//===- Launch.h - One run of a kernel over a grid -------------------------===//

#ifndef TC_EMULATOR_MACHINE_LAUNCH_H
#define TC_EMULATOR_MACHINE_LAUNCH_H

#include "Machine/Device.h"
#include "Machine/GlobalMemory.h"
#include "Ptx/Program.h"

#include <span>

namespace tc::emulator {

/// Calls X with the member and the JSON name of each counter.
#define TC_EMULATOR_COUNTERS(X)                                                \
  X(mmaFlops, "mma_flops")                                                     \
  X(globalBytesRead, "global_bytes_read")                                      \
  X(globalBytesWritten, "global_bytes_written")                                \
  X(sharedWavefronts, "shared_wavefronts")                                     \
  X(sharedConflictWavefronts, "shared_conflict_wavefronts")                    \
  X(globalSectorsRead, "global_sectors_read")                                  \
  X(globalSectorsWritten, "global_sectors_written")                            \
  X(globalPartialSectors, "global_partial_sectors")                            \
  X(instructions, "warp_instructions")

struct Counters {
#define TC_DECLARE(member, name) uint64_t member = 0;
  TC_EMULATOR_COUNTERS(TC_DECLARE)
#undef TC_DECLARE
};

struct Launch {
  const Device *device;
  const GlobalMemory *memory;
  const Kernel *kernel;
  std::span<const uint64_t> variableAddresses;
  Dim3 grid, block, cluster;
  bool hasExplicitCluster = false;
  uint32_t dynamicSharedBytes = 0;
  /// What each thread starts with, for setmaxnreg.
  unsigned registersPerThread = 0;
  /// The parameters, followed by as many flags that say they are defined.
  std::vector<uint8_t> parameters;
  /// Programmatic dependent launch (PDL): the previous kernel counts as running
  /// until griddepcontrol.wait.
  bool usesPdl = false;

  Dim3 clusters() const {
    return {grid[0] / cluster[0], grid[1] / cluster[1], grid[2] / cluster[2]};
  }
  unsigned warpsPerBlock() const { return ceilDiv(block.volume(), warpSize); }

  uint32_t sharedBytes() const {
    return kernel->staticSharedBytes + dynamicSharedBytes;
  }
  uint32_t staticSharedStart() const {
    return device->chip.reservedSharedBytes();
  }
  uint32_t dynamicSharedStart() const {
    return alignUp(staticSharedStart() + kernel->staticSharedBytes,
                   kernel->dynamicSharedAlignment);
  }
  uint32_t sharedEnd() const {
    return dynamicSharedBytes ? dynamicSharedStart() + dynamicSharedBytes
                              : staticSharedStart() + kernel->staticSharedBytes;
  }

  /// Runs all clusters, on several host threads. Of the clusters that meet a
  /// hazard, the first in the grid has its Error thrown.
  Counters run() const;
  /// One entry of the statistics, as JSON.
  std::string describe(const Counters &counters) const;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_LAUNCH_H
