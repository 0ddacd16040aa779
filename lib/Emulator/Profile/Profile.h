//===- Profile.h - The counts from which a launch is profiled -------------===//
//
// A profiled launch also reports how often each block visits each instruction,
// and the distinct sectors of global memory that it touches.
//
// A sampled launch runs only a few clusters in full, which give what one visit
// of each instruction costs. The visits and the sectors come from running the
// kernel's Slice in every cluster, so they are not extrapolated.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_PROFILE_PROFILE_H
#define TC_EMULATOR_PROFILE_PROFILE_H

#include "Machine/Launch.h"

namespace tc::emulator {

struct Profile {
  /// Runs `launch`, or a sample of it.
  Profile(Launch launch, bool samples);

  /// The members of its JSON object.
  std::string describe(const Kernel &kernel) const;

  Tally tally;
  Footprint footprint;
  /// The blocks that ran in full.
  uint64_t blocksRun = 0;
  /// Whether the counts depend on values that the sample does not have.
  std::atomic<bool> needsAllBlocks = false;

private:
  void runSample(const Launch &launch);
};

} // namespace tc::emulator

#endif // TC_EMULATOR_PROFILE_PROFILE_H
