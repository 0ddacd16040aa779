//===- Ptxas.cpp - From PTX to a cubin ------------------------------------===//

#include "tc/Target/Ptxas.h"
#include "tc/Runtime/Driver.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <mutex>

using namespace mlir;
namespace sys = llvm::sys;

std::optional<std::string> tc::findPtxas() {
  if (std::optional<std::string> chosen = sys::Process::GetEnv("TC_PTXAS"))
    return chosen->empty() ? std::nullopt : chosen;
  if (llvm::ErrorOr<std::string> found = sys::findProgramByName("ptxas"))
    return *found;

  SmallVector<std::string> toolkits;
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    toolkits.push_back(*home);
  toolkits.push_back(tcrt::installationRoot() + "/../nvidia/cu13");
  toolkits.push_back(tcrt::installationRoot() + "/../.venv/cuda");
  toolkits.push_back("/usr/local/cuda");
  for (const std::string &toolkit : toolkits)
    if (std::string path = toolkit + "/bin/ptxas"; sys::fs::can_execute(path))
      return path;
  return std::nullopt;
}

static std::string askVersion(StringRef ptxas) {
  SmallString<128> log;
  if (sys::fs::createTemporaryFile("tc", "log", log))
    return ptxas.str();
  llvm::FileRemover remover(log);
  std::string reason;
  sys::ExecuteAndWait(ptxas, {ptxas, "--version"}, std::nullopt,
                      {StringRef(), log.str(), log.str()}, 0, 0, &reason);
  auto logged = llvm::MemoryBuffer::getFile(log);
  return logged ? reason + (*logged)->getBuffer().str() : ptxas.str();
}

std::string tc::getPtxasVersion(StringRef ptxas) {
  static std::mutex mutex;
  static llvm::StringMap<std::string> versions;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = versions.try_emplace(ptxas);
  if (isNew)
    entry->second = askVersion(ptxas);
  return entry->second;
}

/// Whether `ptxas` can assemble kernels in parallel. Some releases of CUDA 12
/// can too, but have not been checked to make the same code that way.
static bool hasThreads(StringRef ptxas) {
  std::string version = tc::getPtxasVersion(ptxas);
  StringRef release = StringRef(version).split("release ").second;
  unsigned major = 0;
  return !release.consumeInteger(10, major) && major >= 13;
}

llvm::Expected<std::string> tc::assemblePtx(StringRef ptxas, StringRef ptx,
                                            const Chip &chip) {
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("tc", folder))
    return makeError("cannot make a temporary folder for ptxas: {0}",
                     error.message());
  llvm::scope_exit cleanUp(
      [&] { std::ignore = sys::fs::remove_directories(folder); });
  std::string input = (folder + "/kernels.ptx").str();
  std::string output = (folder + "/kernels.cubin").str();
  std::string log = (folder + "/log").str();
  if (std::error_code error = sys::writeFileWithEncoding(input, ptx))
    return makeError("cannot write '{0}': {1}", input, error.message());

  SmallVector<StringRef> arguments{ptxas, "--gpu-name", chip.name,
                                   input, "-o",         output};
  if (ptx.count(".entry ") > 1 && hasThreads(ptxas))
    arguments.push_back("--split-compile=0");
  std::string reason;
  int status = sys::ExecuteAndWait(
      ptxas, arguments, std::nullopt,
      {StringRef(), StringRef(log), StringRef(log)}, 0, 0, &reason);
  if (status < 0)
    return makeError("cannot run '{0}': {1}", ptxas, reason);

  auto logged = llvm::MemoryBuffer::getFile(log);
  StringRef messages = logged ? (*logged)->getBuffer() : "";
  auto cubin = llvm::MemoryBuffer::getFile(output);
  if (status != 0 || !cubin)
    return makeError("'{0}' failed; it must come from CUDA 12 or later, and "
                     "TC_PTXAS selects another:\n{1}",
                     ptxas, messages.rtrim());
  llvm::errs() << messages;
  return (*cubin)->getBuffer().str();
}
