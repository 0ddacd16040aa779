//===- Handles.cpp - The C interface, but for compiling -------------------===//

#include "tc/Runtime/Handles.h"
#include "tc/Runtime/Assertions.h"

#include "OutsideCapture.h"

#include <algorithm>

using namespace tcrt;

static thread_local TcStatus lastStatus = TC_SUCCESS;
static thread_local std::string lastError;

TcStatus tcrt::report(TcStatus status, std::string message) {
  lastError = std::move(message);
  return lastStatus = status;
}

TcStatus tcrt::report(const Status &status, TcStatus kind) {
  if (!status.failed())
    return TC_SUCCESS;
  if (status.code == static_cast<int>(cu::Result::OutOfMemory))
    kind = TC_ERROR_OUT_OF_MEMORY;
  else if (status.code > 0)
    kind = TC_ERROR_DEVICE;
  return report(kind, "error: " + status.message);
}

TcStatus tcLastStatus() { return lastStatus; }
const char *tcLastError() { return lastError.c_str(); }

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

static cu::DevicePointer toDevicePointer(const void *address) {
  return reinterpret_cast<cu::DevicePointer>(address);
}

TcStatus tcDeviceOpen(const char *name, TcDevice **device) {
  Result<std::unique_ptr<Device>> opened = Device::open(name ? name : "auto");
  *device = opened.failed() ? nullptr : new TcDevice{std::move(*opened)};
  return report(opened.status(), TC_ERROR_DEVICE);
}

void tcDeviceClose(TcDevice *device) { delete device; }

int tcHasGpu() {
  return report(Driver::get(DriverKind::Cuda).status(), TC_ERROR_DEVICE) ==
         TC_SUCCESS;
}

TcStatus tcDeviceAllocate(const TcDevice *device, size_t bytes,
                          void **address) {
  Result<Buffer> buffer = Buffer::allocate(*device->device, bytes);
  *address = buffer.failed() ? nullptr : buffer->release();
  return report(buffer.status());
}

TcStatus tcDeviceFree(const TcDevice *device, void *address) {
  if (!address)
    return TC_SUCCESS;
  // A garbage collector may call this at any time.
  OutsideCapture outside(device->device->driver);
  return report(
      device->device->call(&Driver::memFree, toDevicePointer(address)));
}

TcStatus tcDeviceUpload(const TcDevice *device, void *address, const void *host,
                        size_t bytes) {
  if (bytes == 0)
    return TC_SUCCESS;
  return report(device->device->call(&Driver::memcpyHtoD,
                                     toDevicePointer(address), host, bytes));
}

/// Reports a wait for `device`, or else an assertion that failed before it.
static TcStatus reportWait(const Device &device, const Status &status) {
  return report(status.failed() ? status : device.assertions->takeFailure());
}

TcStatus tcDeviceDownload(const TcDevice *device, void *host,
                          const void *address, size_t bytes) {
  const Device &own = *device->device;
  return reportWait(own, bytes == 0
                             ? own.call(&Driver::streamSynchronize, nullptr)
                             : own.call(&Driver::memcpyDtoH, host,
                                        toDevicePointer(address), bytes));
}

TcStatus tcDeviceSynchronize(const TcDevice *device) {
  const Device &own = *device->device;
  return reportWait(own, own.call(&Driver::contextSynchronize));
}

TcStatus tcStreamWait(const TcDevice *device, void *stream, void *other) {
  return report(device->device->order(static_cast<cu::Stream>(other),
                                      static_cast<cu::Stream>(stream)));
}

int tcStreamIsIdle(const TcDevice *device, void *stream) {
  return device->device->isIdle(static_cast<cu::Stream>(stream));
}

int tcStreamIsCapturing(const TcDevice *device, void *stream) {
  return device->device->isCapturing(static_cast<cu::Stream>(stream));
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

TcStatus tcFunctionLoad(const TcDevice *device, const TcProgram *program,
                        TcFunction **function) {
  Result<Function> loaded = Function::load(*device->device, *program);
  *function = loaded.failed()
                  ? nullptr
                  : new TcFunction{device->device, nullptr, std::move(*loaded)};
  return report(loaded.status(), TC_ERROR_DEVICE);
}

const TcProgram *tcFunctionProgram(const TcFunction *function) {
  return &function->function.getProgram();
}

int64_t tcFunctionQuery(const TcFunction *function, TcTensor *tensors,
                        int count) {
  Result<int64_t> bytes =
      function->function.query(std::span(tensors, std::max(count, 0)));
  return report(bytes.status()) == TC_SUCCESS ? *bytes : -1;
}

int tcFunctionInPlaceArgument(const TcFunction *function, int result) {
  std::optional<unsigned> argument =
      function->function.getInPlaceArgument(result);
  return argument ? static_cast<int>(*argument) : -1;
}

TcStatus tcFunctionEnqueue(const TcFunction *function, const TcTensor *tensors,
                           int count, void *workspace, int64_t workspaceBytes,
                           void *stream) {
  return report(function->function.enqueue(
      std::span(tensors, std::max(count, 0)), {workspace, workspaceBytes},
      static_cast<cu::Stream>(stream)));
}

void tcFunctionDestroy(TcFunction *function) { delete function; }
