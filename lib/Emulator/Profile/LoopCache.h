//===- LoopCache.h - Runs of a slice's loops that need no repeating -------===//
//
// A slice changes no memory, so the run of a loop follows from the registers
// that it reads. Many warps start with equal ones: all blocks of an attention
// head walk through the same keys. The first run has marked the footprint. A
// later one only adds its visits, takes its outputs and goes to its exit.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_PROFILE_LOOPCACHE_H
#define TC_EMULATOR_PROFILE_LOOPCACHE_H

#include "Ptx/Program.h"

namespace tc::emulator {

/// Inserts instructions that record and replay the loops of `slice`, whose
/// warps must run one after another. Returns the new index of each old
/// instruction.
std::vector<uint32_t> cacheLoops(Kernel &slice);

} // namespace tc::emulator

#endif // TC_EMULATOR_PROFILE_LOOPCACHE_H
