//===- Sass.h - Machine code, and how often it runs -------------*- C++ -*-===//

#ifndef TC_LIB_PROFILE_SASS_H
#define TC_LIB_PROFILE_SASS_H

#include "Listing.h"
#include "tc/Target/Chip.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::tc {

struct SassKernel {
  Listing listing;
  /// Of each thread at the launch.
  int64_t registers = 0;
};

/// The kernels of `ptx` by their names, from ptxas and nvdisasm. The error says
/// which of those is missing or has failed.
llvm::Expected<llvm::StringMap<SassKernel>> disassemble(StringRef ptx,
                                                        const Chip &chip);

/// Estimates the visits of `sass` from those of the PTX that it was made from.
Visits carryVisits(const Listing &ptx, const Visits &visits,
                   const Listing &sass);

} // namespace mlir::tc

#endif // TC_LIB_PROFILE_SASS_H
