//===- Explain.cpp - What a function will run, from C ---------------------===//

#include "Request.h"
#include "tc-c/Function.h"
#include "tc/Compiler/Link.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Placement.h"
#include "tc/Compiler/Report.h"
#include "tc/Runtime/Handles.h"
#include "tc/Support/Error.h"

#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::Error;
namespace json = llvm::json;

/// Runs `work` on the function that tcFunctionCompileBytes would compile.
static TcStatus inspect(const TcDevice *device, const void *source,
                        size_t bytes, const char *name, const char *chip,
                        function_ref<TcStatus(Request &)> work) {
  return isolate(
      [&] {
        llvm::raw_null_ostream nowhere;
        Request request;
        if (TcStatus status = copy(source, bytes, request))
          return status;
        if (TcStatus status = parse(name, chip, request))
          return status;
        if (Error error = chooseChip(*device->device, request.chip)
                              .moveInto(request.chip))
          return refuse(TC_ERROR_DEVICE, std::move(error));
        request.source->notes = &nowhere;
        return work(request);
      },
      OnInterrupt::Wait);
}

/// Fails unless the report can read `call` as the tensors of `function`.
static Error checkCall(func::FuncOp function, ArrayRef<TcTensor> call) {
  auto types = llvm::to_vector(function.getArgumentTypes());
  llvm::append_range(types, function.getResultTypes());
  if (call.size() != types.size())
    return makeError("{0} takes {1} tensors, not {2}",
                     function.getFunctionType(), types.size(), call.size());
  for (auto [index, type, given] : llvm::enumerate(types, call)) {
    auto shaped = dyn_cast<ShapedType>(type);
    if (!shaped && !given.data)
      return makeError("the address of argument {0}, a scalar, is null", index);
    // The compiler refuses the others.
    if (!shaped || !shaped.hasRank() || shaped.getRank() > TC_MAX_RANK)
      continue;
    for (auto [declared, size] : llvm::zip(shaped.getShape(), given.sizes))
      if (size < 0 || (ShapedType::isStatic(declared) && declared != size))
        return makeError("tensor {0} is a {1}, which cannot have a size of {2}",
                         index, type, size);
  }
  return Error::success();
}

static llvm::Expected<json::Value>
measure(Request &request, const Schedules &schedules, ArrayRef<TcTensor> call) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (Error error = request.source->diagnose([&] {
        return reportCall(
            stream, request.function, *request.chip, call,
            [&](ModuleOp fused) { return applySchedules(fused, schedules); });
      }))
    return error;
  return json::parse(text);
}

static llvm::Expected<std::string>
explain(Request &request, const tcrt::Device &device, ArrayRef<TcTensor> call) {
  Tuned tuned;
  if (Error error =
          findTuned(*request.source, request.function, *request.chip, device)
              .moveInto(tuned))
    return error;
  llvm::Expected<json::Value> costs = measure(request, tuned.schedules, call);
  // Compilation, too, passes over records that no longer fit.
  if (!costs && !tuned.schedules.empty()) {
    llvm::consumeError(costs.takeError());
    costs = measure(request, {}, call);
  }
  if (!costs)
    return costs.takeError();

  std::string text;
  llvm::raw_string_ostream stream(text);
  request.source->getModule().print(
      stream,
      OpPrintingFlags().elideLargeElementsAttrs().elideLargeResourceString());
  (*costs->getAsObject())["mlir"] = json::fixUTF8(text);
  return llvm::formatv("{0}", *costs).str();
}

TcStatus tcFunctionExplain(const TcDevice *device, const void *source,
                           size_t bytes, const char *name, const char *chip,
                           const TcTensor *tensors, int count,
                           const char **report) {
  ArrayRef<TcTensor> call(tensors, std::max(count, 0));
  std::string text;
  auto work = [&](Request &request) {
    if (isLowered(request.source->getModule()))
      return refuse(TC_ERROR_ARGUMENT,
                    makeError("explaining needs the source, and this module "
                              "is lowered"));
    if (Error error = checkCall(request.function, call))
      return refuse(TC_ERROR_ARGUMENT, std::move(error));
    if (Error error = explain(request, *device->device, call).moveInto(text))
      return refuse(TC_ERROR_COMPILE, std::move(error));
    return TC_SUCCESS;
  };
  if (TcStatus status = inspect(device, source, bytes, name, chip, work))
    return status;
  static thread_local std::string latest;
  latest = std::move(text);
  *report = latest.c_str();
  return TC_SUCCESS;
}

TcStatus tcFunctionIsTuned(const TcDevice *device, const void *source,
                           size_t bytes, const char *name, const char *chip,
                           int *answer) {
  return inspect(device, source, bytes, name, chip, [&](Request &request) {
    llvm::Expected<Tuned> tuned = findTuned(*request.source, request.function,
                                            *request.chip, *device->device);
    if (!tuned)
      return refuse(TC_ERROR_COMPILE, tuned.takeError());
    *answer = tuned->isComplete;
    return TC_SUCCESS;
  });
}
