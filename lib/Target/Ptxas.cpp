//===- Ptxas.cpp - From PTX to a cubin ------------------------------------===//

#include "tc/Target/Ptxas.h"
#include "tc/Runtime/Driver.h"
#include "tc/Support/Error.h"
#include "tc/Support/Subprocess.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <mutex>

using namespace mlir;
using namespace mlir::tc;
namespace sys = llvm::sys;

/// The chips that every ptxas of CUDA 12 and 13 knows.
static constexpr int kOldestCommonChip = 75, kNewestCommonChip = 90;

/// Keeps the answer to `question`, unless ptxas could not run to its end.
static llvm::Expected<SubprocessResult>
askOnce(const Twine &question,
        function_ref<llvm::Expected<SubprocessResult>()> ask) {
  static std::mutex mutex;
  static llvm::StringMap<SubprocessResult> answers;
  std::lock_guard lock(mutex);
  if (auto known = answers.find(question.str()); known != answers.end())
    return known->second;
  llvm::Expected<SubprocessResult> answer = ask();
  if (answer)
    answers[question.str()] = *answer;
  return answer;
}

std::string tc::getPtxasVersion(StringRef ptxas) {
  llvm::Expected<SubprocessResult> answer = askOnce(ptxas + " --version", [&] {
    return runSubprocess({ptxas.str(), "--version"});
  });
  return answer ? answer->output : toString(answer.takeError());
}

/// Whether `ptxas` can assemble kernels in parallel. Some releases of CUDA 12
/// can too, but have not been checked to make the same code that way.
static bool hasThreads(StringRef ptxas) {
  std::string version = getPtxasVersion(ptxas);
  StringRef release = StringRef(version).split("release ").second;
  unsigned major = 0;
  return !release.consumeInteger(10, major) && major >= 13;
}

static llvm::Expected<SubprocessResult>
runPtxas(StringRef ptxas, StringRef ptx, const Chip &chip, std::string &cubin) {
  llvm::Expected<MemoryFile> input = MemoryFile::create(ptx);
  if (!input)
    return input.takeError();
  llvm::Expected<MemoryFile> output = MemoryFile::create();
  if (!output)
    return output.takeError();
  SmallVector<std::string> command{
      ptxas.str(),      "--gpu-name", chip.name.str(),
      input->getPath(), "-o",         output->getPath()};
  if (ptx.count(".entry ") > 1 && hasThreads(ptxas))
    command.push_back("--split-compile=0");
  llvm::Expected<SubprocessResult> result =
      runSubprocess(command, {&*input, &*output});
  if (result)
    if (llvm::Error error = output->read().moveInto(cubin))
      return error;
  return result;
}

/// 84 for PTX 8.4.
static int getPtxVersion(const Chip &chip) {
  int version = 0;
  chip.ptxFeature.drop_until(llvm::isDigit).getAsInteger(10, version);
  return version;
}

/// An empty kernel shows whether `ptxas` knows both the chip and its PTX.
static bool takesPtx(StringRef ptxas, const Chip &chip) {
  int version = getPtxVersion(chip);
  // For a module with no kernel at all, ptxas would need a temporary folder.
  std::string ptx = llvm::formatv(
      ".version {0}.{1}\n.target {2}\n.address_size 64\n.entry k() {{ ret; }\n",
      version / 10, version % 10, chip.ptxTarget);
  std::string cubin;
  std::optional<SubprocessResult> answer =
      llvm::expectedToOptional(askOnce(ptxas + " " + chip.name, [&] {
        return runPtxas(ptxas, ptx, chip, cubin);
      }));
  return answer && answer->status == 0;
}

/// The first ptxas that `suits`, unless the user has chosen one.
static std::optional<std::string> search(function_ref<bool(StringRef)> suits) {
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
    if (sys::fs::can_execute(path) && suits(path))
      return path;
  return std::nullopt;
}

std::optional<std::string> tc::findPtxas(const Chip &chip) {
  return search([&](StringRef ptxas) { return takesPtx(ptxas, chip); });
}

std::optional<std::string> tc::guessPtxas() {
  return search([](StringRef) { return true; });
}

std::string tc::describePtxas(const Chip &chip) {
  bool isOld = chip.computeCapability < kOldestCommonChip;
  // PTX 8.N came with CUDA 12.N.
  int minor = std::max(getPtxVersion(chip) - 80, 0);
  return llvm::formatv("{0} needs a ptxas from {1}; put one on PATH, set "
                       "TC_PTXAS, or run `pip install nvidia-cuda-nvcc{2}`",
                       chip.name,
                       isOld ? "CUDA 12, since CUDA 13 has dropped it"
                       : chip.computeCapability > kNewestCommonChip
                           ? "a CUDA release that knows it"
                           : "CUDA 12." + std::to_string(minor) + " or later",
                       isOld ? "-cu12" : "");
}

/// A cubin ends in its tables, so one that is cut off lacks them.
static llvm::Error checkCubin(StringRef cubin) {
  auto file = llvm::object::ELF64LEFile::create(cubin);
  if (!file)
    return file.takeError();
  return llvm::joinErrors(file->sections().takeError(),
                          file->program_headers().takeError());
}

llvm::Expected<std::string> tc::assemblePtx(StringRef ptxas, StringRef ptx,
                                            const Chip &chip) {
  std::string cubin;
  llvm::Expected<SubprocessResult> result = runPtxas(ptxas, ptx, chip, cubin);
  if (!result)
    return withContext("cannot run '" + ptxas + "'", result.takeError());
  if (result->status != 0)
    return makeError("'{0}' failed. {1}:\n{2}", ptxas, describePtxas(chip),
                     StringRef(result->output).rtrim());
  if (llvm::Error error = checkCubin(cubin))
    return withContext("'" + ptxas + "' wrote no whole cubin",
                       std::move(error));
  llvm::errs() << result->output;
  return cubin;
}
