//===- Tool.cpp - What the command-line tools share -----------------------===//

#include "tc/Runner/Tool.h"
#include "tc/Compiler/Source.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <unistd.h>

using namespace mlir;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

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
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { exitWithError(reason); });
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
        exitWithError("crashed: this is a bug in TC, a program nested too "
                      "deeply, or a fault in edited host code");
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
          ? body()
          : makeError("invalid command line; --help lists the flags");
  error = llvm::joinErrors(
      std::move(error),
      withContext("cannot write to stdout", finishStream(llvm::outs())));
  if (!error)
    return 0;
  llvm::errs() << describeError(std::move(error)) << "\n";
  return 1;
}

static llvm::Error writeParts(llvm::raw_fd_ostream &stream,
                              ArrayRef<StringRef> parts) {
  for (StringRef part : parts)
    stream << part;
  return finishStream(stream);
}

static llvm::Error replaceFile(StringRef path, ArrayRef<StringRef> parts) {
  // Replace what a link points to, and not the link.
  SmallString<128> target;
  if (fs::real_path(path, target))
    target = path;
  llvm::Expected<fs::TempFile> temporary =
      fs::TempFile::create(target + ".%%%%%%.tmp");
  if (!temporary)
    return temporary.takeError();
  llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
  if (llvm::Error error = writeParts(stream, parts))
    return llvm::joinErrors(std::move(error), temporary->discard());
  return temporary->keep(target);
}

static llvm::Error writeAnywhere(StringRef path, ArrayRef<StringRef> parts) {
  if (path == "-")
    return writeParts(llvm::outs(), parts);
  if (!fs::exists(path) || fs::is_regular_file(path))
    return replaceFile(path, parts);
  // A device or a pipe.
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  return error ? llvm::errorCodeToError(error) : writeParts(stream, parts);
}

llvm::Error tc::writeFile(StringRef path, ArrayRef<StringRef> parts) {
  return withContext("cannot write '" + path + "'", writeAnywhere(path, parts));
}
