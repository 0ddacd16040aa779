//===- Counts.h - What the emulator says of a profiled launch ---*- C++ -*-===//

#ifndef TC_LIB_PROFILE_COUNTS_H
#define TC_LIB_PROFILE_COUNTS_H

#include "Listing.h"

#include "llvm/Support/JSON.h"

namespace mlir::tc {

struct LaunchCounts {
  /// What one instruction did in the whole launch.
  struct Work {
    double flops, wavefronts, asyncBytes;
  };
  /// Blocks whose warps came to each instruction equally often.
  struct Blocks {
    int64_t count;
    Visits visits;
  };

  static llvm::Expected<LaunchCounts> parse(const llvm::json::Value &launch);

  std::string kernel;
  int64_t warpsPerBlock = 0, mostBlocksPerSm = 0;
  double distinctBytes = 0;
  Listing ptx;
  std::vector<Work> work;
  std::vector<Blocks> blocks;
};

} // namespace mlir::tc

#endif // TC_LIB_PROFILE_COUNTS_H
