//===- Function.cpp - Compiling from C ------------------------------------===//
//
// The rest of the C interface needs no LLVM, and is in lib/Runtime/Handles.cpp.
//
//===----------------------------------------------------------------------===//

#include "Request.h"
#include "tc/Compiler/Link.h"
#include "tc/Compiler/Placement.h"
#include "tc/Runtime/Handles.h"
#include "tc/Runtime/Process.h"

using namespace mlir;
using namespace mlir::tc;

TcStatus tc::refuse(TcStatus status, llvm::Error error) {
  return tcrt::report(status, describeError(std::move(error)));
}

TcStatus tc::isolate(std::function<TcStatus()> work, OnInterrupt policy) {
  tcrt::ForkGuard guard;
  if (TcStatus status = tcrt::report(guard.check(), TC_ERROR_DEVICE))
    return status;
  auto failure = std::make_shared<std::pair<TcStatus, std::string>>();
  auto run = [failure, work = std::move(work)]() -> llvm::Error {
    if (TcStatus status = work())
      *failure = {status, tcLastError()};
    return llvm::Error::success();
  };
  if (llvm::Error error = runIsolated(std::move(run), policy))
    return refuse(TC_ERROR_COMPILE, std::move(error));
  auto [status, message] = *failure;
  return status == TC_SUCCESS ? status : tcrt::report(status, message);
}

TcStatus tc::copy(const void *source, size_t bytes, Request &request) {
  if (llvm::Error error =
          Source::copy({static_cast<const char *>(source), bytes}, "<source>")
              .moveInto(request.text))
    return refuse(TC_ERROR_COMPILE, std::move(error));
  return TC_SUCCESS;
}

TcStatus tc::parse(StringRef name, StringRef chip, Request &request) {
  if (llvm::Error error =
          Source::parse(std::move(request.text)).moveInto(request.source))
    return refuse(TC_ERROR_COMPILE, std::move(error));
  if (llvm::Error error =
          request.source->selectFunction(name).moveInto(request.function))
    return refuse(TC_ERROR_ARGUMENT, std::move(error));
  if (llvm::Error error =
          request.source->selectChip(chip).moveInto(request.chip))
    return refuse(TC_ERROR_ARGUMENT, std::move(error));
  return TC_SUCCESS;
}

namespace {
/// A compilation. It owns all that it uses, since an interrupted caller leaves.
struct Job {
  TcStatus run();

  Request given;
  std::string name, chip;
  /// If this holds none, the job opens the one called `deviceName`.
  TcDevice device;
  std::string deviceName;
  LinkedProgram program;
};
} // namespace

TcStatus Job::run() {
  // This thread's stack is the one that is deep enough to destroy the module.
  Request request = std::move(given);
  if (TcStatus status = parse(name, chip, request))
    return status;
  if (!device.device) {
    llvm::Expected<Placement> placement = place(deviceName, request.chip);
    if (!placement)
      return refuse(TC_ERROR_DEVICE, placement.takeError());
    device.device = std::move(placement->device);
  }
  llvm::Expected<const Chip *> chosen =
      chooseChip(*device.device, request.chip);
  if (!chosen)
    return refuse(TC_ERROR_DEVICE, chosen.takeError());
  if (llvm::Error error = getProgram(*request.source, request.function,
                                     **chosen, *device.device)
                              .moveInto(program))
    return refuse(TC_ERROR_COMPILE, std::move(error));
  return TC_SUCCESS;
}

static TcStatus compileAndLoad(const void *source, size_t bytes, Job settings,
                               TcFunction **function) {
  *function = nullptr;
  auto job = std::make_shared<Job>(std::move(settings));
  if (TcStatus status = copy(source, bytes, job->given))
    return status;
  if (TcStatus status =
          isolate([job] { return job->run(); }, OnInterrupt::Leave))
    return status;
  if (TcStatus status =
          tcFunctionLoad(&job->device, job->program.get(), function))
    return status;
  (*function)->program = std::move(job->program);
  return TC_SUCCESS;
}

static std::string orEmpty(const char *text) { return text ? text : ""; }

TcStatus tcFunctionCompile(const TcDevice *device, const char *source,
                           const char *name, const char *chip,
                           TcFunction **function) {
  return tcFunctionCompileBytes(device, source, StringRef(source).size(), name,
                                chip, function);
}

TcStatus tcFunctionCompileBytes(const TcDevice *device, const void *source,
                                size_t bytes, const char *name,
                                const char *chip, TcFunction **function) {
  return compileAndLoad(
      source, bytes,
      {.name = orEmpty(name), .chip = orEmpty(chip), .device = *device},
      function);
}

TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip) {
  TcFunction *function = nullptr;
  if (compileAndLoad(source, StringRef(source).size(),
                     {.chip = orEmpty(chip), .deviceName = orEmpty(device)},
                     &function) == TC_SUCCESS)
    std::fputs(function->program->notes, stderr);
  return function;
}
