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

/// The chips that every ptxas of CUDA 12 and 13 knows.
static constexpr int kOldestCommonChip = 75, kNewestCommonChip = 90;

static std::string runWith(StringRef ptxas, StringRef flag) {
  SmallString<128> log;
  if (sys::fs::createTemporaryFile("tc", "log", log))
    return ptxas.str();
  llvm::FileRemover remover(log);
  std::string reason;
  sys::ExecuteAndWait(ptxas, {ptxas, flag}, std::nullopt,
                      {StringRef(), log.str(), log.str()}, 0, 0, &reason);
  auto logged = llvm::MemoryBuffer::getFile(log);
  return logged ? reason + (*logged)->getBuffer().str() : ptxas.str();
}

/// What `ptxas` prints for `flag`, or why it does not. It is asked only once.
static std::string ask(StringRef ptxas, StringRef flag) {
  static std::mutex mutex;
  static llvm::StringMap<std::string> answers;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = answers.try_emplace((ptxas + " " + flag).str());
  if (isNew)
    entry->second = runWith(ptxas, flag);
  return entry->second;
}

std::string tc::getPtxasVersion(StringRef ptxas) {
  return ask(ptxas, "--version");
}

static bool knowsChip(StringRef ptxas, const tc::Chip &chip) {
  return (chip.computeCapability >= kOldestCommonChip &&
          chip.computeCapability <= kNewestCommonChip) ||
         StringRef(ask(ptxas, "--help"))
             .contains(("'" + chip.name + "'").str());
}

std::optional<std::string> tc::findPtxas(const Chip &chip) {
  if (std::optional<std::string> chosen = sys::Process::GetEnv("TC_PTXAS"))
    return chosen->empty() ? std::nullopt : chosen;

  SmallVector<std::string> paths;
  if (llvm::ErrorOr<std::string> found = sys::findProgramByName("ptxas"))
    paths.push_back(*found);
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    paths.push_back(*home + "/bin/ptxas");
  for (const char *toolkit :
       {"nvidia/cu13", "nvidia/cuda_nvcc", ".venv/cuda", ".venv/cuda12"})
    paths.push_back(tcrt::installationRoot() + "/../" + toolkit + "/bin/ptxas");
  paths.push_back("/usr/local/cuda/bin/ptxas");
  for (const std::string &path : paths)
    if (sys::fs::can_execute(path) && knowsChip(path, chip))
      return path;
  return std::nullopt;
}

std::string tc::describePtxas(const Chip &chip) {
  bool isOld = chip.computeCapability < kOldestCommonChip;
  return llvm::formatv("{0} needs a ptxas from {1}; put one on PATH, set "
                       "TC_PTXAS, or run `pip install nvidia-cuda-nvcc{2}`",
                       chip.name,
                       isOld ? "CUDA 12, since CUDA 13 has dropped it"
                       : chip.computeCapability > kNewestCommonChip
                           ? "a CUDA release that knows it"
                           : "CUDA 12 or later",
                       isOld ? "-cu12" : "");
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
    return makeError("'{0}' failed. {1}:\n{2}", ptxas, describePtxas(chip),
                     messages.rtrim());
  llvm::errs() << messages;
  return (*cubin)->getBuffer().str();
}
