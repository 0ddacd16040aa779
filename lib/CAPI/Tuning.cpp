//===- Tuning.cpp - Tuning from C -----------------------------------------===//

#include "Request.h"
#include "tc/Compiler/Placement.h"
#include "tc/Runner/TensorIO.h"
#include "tc/Runtime/Handles.h"
#include "tc/Runtime/Process.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"
#include "tc/Tuning/Tuner.h"

#include "llvm/Support/JSON.h"

#include <mutex>

using namespace mlir;
using namespace mlir::tc;
using llvm::Error;
namespace json = llvm::json;

/// Copies the caller's arguments to the host, so that no trial can touch them.
static llvm::Expected<Invocation> copyCall(const Executable &executable,
                                           const tcrt::Device &device,
                                           ArrayRef<TcTensor> given) {
  FunctionType signature = executable.getSignature();
  if (given.size() != signature.getNumInputs())
    return makeError("{0} takes {1} arguments, not {2}", signature,
                     signature.getNumInputs(), given.size());
  std::vector<TcTensor> tensors = given.vec();
  tensors.resize(given.size() + signature.getNumResults());
  if (Error error = toError(executable.query(tensors).status()))
    return error;

  std::vector<Tensor> arguments;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run gets the same.
  std::mt19937_64 generator(0);
  for (auto [type, argument] : llvm::zip_equal(signature.getInputs(), given)) {
    RankedTensorType shaped = getTensorType(type);
    llvm::Expected<Tensor> copy = Tensor::create(
        shaped.clone(ArrayRef<int64_t>(argument.sizes, shaped.getRank())));
    if (!copy)
      return copy.takeError();
    size_t bytes = copy->getBytes().size();
    if (!isa<TensorType>(type))
      std::memcpy(copy->data(), argument.data, bytes);
    else if (!argument.data || bytes == 0)
      fillRandomly(*copy, Distribution::Normal, generator);
    else if (Error error = toError(device.call(
                 &tcrt::Driver::memcpyDtoH, copy->data(),
                 reinterpret_cast<tcrt::cu::DevicePointer>(argument.data),
                 bytes)))
      return error;
    arguments.push_back(std::move(*copy));
  }
  return Invocation::create(executable, std::move(arguments));
}

static std::string describe(ArrayRef<TunedProblem> problems) {
  json::Array entries;
  for (const TunedProblem &tuned : problems) {
    json::Array trials;
    for (const Trial &trial : tuned.trials)
      trials.push_back(json::Object{
          {"schedule", trial.schedule},
          {"microseconds",
           trial.failure.empty() ? json::Value(trial.microseconds) : nullptr},
          {"failure", json::fixUTF8(trial.failure)}});
    entries.push_back(
        json::Object{{"problem", tuned.problem},
                     {"schedule", tuned.trials[tuned.winner].schedule},
                     {"trials", std::move(trials)},
                     {"record", json::fixUTF8(tuned.record)}});
  }
  return llvm::formatv("{0}", json::Value(std::move(entries)));
}

/// Waits for what writes the arguments. A stream may be this thread's own.
static Error awaitArguments(const tcrt::Device &device,
                            tcrt::cu::Stream stream) {
  tcrt::ForkGuard guard;
  if (Error error = toError(guard.check()))
    return error;
  if (device.isCapturing(stream))
    return makeError("cannot tune while a CUDA graph is being captured");
  return toError(device.call(&tcrt::Driver::streamSynchronize, stream));
}

namespace {
/// A tuning run. It owns all that it uses but for `arguments`, since an
/// interrupted caller leaves.
struct Tuning {
  TcStatus run();
  llvm::Expected<Invocation> copyArguments(const Executable &executable);

  Request given;
  std::string name, chip;
  TcDevice handle;
  ArrayRef<TcTensor> arguments;
  int candidates = 0;
  /// The caller may not leave while this is held.
  std::mutex readingArguments;
  std::string report;
};
} // namespace

llvm::Expected<Invocation> Tuning::copyArguments(const Executable &executable) {
  std::lock_guard lock(readingArguments);
  if (Error error = checkInterrupt())
    return error;
  return copyCall(executable, *handle.device, arguments);
}

TcStatus Tuning::run() {
  // This thread's stack is the one that is deep enough to destroy the module.
  Request request = std::move(given);
  if (TcStatus status = parse(name, chip, request))
    return status;
  const tcrt::Device &device = *handle.device;
  if (Error error = checkTunable(*request.source, device))
    return refuse(TC_ERROR_DEVICE, std::move(error));
  if (Error error = chooseChip(device, request.chip).moveInto(request.chip))
    return refuse(TC_ERROR_DEVICE, std::move(error));

  llvm::raw_null_ostream nowhere;
  request.source->notes = &nowhere;
  llvm::Expected<std::unique_ptr<Executable>> executable = Executable::create(
      *request.source, request.function, *request.chip, device);
  if (!executable)
    return refuse(TC_ERROR_COMPILE, executable.takeError());
  llvm::Expected<Invocation> invocation = copyArguments(**executable);
  if (!invocation)
    return refuse(TC_ERROR_ARGUMENT, invocation.takeError());
  llvm::Expected<std::vector<TunedProblem>> problems =
      tune(*request.source, request.function, *request.chip, device,
           *invocation, candidates);
  if (!problems)
    return refuse(TC_ERROR_DEVICE, problems.takeError());
  report = describe(*problems);
  return TC_SUCCESS;
}

TcStatus tcFunctionTune(const TcDevice *handle, const char *source,
                        const char *name, const char *chip,
                        const TcTensor *arguments, int count, void *stream,
                        int candidates, const char **report) {
  return tcFunctionTuneBytes(handle, source, StringRef(source).size(), name,
                             chip, arguments, count, stream, candidates,
                             report);
}

TcStatus tcFunctionTuneBytes(const TcDevice *handle, const void *source,
                             size_t bytes, const char *name, const char *chip,
                             const TcTensor *arguments, int count, void *stream,
                             int candidates, const char **report) {
  if (candidates < 1)
    return refuse(TC_ERROR_ARGUMENT,
                  makeError("the candidates must be 1 or more"));
  const tcrt::Device &device = *handle->device;
  if (Error error =
          awaitArguments(device, static_cast<tcrt::cu::Stream>(stream)))
    return refuse(TC_ERROR_DEVICE, std::move(error));

  auto job = std::make_shared<Tuning>();
  job->name = StringRef(name);
  job->chip = StringRef(chip);
  job->handle = *handle;
  job->arguments = ArrayRef(arguments, std::max(count, 0));
  job->candidates = candidates;
  if (TcStatus status = copy(source, bytes, job->given))
    return status;
  if (TcStatus status =
          isolate([job] { return job->run(); }, OnInterrupt::Leave)) {
    std::lock_guard lock(job->readingArguments);
    return status;
  }

  static thread_local std::string latest;
  latest = std::move(job->report);
  if (report)
    *report = latest.c_str();
  return TC_SUCCESS;
}
