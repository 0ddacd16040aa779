//===- Tool.h - What the command-line tools share ---------------*- C++ -*-===//

#ifndef TC_RUNNER_TOOL_H
#define TC_RUNNER_TOOL_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace mlir::tc {

/// The category of a tool's own flags, which are all that --help shows. Flags
/// must be made after this call, and not as globals, since the tools share one
/// library and some names.
llvm::cl::OptionCategory &getToolCategory();

/// Parses the command line, runs `body` and returns the exit status. Whatever
/// goes wrong, a crash included, the process prints "error:" and ends with 1.
int runTool(int argc, char **argv, StringRef overview,
            function_ref<llvm::Error()> body);

/// The same in a process that goes on afterwards, and keeps its own handling of
/// signals. Commands may follow one another, each with new flags.
int runCommand(int argc, char **argv, StringRef overview,
               function_ref<llvm::Error()> body);

} // namespace mlir::tc

#endif // TC_RUNNER_TOOL_H
