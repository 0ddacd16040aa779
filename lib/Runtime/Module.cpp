//===- Module.cpp - Loaded kernels, and calls of host functions -----------===//

#include "tc/Runtime/Module.h"
#include "tc/Runtime/Assertions.h"

#include "Call.h"
#include "OutsideCapture.h"

using namespace tcrt;

/// Whether a driver may answer `status` to a sound cubin from a newer ptxas.
static bool isForeignCubin(const Status &status) {
  auto result = static_cast<cu::Result>(status.code);
  return result == cu::Result::InvalidImage ||
         result == cu::Result::NoBinaryForGpu ||
         result == cu::Result::UnsupportedPtxVersion ||
         result == cu::Result::InvalidSource;
}

Status Module::loadImage(const std::string &image) {
  char log[8192] = {};
  cu::JitOption options[] = {cu::JitOption::ErrorLog,
                             cu::JitOption::ErrorLogBytes};
  void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  cu::Module loaded = nullptr;
  // A function's first call may be one that is captured.
  OutsideCapture outside(device().driver);
  Status status = device().call(&Driver::moduleLoad, &loaded, image.c_str(), 2u,
                                options, values);
  if (!status.failed())
    module.handle = loaded;
  else if (log[0])
    status.message += std::string(":\n") + log;
  return status;
}

Result<std::unique_ptr<Module>> Module::load(const Device &device,
                                             const std::string &ptx,
                                             const std::string &cubin) {
  std::unique_ptr<Module> result(new Module(device));
  if (!cubin.empty()) {
    Status status = result->loadImage(cubin);
    if (status.failed() && !isForeignCubin(status))
      return status;
  }
  if (!result->module.handle && !ptx.empty())
    TCRT_TRY(result->loadImage(ptx));
  return result;
}

static Result<int64_t> countResidentClusters(const Device &device,
                                             const TcKernel &kernel,
                                             cu::Function function) {
  int count = 0;
  if (kernel.clusterSize > 1) {
    // Not SMs / size: a cluster cannot span two of the chip's groups of SMs.
    Launch launch(kernel, device.multiprocessors, nullptr);
    TCRT_TRY(device.driver.maxActiveClusters(&count, function, &launch.config));
    return count;
  }
  TCRT_TRY(device.driver.maxActiveBlocks(&count, function, kernel.threads,
                                         kernel.sharedBytes));
  return int64_t{count} * device.multiprocessors;
}

Result<Module::Kernel> Module::prepare(const TcKernel &kernel) {
  std::lock_guard lock(mutex);
  if (auto known = kernels.find(&kernel); known != kernels.end())
    return known->second;

  if (!module.handle)
    return Status::error("the program has no kernels");
  if (kernel.threads < 1 || kernel.clusterSize < 1 || kernel.sharedBytes < 0)
    return Status::error("its threads and cluster size must be positive, and "
                         "its shared memory not negative");

  const Driver &driver = device().driver;
  Kernel result;
  TCRT_TRY(
      driver.moduleGetFunction(&result.function, module.handle, kernel.name));
  // Needed above 48 KiB, and before the occupancy is asked for.
  TCRT_TRY(driver.functionSetAttribute(
      result.function, cu::FunctionAttribute::MaxDynamicSharedBytes,
      kernel.sharedBytes));
  Result<int64_t> resident =
      countResidentClusters(device(), kernel, result.function);
  TCRT_TRY(resident.status());
  if (*resident == 0)
    return Status::error("the device has no room for a cluster of " +
                         std::to_string(kernel.clusterSize) + " x " +
                         std::to_string(kernel.threads) + " threads with " +
                         std::to_string(kernel.sharedBytes) +
                         " bytes of shared memory for each block");
  result.residentClusters = *resident;
  return kernels[&kernel] = result;
}

static Status invoke(TcHostFunction function, TcCall &call, TcTensor *tensors) {
  int32_t code = function(&call, tensors);
  if (code != 0 && !call.status.failed())
    return Status::error("the host function returned " + std::to_string(code));
  return call.status;
}

Status Module::call(TcHostFunction function, TcTensor *tensors,
                    Workspace workspace, cu::Stream stream) {
  TCRT_TRY(device().assertions->takeFailure());
  TcCall call{*this, stream, workspace};
  return device().withContext([&] { return invoke(function, call, tensors); });
}

Result<int64_t> Module::query(TcHostFunction function, TcTensor *tensors) {
  TcCall call{*this, nullptr, {}, /*isQuery=*/true};
  TCRT_TRY(invoke(function, call, tensors));
  return call.workspace.bytes;
}
