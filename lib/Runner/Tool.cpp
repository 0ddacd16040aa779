//===- Tool.cpp - What the command-line tools share -----------------------===//

#include "tc/Runner/Tool.h"
#include "tc/Compiler/Source.h"
#include "tc/Support/Error.h"
#include "tc/Support/Isolation.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <unistd.h>

using namespace mlir;
namespace cl = llvm::cl;

cl::OptionCategory &tc::getToolCategory() {
  // LLVM has a --stats of its own.
  if (cl::Option *stats = cl::getRegisteredOptions().lookup("stats");
      stats && stats->getOptionHiddenFlag() == cl::Hidden)
    stats->removeArgument();
  static cl::OptionCategory category("Options");
  return category;
}

/// Ends the process from a place where nothing may be allocated or unwound.
[[noreturn]] static void exitWithError(StringRef message) {
  for (StringRef part : {StringRef("error: "), message, StringRef("\n")})
    if (write(STDERR_FILENO, part.data(), part.size()) < 0)
      break;
  llvm::sys::RunInterruptHandlers(); // Removes half-written files.
  _exit(1);
}

static void installHandlers() {
  // Both become errors of the write that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::remove_bad_alloc_error_handler();
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { exitWithError("out of memory"); });
  llvm::setBugReportMsg("");
}

static llvm::Error finishStream(llvm::raw_fd_ostream &stream) {
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return llvm::errorCodeToError(error);
}

int tc::runTool(int argc, char **argv, StringRef overview,
                function_ref<llvm::Error()> body) {
  llvm::InitLLVM init(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  // This runs after LLVM's handler has printed the stack.
  llvm::sys::AddSignalHandler(
      [](void *) {
        exitWithError(
            "crashed: this is a bug in TC, or a fault in edited host code");
      },
      nullptr);
  installHandlers();
  return runCommand(argc, argv, overview, body);
}

/// Takes the tool's flags out of LLVM's table, which outlives them.
static void forgetFlags() {
  cl::SubCommand &table = cl::SubCommand::getTopLevel();
  auto flags = llvm::to_vector(llvm::make_second_range(table.OptionsMap));
  llvm::append_range(flags, table.PositionalOpts);
  for (cl::Option *flag : flags)
    if (llvm::is_contained(flag->Categories, &tc::getToolCategory()))
      flag->removeArgument();
}

int tc::runCommand(int argc, char **argv, StringRef overview,
                   function_ref<llvm::Error()> body) {
  llvm::scope_exit forget(forgetFlags);
  cl::HideUnrelatedOptions(getToolCategory());
  cl::SetVersionPrinter(
      [](raw_ostream &stream) { stream << "TC " TC_VERSION "\n"; });
  llvm::Error error =
      cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs())
          ? runIsolated(body)
          : makeError("invalid command line; --help lists the flags");
  error = llvm::joinErrors(
      std::move(error),
      withContext("cannot write to stdout", finishStream(llvm::outs())));
  if (!error)
    return 0;
  llvm::errs() << describeError(std::move(error)) << "\n";
  return 1;
}
