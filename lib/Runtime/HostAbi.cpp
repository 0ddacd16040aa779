//===- HostAbi.cpp - The functions that host functions call ---------------===//
//
// Module::call has made the device's context current before any of these runs.
//
//===----------------------------------------------------------------------===//

#include "tc/Runtime/HostAbi.h"
#include "tc/Runtime/Assertions.h"

#include "Call.h"
#include "OutsideCapture.h"

#include <algorithm>
#include <cstring>
#include <limits>

using namespace tcrt;

/// Runs `step` unless `call` has failed already, and records its outcome.
template <typename Step>
static int32_t advance(TcCall *call, const Step &step) {
  if (!call->status.failed())
    call->status = step();
  return call->status.code;
}

/// The same for a step that needs `kernel` ready, which a query skips. A
/// failure names the kernel.
template <typename Step>
static int32_t advance(TcCall *call, const TcKernel &kernel, const Step &step) {
  if (call->isQuery)
    return tcrtStatus(call);
  return advance(call, [&] {
    Result<Module::Kernel> ready = call->module.prepare(kernel);
    Status status = ready.failed() ? ready.status() : step(*ready);
    if (status.failed())
      status.message.insert(0, std::string("kernel '") + kernel.name + "': ");
    return status;
  });
}

/// Unless it rounds, TMA moves bits, so only the width of an element matters.
static Result<cu::MapType> getMapType(int64_t elementBytes, bool isTf32) {
  if (isTf32 && elementBytes != 4)
    return Status::error("a tf32 map's elements have 4 bytes, not " +
                         std::to_string(elementBytes));
  switch (elementBytes) {
  case 1:
    return cu::MapType::UInt8;
  case 2:
    return cu::MapType::UInt16;
  case 4:
    return isTf32 ? cu::MapType::Tf32 : cu::MapType::UInt32;
  case 8:
    return cu::MapType::UInt64;
  default:
    return Status::error("a tensor map's elements have 1, 2, 4 or 8 bytes, "
                         "not " +
                         std::to_string(elementBytes));
  }
}

static Result<cu::MapSwizzle> getMapSwizzle(int32_t bytes) {
  switch (bytes) {
  case 0:
    return cu::MapSwizzle::None;
  case 32:
    return cu::MapSwizzle::B32;
  case 64:
    return cu::MapSwizzle::B64;
  case 128:
    return cu::MapSwizzle::B128;
  default:
    return Status::error("a tensor map's swizzle is 0, 32, 64 or 128 bytes, "
                         "not " +
                         std::to_string(bytes));
  }
}

static std::string listOf(const int64_t *values, int count) {
  std::string text = "[";
  for (int i = 0; i < count; ++i)
    text += (i ? ", " : "") + std::to_string(values[i]);
  return text + "]";
}

/// A stride for a dimension of size 1, given the dimension inside it. The
/// driver wants a multiple of 16 under 2^40, and describes it as spanning that
/// one.
static uint64_t getUnusedStride(uint64_t innerSize, uint64_t innerStride) {
  constexpr uint64_t largest = (uint64_t{1} << 40) - 16;
  if (innerStride > largest / innerSize)
    return largest;
  return (innerSize * innerStride + 15) / 16 * 16;
}

/// Drivers up to CUDA 13.1 set a bit in the maps of tensors under 128 KiB that
/// can make TMA fault. CUTLASS and Triton clear it in the same way.
static void repairSmallMap(const Driver &driver, void *map, int32_t rank,
                           const int64_t *sizes, const int64_t *strides) {
  if (driver.kind != DriverKind::Cuda || driver.version > 13010)
    return;
  double extent = static_cast<double>(strides[0]);
  for (int i = 0; i < rank; ++i)
    extent += static_cast<double>(sizes[i] - 1) * strides[i];
  if (extent < 128 * 1024)
    static_cast<uint64_t *>(map)[1] &= ~(uint64_t{1} << 21);
}

int32_t tcrtStatus(TcCall *call) { return call->status.code; }

int32_t tcrtIsRunning(TcCall *call) {
  return !call->status.failed() && !(call->isQuery && call->askedForWorkspace);
}

int32_t tcrtRequire(TcCall *call, int32_t condition, const char *message) {
  if (!tcrtIsRunning(call))
    return tcrtStatus(call);
  return advance(call,
                 [&] { return condition ? Status() : Status::error(message); });
}

void *tcrtWorkspace(TcCall *call, int64_t bytes) {
  advance(call, [&]() -> Status {
    Workspace &workspace = call->workspace;
    if (std::exchange(call->askedForWorkspace, true))
      return Status::error("the host function asks for its workspace twice");
    if (bytes < 0)
      return Status::error("the size of the workspace overflows 64 bits");
    if (call->isQuery)
      workspace.bytes = bytes;
    if (call->isQuery || bytes == 0)
      return {};
    int64_t given = workspace.data ? workspace.bytes : 0;
    if (given < bytes)
      return Status::error("the call needs a workspace of " +
                           std::to_string(bytes) + " bytes, and has " +
                           std::to_string(given));
    if (reinterpret_cast<uintptr_t>(workspace.data) % 256 != 0)
      return Status::error("the workspace must be aligned to 256 bytes");
    return {};
  });
  return call->workspace.data;
}

/// The address that `find` gives, which a query skips.
template <typename Find>
static void *getAddress(TcCall *call, const Find &find) {
  void *address = nullptr;
  if (!call->isQuery)
    advance(call, [&] {
      Result<void *> found = find(call->module);
      address = found.failed() ? nullptr : *found;
      return found.status();
    });
  return address;
}

void *tcrtConstant(TcCall *call, const void *data, int64_t bytes) {
  return getAddress(call, [&](Module &module) {
    return module.tables.getConstant(data, bytes);
  });
}

static void *getChirpSpectrum(TcCall *call, int64_t length, int32_t rank,
                              const int64_t *factors, bool inF64) {
  return getAddress(call, [&](Module &module) {
    return module.tables.getChirpSpectrum(
        length, {factors, factors + std::max(rank, 0)}, inF64);
  });
}

void *tcrtChirpSpectrum(TcCall *call, int64_t length, int32_t rank,
                        const int64_t *factors) {
  return getChirpSpectrum(call, length, rank, factors, /*inF64=*/false);
}

void *tcrtChirpSpectrumF64(TcCall *call, int64_t length, int32_t rank,
                           const int64_t *factors) {
  return getChirpSpectrum(call, length, rank, factors, /*inF64=*/true);
}

void *tcrtAssertionFlag(TcCall *call, const char *message) {
  return getAddress(call, [&](Module &module) {
    return module.device().assertions->getFlag(message);
  });
}

int64_t tcrtRead(TcCall *call, const void *address, int32_t bytes) {
  if (call->isQuery) {
    call->askedForWorkspace = true;
    return 0;
  }
  // Both sides are little-endian.
  int64_t word = 0;
  int32_t status = advance(call, [&]() -> Status {
    const Device &device = call->module.device();
    if (bytes < 1 || bytes > 8)
      return Status::error("the host reads integers of 1 to 8 bytes, not " +
                           std::to_string(bytes));
    if (device.isCapturing(call->stream))
      return Status::error(
          "a CUDA graph cannot capture this call, because the host must wait "
          "for a loop's bound or a branch's condition that lies in a tensor; "
          "pass that as a scalar argument, or call the function outside the "
          "capture");
    // Another stream may be being captured.
    OutsideCapture outside(device.driver);
    TCRT_TRY(device.driver.memcpyDtoHAsync(
        &word, reinterpret_cast<cu::DevicePointer>(address), bytes,
        call->stream));
    TCRT_TRY(device.driver.streamSynchronize(call->stream));
    return device.assertions->takeFailure();
  });
  return status == 0 ? word : 0;
}

/// The map is tiled if `window` is null.
static int32_t encodeMap(TcCall *call, bool isTf32, void *map, void *base,
                         int32_t rank, const int64_t *sizes,
                         const int64_t *strides, const int64_t *box,
                         int32_t swizzleBytes,
                         const int32_t *window = nullptr) {
  if (call->isQuery)
    return tcrtStatus(call);
  return advance(call, [&]() -> Status {
    constexpr int maxRank = 5;
    if (rank < 1 || rank > maxRank)
      return Status::error("a tensor map has 1 to 5 dimensions, not " +
                           std::to_string(rank));
    Result<cu::MapType> type = getMapType(strides[0], isTf32);
    TCRT_TRY(type.status());
    Result<cu::MapSwizzle> swizzle = getMapSwizzle(swizzleBytes);
    TCRT_TRY(swizzle.status());
    if (std::count(sizes, sizes + rank, 0) > 0) {
      std::memset(map, 0, 128);
      return {};
    }

    uint64_t mapSizes[maxRank] = {}, mapStrides[maxRank] = {};
    uint32_t mapBox[maxRank] = {}, steps[maxRank] = {1, 1, 1, 1, 1};
    for (int i = 0; i < rank; ++i) {
      mapSizes[i] = sizes[i];
      mapStrides[i] = strides[i];
      if (i > 0 && sizes[i] == 1)
        mapStrides[i] = getUnusedStride(mapSizes[i - 1], mapStrides[i - 1]);
    }
    // Saturated, so that the driver refuses a side that does not fit.
    for (int i = 0; i < (window ? 2 : rank); ++i)
      mapBox[i] = std::clamp<int64_t>(box[i], 0, UINT32_MAX);
    int lower[maxRank] = {}, upper[maxRank] = {};
    for (int i = 0; window && i < rank - 2; ++i) {
      const int32_t *entries = window + ptrdiff_t{3} * i;
      lower[i] = entries[0];
      upper[i] = entries[1];
      steps[i + 1] = entries[2];
    }

    // The driver's strides start at the second dimension.
    const Driver &driver = call->module.device().driver;
    auto encode = [&](const auto &function, auto... shape) {
      return function(static_cast<cu::TensorMap *>(map), *type, rank, base,
                      mapSizes, mapStrides + 1, shape..., steps,
                      cu::MapInterleave::None, *swizzle,
                      cu::MapL2Promotion::B128, cu::MapFill::Zero);
    };
    Status status = window ? encode(driver.encodeIm2colMap, lower, upper,
                                    mapBox[0], mapBox[1])
                           : encode(driver.encodeTiledMap, mapBox);
    if (status.failed())
      status.message += " for sizes " + listOf(sizes, rank) + ", strides " +
                        listOf(strides, rank) + " and box " +
                        listOf(box, window ? 2 : rank);
    else
      repairSmallMap(driver, map, rank, sizes, strides);
    return status;
  });
}

int32_t tcrtEncodeTiledMap(TcCall *call, void *map, void *base, int32_t rank,
                           const int64_t *sizes, const int64_t *strides,
                           const int64_t *box, int32_t swizzleBytes) {
  return encodeMap(call, /*isTf32=*/false, map, base, rank, sizes, strides, box,
                   swizzleBytes);
}

int32_t tcrtEncodeTf32Map(TcCall *call, void *map, void *base, int32_t rank,
                          const int64_t *sizes, const int64_t *strides,
                          const int64_t *box, int32_t swizzleBytes) {
  return encodeMap(call, /*isTf32=*/true, map, base, rank, sizes, strides, box,
                   swizzleBytes);
}

int32_t tcrtEncodeIm2colMap(TcCall *call, void *map, void *base, int32_t rank,
                            const int64_t *sizes, const int64_t *strides,
                            const int64_t *box, int32_t swizzleBytes,
                            const int32_t *window, int32_t isTf32) {
  return encodeMap(call, isTf32, map, base, rank, sizes, strides, box,
                   swizzleBytes, window);
}

int64_t tcrtResidentClusters(TcCall *call, const TcKernel *kernel) {
  int64_t clusters = 1;
  advance(call, *kernel, [&](const Module::Kernel &ready) {
    clusters = ready.residentClusters;
    return Status();
  });
  return clusters;
}

static int32_t launchKernel(TcCall *call, const TcKernel *kernel,
                            int64_t clusters, void **parameters, bool usesPdl) {
  if (clusters == 0)
    return tcrtStatus(call);
  return advance(call, *kernel, [&](const Module::Kernel &ready) {
    int64_t limit = std::numeric_limits<int32_t>::max() / kernel->clusterSize;
    if (clusters < 0 || clusters > limit)
      return Status::error("cannot launch " + std::to_string(clusters) +
                           " clusters; a grid holds at most " +
                           std::to_string(limit));
    Launch launch(*kernel, clusters, call->stream);
    if (usesPdl)
      launch.add({cu::LaunchAttributeId::ProgrammaticStreamSerialization, {1}});
    return call->module.device().driver.launchKernel(
        &launch.config, ready.function, parameters, nullptr);
  });
}

int32_t tcrtLaunch(TcCall *call, const TcKernel *kernel, int64_t clusters,
                   void **parameters) {
  return launchKernel(call, kernel, clusters, parameters, /*usesPdl=*/false);
}

int32_t tcrtLaunchEarly(TcCall *call, const TcKernel *kernel, int64_t clusters,
                        void **parameters) {
  // Graphs have an edge for such a launch only since CUDA 12.3. After an
  // ordinary launch the kernel's wait passes at once.
  bool usesPdl = call->module.device().driver.version >= 12030;
  return launchKernel(call, kernel, clusters, parameters, usesPdl);
}
