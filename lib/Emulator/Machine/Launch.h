//===- Launch.h - One run of a kernel over a grid -------------------------===//

#ifndef TC_EMULATOR_MACHINE_LAUNCH_H
#define TC_EMULATOR_MACHINE_LAUNCH_H

#include "Machine/Counters.h"
#include "Machine/Device.h"
#include "Machine/Touched.h"
#include "Ptx/Program.h"

#include <span>

namespace tc::emulator {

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
  /// Only a profiled launch has one.
  Footprint *footprint = nullptr;
  /// Whether only the counts matter. Unwritten global memory then reads as
  /// zeros, and wgmma multiplies nothing.
  bool isSample = false;
  /// If not null, it gets the bytes of global memory that the clusters use.
  Touched *touched = nullptr;
  /// The warps of a slice never wait for each other, and run one after another.
  bool isSlice = false;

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
  Tally run() const;
  /// The same for the clusters `pick(0)` to `pick(count - 1)`.
  Tally run(uint64_t count,
            const std::function<uint64_t(uint64_t)> &pick) const;
  /// The members of its JSON object in the statistics.
  std::string describe(const Counters &counters) const;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_LAUNCH_H
