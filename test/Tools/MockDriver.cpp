//===- MockDriver.cpp - A libcuda.so.1 for tests of the GPU path ----------===//
//
// It links the emulator, so dlsym finds there whatever is not defined here.
// This file adds what only a real driver has:
//
// - Cubins. One stands for the PTX in the file $MOCK_PTX, or is refused with
//   the status $MOCK_CUBIN_STATUS.
// - Event times. The emulator captures a graph, but the thousands of replays of
//   a benchmark run nothing, and only move a made-up clock.
// - With $MOCK_TWO_DEVICES, a device 1 that claims to be sm_80, and is device
// 0.
// - With $MOCK_TIMES, such as "30 10 0", the microseconds that a kernel takes
//   if it is of the first, second, ... PTX that the process has loaded. One of
//   0 does nothing. Launches then log a hash of their PTX.
// - With $MOCK_IDLE, launches that do nothing, to time the host's side alone.
// - With $MOCK_CONTEXTS, a line in that file for each context that is created.
//
//===----------------------------------------------------------------------===//

#include "tc/Runtime/CudaApi.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

using namespace tcrt::cu;

template <typename Signature>
static Signature *emulated(const char *symbol) {
  return reinterpret_cast<Signature *>(dlsym(RTLD_NEXT, symbol));
}

namespace {
/// What a graph holds.
struct Work {
  int launches = 0;
  double milliseconds = 0;
  std::set<void *> tensors;
};
} // namespace

/// That of the capture in progress, and that of each graph by its handle.
static std::optional<Work> capture;
static std::map<const void *, Work> graphs;
static std::map<Event, double> eventTimes;
static double now = 0;
static int contextReferences = 0;
static const bool hasTwoDevices = std::getenv("MOCK_TWO_DEVICES");
static const char *const times = std::getenv("MOCK_TIMES");
static const bool isIdle = std::getenv("MOCK_IDLE");

namespace {
struct Code {
  size_t hash;
  double microseconds;
};
} // namespace

/// By the handle of a module or of a function.
static std::map<const void *, Code> codes;

static Code identify(std::string_view ptx) {
  static std::istringstream unused(times);
  static std::map<size_t, double> known;
  auto [entry, isNew] = known.try_emplace(std::hash<std::string_view>()(ptx));
  if (isNew && !(unused >> entry->second))
    entry->second = 100;
  return {entry->first, entry->second};
}

// These have the driver's names.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

Result cuDeviceGetCount(int *count) {
  *count = hasTwoDevices ? 2 : 1;
  return Result::Success;
}

Result cuDeviceGet(Device *device, int ordinal) {
  *device = ordinal;
  return Result::Success;
}

Result cuDevicePrimaryCtxRetain(Context *context, Device device) {
  if (hasTwoDevices)
    std::fprintf(stderr, "mock: opening device %d\n", device);
  const char *log = std::getenv("MOCK_CONTEXTS");
  if (log && contextReferences++ == 0)
    std::ofstream(log, std::ios::app) << "created\n";
  return emulated<signature::contextRetain>("cuDevicePrimaryCtxRetain")(context,
                                                                        0);
}

Result cuDevicePrimaryCtxRelease_v2(Device) {
  if (std::getenv("MOCK_CONTEXTS"))
    --contextReferences;
  return emulated<signature::contextRelease>("cuDevicePrimaryCtxRelease_v2")(0);
}

Result cuDeviceGetName(char *name, int length, Device) {
  std::snprintf(name, length, "mock GPU");
  return Result::Success;
}

Result cuDeviceGetAttribute(int *value, DeviceAttribute attribute,
                            Device device) {
  if (attribute == DeviceAttribute::L2CacheSize)
    *value = 1 << 20;
  else if (attribute == DeviceAttribute::CapabilityMajor && device == 1)
    *value = 8;
  else
    return emulated<signature::deviceGetAttribute>("cuDeviceGetAttribute")(
        value, attribute, 0);
  return Result::Success;
}

Result cuModuleLoadDataEx(Module *module, const void *image, unsigned count,
                          JitOption *options, void **values) {
  auto *load = emulated<signature::moduleLoad>("cuModuleLoadDataEx");
  if (std::memcmp(image, "\177ELF", 4) != 0) {
    std::fputs("mock: loading PTX\n", stderr);
    Result result = load(module, image, count, options, values);
    if (times)
      codes[*module] = identify(static_cast<const char *>(image));
    return result;
  }
  if (const char *status = std::getenv("MOCK_CUBIN_STATUS")) {
    std::fputs("mock: refusing a cubin\n", stderr);
    for (unsigned i = 0; i < count; ++i)
      if (options[i] == JitOption::ErrorLog)
        std::strcpy(static_cast<char *>(values[i]), "the mock's log");
    return static_cast<Result>(std::stoi(status));
  }
  std::fputs("mock: loading a cubin\n", stderr);
  std::stringstream ptx;
  if (const char *path = std::getenv("MOCK_PTX"))
    ptx << std::ifstream(path).rdbuf();
  return load(module, ptx.str().c_str(), count, options, values);
}

Result cuModuleGetFunction(Function *function, Module module,
                           const char *name) {
  Result result = emulated<signature::moduleGetFunction>("cuModuleGetFunction")(
      function, module, name);
  if (times)
    codes[*function] = codes[module];
  return result;
}

Result cuTensorMapEncodeTiled(TensorMap *map, MapType type, uint32_t rank,
                              void *base, const uint64_t *sizes,
                              const uint64_t *strides, const uint32_t *box,
                              const uint32_t *steps, MapInterleave interleave,
                              MapSwizzle swizzle, MapL2Promotion promotion,
                              MapFill fill) {
  if (isIdle)
    return Result::Success;
  if (capture)
    capture->tensors.insert(base);
  return emulated<signature::encodeTiledMap>("cuTensorMapEncodeTiled")(
      map, type, rank, base, sizes, strides, box, steps, interleave, swizzle,
      promotion, fill);
}

Result cuLaunchKernelEx(const LaunchConfig *config, Function function,
                        void **parameters, void **extra) {
  if (isIdle)
    return Result::Success;
  if (times && !capture) {
    std::fprintf(stderr, "mock: launching code %zx\n", codes[function].hash);
    if (codes[function].microseconds == 0)
      return Result::Success;
  }
  if (capture) {
    ++capture->launches;
    capture->milliseconds += times ? codes[function].microseconds * 1e-3 : 0;
  }
  return emulated<signature::launchKernel>("cuLaunchKernelEx")(
      config, function, parameters, extra);
}

Result cuStreamBeginCapture_v2(Stream stream, CaptureMode mode) {
  capture.emplace();
  return emulated<signature::streamBeginCapture>("cuStreamBeginCapture_v2")(
      stream, mode);
}

Result cuStreamEndCapture(Stream stream, Graph *graph) {
  Result result = emulated<signature::streamEndCapture>("cuStreamEndCapture")(
      stream, graph);
  const Work &work = graphs[*graph] =
      std::exchange(capture, {}).value_or(Work());
  std::fprintf(stderr, "mock: captured %d launches on %zu tensors\n",
               work.launches, work.tensors.size());
  return result;
}

Result cuGraphInstantiateWithFlags(GraphExec *exec, Graph graph,
                                   unsigned long long flags) {
  Result result = emulated<signature::graphInstantiate>(
      "cuGraphInstantiateWithFlags")(exec, graph, flags);
  graphs[*exec] = graphs[graph];
  return result;
}

Result cuGraphLaunch(GraphExec exec, Stream stream) {
  const Work &work = graphs[exec];
  now += times ? work.milliseconds : work.launches * (now < 500 ? 0.01 : 0.02);
  // No benchmark uses the default stream.
  if (stream || isIdle)
    return Result::Success;
  return emulated<signature::graphLaunch>("cuGraphLaunch")(exec, stream);
}

Result cuEventRecord(Event event, Stream stream) {
  eventTimes[event] = now;
  return emulated<signature::eventRecord>("cuEventRecord")(event, stream);
}

Result cuEventElapsedTime(float *milliseconds, Event start, Event end) {
  *milliseconds = static_cast<float>(eventTimes.at(end) - eventTimes.at(start));
  return Result::Success;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming)
