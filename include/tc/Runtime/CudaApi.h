//===- CudaApi.h - The part of the driver API that we use -------*- C++ -*-===//
//
// Declared here so that the project builds without cuda.h. Where that header
// is found, CudaApiCheck.cpp compares all of this with it at compile time.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_CUDAAPI_H
#define TC_RUNTIME_CUDAAPI_H

#include <cstddef>
#include <cstdint>

namespace tcrt::cu {

using Device = int;
using DevicePointer = unsigned long long;
using Context = struct OpaqueContext *;
using Module = struct OpaqueModule *;
using Function = struct OpaqueFunction *;
using Stream = struct OpaqueStream *;
using Event = struct OpaqueEvent *;
using Graph = struct OpaqueGraph *;
using GraphNode = struct OpaqueGraphNode *;
using GraphExec = struct OpaqueGraphExec *;
struct TensorMap;

enum class Result : unsigned {
  Success = 0,
  OutOfMemory = 2,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  UnsupportedPtxVersion = 222,
  InvalidSource = 300,
};

enum class DeviceAttribute : unsigned {
  MultiprocessorCount = 16,
  L2CacheSize = 38,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
};

enum class FunctionAttribute : unsigned { MaxDynamicSharedBytes = 8 };
enum class JitOption : unsigned { ErrorLog = 5, ErrorLogBytes = 6 };
enum class CaptureMode : unsigned { ThreadLocal = 1, Relaxed = 2 };
enum class CaptureStatus : unsigned { None = 0 };
enum class LaunchAttributeId : unsigned {
  ClusterDimension = 4,
  ProgrammaticStreamSerialization = 6
};

enum class MapType : unsigned {
  UInt8 = 0,
  UInt16 = 1,
  UInt32 = 2,
  UInt64 = 4,
  Tf32 = 11
};
enum class MapInterleave : unsigned { None = 0 };
enum class MapSwizzle : unsigned { None = 0, B32 = 1, B64 = 2, B128 = 3 };
enum class MapL2Promotion : unsigned { B128 = 2 };
enum class MapFill : unsigned { Zero = 0 };

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned numAttributes;
};

} // namespace tcrt::cu

/// X(member of Driver, exported symbol, parameter types in namespace cu).
#define TCRT_DRIVER_FUNCTIONS(X)                                               \
  X(init, cuInit, unsigned)                                                    \
  X(driverGetVersion, cuDriverGetVersion, int *)                               \
  X(getErrorName, cuGetErrorName, Result, const char **)                       \
  X(getErrorString, cuGetErrorString, Result, const char **)                   \
  X(deviceGetCount, cuDeviceGetCount, int *)                                   \
  X(deviceGet, cuDeviceGet, Device *, int)                                     \
  X(deviceGetName, cuDeviceGetName, char *, int, Device)                       \
  X(deviceGetAttribute, cuDeviceGetAttribute, int *, DeviceAttribute, Device)  \
  X(contextRetain, cuDevicePrimaryCtxRetain, Context *, Device)                \
  X(contextRelease, cuDevicePrimaryCtxRelease_v2, Device)                      \
  X(contextGetCurrent, cuCtxGetCurrent, Context *)                             \
  X(contextSetCurrent, cuCtxSetCurrent, Context)                               \
  X(contextSynchronize, cuCtxSynchronize, void)                                \
  X(memAlloc, cuMemAlloc_v2, DevicePointer *, size_t)                          \
  X(memFree, cuMemFree_v2, DevicePointer)                                      \
  X(memHostAlloc, cuMemHostAlloc, void **, size_t, unsigned)                   \
  X(memHostGetDevicePointer, cuMemHostGetDevicePointer_v2, DevicePointer *,    \
    void *, unsigned)                                                          \
  X(memFreeHost, cuMemFreeHost, void *)                                        \
  X(memcpyHtoD, cuMemcpyHtoD_v2, DevicePointer, const void *, size_t)          \
  X(memcpyHtoDAsync, cuMemcpyHtoDAsync_v2, DevicePointer, const void *,        \
    size_t, Stream)                                                            \
  X(memcpyDtoH, cuMemcpyDtoH_v2, void *, DevicePointer, size_t)                \
  X(memcpyDtoHAsync, cuMemcpyDtoHAsync_v2, void *, DevicePointer, size_t,      \
    Stream)                                                                    \
  X(memcpyDtoDAsync, cuMemcpyDtoDAsync_v2, DevicePointer, DevicePointer,       \
    size_t, Stream)                                                            \
  X(memsetD8, cuMemsetD8_v2, DevicePointer, unsigned char, size_t)             \
  X(moduleLoad, cuModuleLoadDataEx, Module *, const void *, unsigned,          \
    JitOption *, void **)                                                      \
  X(moduleUnload, cuModuleUnload, Module)                                      \
  X(moduleGetFunction, cuModuleGetFunction, Function *, Module, const char *)  \
  X(functionSetAttribute, cuFuncSetAttribute, Function, FunctionAttribute,     \
    int)                                                                       \
  X(maxActiveBlocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int *,       \
    Function, int, size_t)                                                     \
  X(maxActiveClusters, cuOccupancyMaxActiveClusters, int *, Function,          \
    const LaunchConfig *)                                                      \
  X(encodeTiledMap, cuTensorMapEncodeTiled, TensorMap *, MapType, uint32_t,    \
    void *, const uint64_t *, const uint64_t *, const uint32_t *,              \
    const uint32_t *, MapInterleave, MapSwizzle, MapL2Promotion, MapFill)      \
  X(encodeIm2colMap, cuTensorMapEncodeIm2col, TensorMap *, MapType, uint32_t,  \
    void *, const uint64_t *, const uint64_t *, const int *, const int *,      \
    uint32_t, uint32_t, const uint32_t *, MapInterleave, MapSwizzle,           \
    MapL2Promotion, MapFill)                                                   \
  X(launchKernel, cuLaunchKernelEx, const LaunchConfig *, Function, void **,   \
    void **)                                                                   \
  X(streamCreate, cuStreamCreate, Stream *, unsigned)                          \
  X(streamDestroy, cuStreamDestroy_v2, Stream)                                 \
  X(streamSynchronize, cuStreamSynchronize, Stream)                            \
  X(streamQuery, cuStreamQuery, Stream)                                        \
  X(streamWaitEvent, cuStreamWaitEvent, Stream, Event, unsigned)               \
  X(streamIsCapturing, cuStreamIsCapturing, Stream, CaptureStatus *)           \
  X(streamBeginCapture, cuStreamBeginCapture_v2, Stream, CaptureMode)          \
  X(streamEndCapture, cuStreamEndCapture, Stream, Graph *)                     \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, CaptureMode *)     \
  X(graphGetNodes, cuGraphGetNodes, Graph, GraphNode *, size_t *)              \
  X(graphDestroy, cuGraphDestroy, Graph)                                       \
  X(graphInstantiate, cuGraphInstantiateWithFlags, GraphExec *, Graph,         \
    unsigned long long)                                                        \
  X(graphLaunch, cuGraphLaunch, GraphExec, Stream)                             \
  X(graphExecDestroy, cuGraphExecDestroy, GraphExec)                           \
  X(eventCreate, cuEventCreate, Event *, unsigned)                             \
  X(eventDestroy, cuEventDestroy_v2, Event)                                    \
  X(eventRecord, cuEventRecord, Event, Stream)                                 \
  X(eventElapsedTime, cuEventElapsedTime, float *, Event, Event)

namespace tcrt::cu::signature {
#define TCRT_SIGNATURE(member, symbol, ...) using member = Result(__VA_ARGS__);
TCRT_DRIVER_FUNCTIONS(TCRT_SIGNATURE)
#undef TCRT_SIGNATURE
} // namespace tcrt::cu::signature

#endif // TC_RUNTIME_CUDAAPI_H
