//===- Profile.h - Lower bounds on a launch's time --------------*- C++ -*-===//
//
// The emulator counts what a launch executes and moves. Each unit of the chip's
// card needs some least time for its share of that, so the launch takes at
// least as long as the busiest unit. Latency and imperfect overlap only add.
//
//===----------------------------------------------------------------------===//

#ifndef TC_PROFILE_PROFILE_H
#define TC_PROFILE_PROFILE_H

#include "tc/Target/Chip.h"

#include "llvm/Support/JSON.h"

namespace mlir::tc {

/// The units that `bounds_us` names.
inline constexpr std::array<llvm::StringLiteral, 5> kProfiledUnits{
    "dram", "shared", "issue", "tensor", "sfu"};

/// Gives each launch of `statistics` its bounds, occupancy and loops, in place
/// of the emulator's counts for each instruction. The launches must have been
/// profiled, and their kernels must be in `ptx`.
llvm::Error addBounds(llvm::json::Object &statistics, StringRef ptx,
                      const Chip &chip);

/// Prints the result of `addBounds` for a person.
void printProfile(raw_ostream &stream, const llvm::json::Object &statistics,
                  const Chip &chip);

} // namespace mlir::tc

#endif // TC_PROFILE_PROFILE_H
