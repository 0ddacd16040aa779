//===- Slice.h - A kernel cut down to its control flow and addresses ------===//
//
// A program slice keeps the branches, the accesses to global memory, and the
// instructions that compute their guards and addresses. Its accesses move no
// data and only mark the footprint, and its waits pass at once. So it visits
// what the kernel visits and touches what the kernel touches, at a small part
// of the cost.
//
// A value that has been through shared memory, a Tensor Core or an atomic is
// opaque: the slice cannot compute it. An opaque guard that always went one way
// in the sampled clusters is taken to go that way in all. For any other opaque
// guard or address, the slice gives up.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_PROFILE_SLICE_H
#define TC_EMULATOR_PROFILE_SLICE_H

#include "Machine/Counters.h"
#include "Ptx/Program.h"

#include <atomic>

namespace tc::emulator {

class Slice {
public:
  /// `sample` is from some clusters of `whole`. Running the slice sets
  /// `needsAllBlocks` if it gives up, or if it loads what may be a wrong value.
  Slice(const Kernel &whole, const Tally &sample,
        std::atomic<bool> &needsAllBlocks);

  /// The visits of the whole kernel, from those of the slice.
  Visits expand(const Visits &visits) const;

  Kernel kernel;

private:
  /// For each instruction, one of the slice that is in the same basic block.
  std::vector<uint32_t> standIns;
};

/// `whole` with the same counts, but wrong results: its floating-point
/// arithmetic does nothing, unless a guard or an address may depend on it.
Kernel dropArithmetic(const Kernel &whole);

} // namespace tc::emulator

#endif // TC_EMULATOR_PROFILE_SLICE_H
