//===- Profiler.h - The emulator's side of --profile ------------*- C++ -*-===//

#ifndef TC_TOOLS_TC_RUN_PROFILER_H
#define TC_TOOLS_TC_RUN_PROFILER_H

#include "tc/Runner/Execution.h"

#include "llvm/Support/JSON.h"

namespace mlir::tc {

/// Makes the call on the emulator, and returns its launches with their bounds.
/// If the invocation has no use for its results, only a sample of blocks runs.
/// The answer is then empty if the call depends on what the others compute.
llvm::Expected<std::optional<llvm::json::Object>>
profile(Invocation &invocation, const tcrt::Device &device, const Chip &chip);

} // namespace mlir::tc

#endif // TC_TOOLS_TC_RUN_PROFILER_H
