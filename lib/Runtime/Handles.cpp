//===- Handles.cpp - The C interface, but for compiling -------------------===//

#include "tc/Runtime/Handles.h"
#include "tc-c/Graph.h"
#include "tc/Runtime/Assertions.h"
#include "tc/Runtime/Graph.h"
#include "tc/Runtime/Process.h"

#include "OutsideCapture.h"

#include <algorithm>

using namespace tcrt;

static thread_local TcStatus lastStatus = TC_SUCCESS;
static thread_local std::string lastError;

TcStatus tcrt::report(TcStatus status, std::string message) {
  // An interrupt reaches this as the failure of whatever it cut short.
  bool isInterrupted = InterruptFlag::ofThisThread().isSet();
  lastError = isInterrupted ? "error: interrupted" : std::move(message);
  return lastStatus = isInterrupted ? TC_ERROR_INTERRUPTED : status;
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

void tcSetInterruptFlag(const volatile int *flag) {
  InterruptFlag::ofThisThread() = {flag};
}

/// Reports what `body` gives, unless a fork has made TC unusable here.
template <typename Body>
static TcStatus attempt(const Body &body, TcStatus kind = TC_ERROR_ARGUMENT) {
  ForkGuard guard;
  Status usable = guard.check();
  return usable.failed() ? report(usable, TC_ERROR_DEVICE)
                         : report(body(), kind);
}

/// After such a fork, nothing is released.
template <typename Handle>
static void destroy(Handle *handle) {
  if (ForkGuard guard; !guard.check().failed())
    delete handle;
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

static cu::DevicePointer toDevicePointer(const void *address) {
  return reinterpret_cast<cu::DevicePointer>(address);
}

TcStatus tcDeviceOpen(const char *name, TcDevice **device) {
  *device = nullptr;
  return attempt(
      [&] {
        Result<std::unique_ptr<Device>> opened =
            Device::open(name ? name : "auto");
        if (!opened.failed())
          *device = new TcDevice{std::move(*opened)};
        return opened.status();
      },
      TC_ERROR_DEVICE);
}

void tcDeviceClose(TcDevice *device) { destroy(device); }

int tcHasGpu() {
  return attempt([] { return Driver::get(DriverKind::Cuda).status(); },
                 TC_ERROR_DEVICE) == TC_SUCCESS;
}

TcStatus tcDeviceAllocate(const TcDevice *device, size_t bytes,
                          void **address) {
  *address = nullptr;
  return attempt([&] {
    Result<Buffer> buffer = Buffer::allocate(*device->device, bytes);
    if (!buffer.failed())
      *address = buffer->release();
    return buffer.status();
  });
}

TcStatus tcDeviceFree(const TcDevice *device, void *address) {
  if (!address)
    return TC_SUCCESS;
  return attempt([&] {
    // A garbage collector may call this at any time.
    OutsideCapture outside(device->device->driver);
    return device->device->call(&Driver::memFree, toDevicePointer(address));
  });
}

TcStatus tcDeviceUpload(const TcDevice *device, void *address, const void *host,
                        size_t bytes) {
  if (bytes == 0)
    return TC_SUCCESS;
  return attempt([&] {
    return device->device->call(&Driver::memcpyHtoD, toDevicePointer(address),
                                host, bytes);
  });
}

TcStatus tcDeviceDownload(const TcDevice *device, void *host,
                          const void *address, size_t bytes) {
  const Device &own = *device->device;
  return attempt([&] {
    TCRT_TRY(bytes == 0 ? own.call(&Driver::streamSynchronize, nullptr)
                        : own.call(&Driver::memcpyDtoH, host,
                                   toDevicePointer(address), bytes));
    return own.assertions->takeFailure();
  });
}

TcStatus tcDeviceCopy(const TcDevice *device, void *to, const void *from,
                      size_t bytes, void *stream) {
  if (bytes == 0)
    return TC_SUCCESS;
  return attempt([&] {
    return device->device->call(&Driver::memcpyDtoDAsync, toDevicePointer(to),
                                toDevicePointer(from), bytes,
                                static_cast<cu::Stream>(stream));
  });
}

TcStatus tcDeviceSynchronize(const TcDevice *device) {
  const Device &own = *device->device;
  return attempt([&] {
    TCRT_TRY(own.call(&Driver::contextSynchronize));
    return own.assertions->takeFailure();
  });
}

TcStatus tcStreamWait(const TcDevice *device, void *stream, void *other) {
  return attempt([&] {
    return device->device->order(static_cast<cu::Stream>(other),
                                 static_cast<cu::Stream>(stream));
  });
}

int tcStreamIsIdle(const TcDevice *device, void *stream) {
  ForkGuard guard;
  return guard.check().failed() ||
         device->device->isIdle(static_cast<cu::Stream>(stream));
}

int tcStreamIsCapturing(const TcDevice *device, void *stream) {
  ForkGuard guard;
  return !guard.check().failed() &&
         device->device->isCapturing(static_cast<cu::Stream>(stream));
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

TcStatus tcFunctionLoad(const TcDevice *device, const TcProgram *program,
                        TcFunction **function) {
  *function = nullptr;
  return attempt(
      [&] {
        Result<Function> loaded = Function::load(*device->device, *program);
        if (!loaded.failed())
          *function =
              new TcFunction{device->device, nullptr, std::move(*loaded)};
        return loaded.status();
      },
      TC_ERROR_DEVICE);
}

const TcProgram *tcFunctionProgram(const TcFunction *function) {
  return &function->function.getProgram();
}

int64_t tcFunctionQuery(const TcFunction *function, TcTensor *tensors,
                        int count) {
  int64_t answer = -1;
  attempt([&] {
    Result<int64_t> bytes =
        function->function.query(std::span(tensors, std::max(count, 0)));
    if (!bytes.failed())
      answer = *bytes;
    return bytes.status();
  });
  return answer;
}

int tcFunctionInPlaceArgument(const TcFunction *function, int result) {
  std::optional<unsigned> argument =
      function->function.getInPlaceArgument(result);
  return argument ? static_cast<int>(*argument) : -1;
}

TcStatus tcFunctionEnqueue(const TcFunction *function, const TcTensor *tensors,
                           int count, void *workspace, int64_t workspaceBytes,
                           void *stream) {
  return attempt([&] {
    return function->function.enqueue(std::span(tensors, std::max(count, 0)),
                                      {workspace, workspaceBytes},
                                      static_cast<cu::Stream>(stream));
  });
}

void tcFunctionDestroy(TcFunction *function) { destroy(function); }

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

struct TcGraph {
  std::shared_ptr<const Device> device;
  std::optional<Graph> graph;

  ~TcGraph() {
    // A garbage collector may get here at any time.
    OutsideCapture outside(device->driver);
    graph.reset();
  }
};

TcStatus tcGraphCapture(const TcDevice *device,
                        TcStatus (*enqueue)(void *stream, void *data),
                        void *data, TcGraph **graph) {
  *graph = nullptr;
  TcStatus enqueued = TC_SUCCESS;
  TcStatus status = attempt([&]() -> Status {
    Result<Stream> stream =
        Stream::create(*device->device, /*isBlocking=*/false);
    TCRT_TRY(stream.status());
    Result<Graph> captured = Graph::capture(*stream, [&] {
      enqueued = enqueue(stream->handle(), data);
      return enqueued == TC_SUCCESS ? Status() : Status::error("");
    });
    // That failure has its message already.
    if (enqueued != TC_SUCCESS)
      return {};
    TCRT_TRY(captured.status());
    *graph = new TcGraph{device->device, std::move(*captured)};
    return {};
  });
  return enqueued == TC_SUCCESS ? status : enqueued;
}

size_t tcGraphSize(const TcGraph *graph) { return graph->graph->getNumNodes(); }

TcStatus tcGraphLaunch(const TcGraph *graph, void *stream) {
  return attempt(
      [&] { return graph->graph->launch(static_cast<cu::Stream>(stream)); });
}

void tcGraphDestroy(TcGraph *graph) { destroy(graph); }
