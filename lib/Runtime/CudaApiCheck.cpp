//===- CudaApiCheck.cpp - Compares CudaApi.h with cuda.h ------------------===//
//
// Produces no code. It fails to compile if a signature, a layout or a value in
// CudaApi.h differs from NVIDIA's.
//
//===----------------------------------------------------------------------===//

#include "tc/Runtime/CudaApi.h"

#include <cuda.h>
#include <type_traits>

using namespace tcrt;

namespace {

/// `T` with each of our types replaced by the one in cuda.h that it stands for.
template <typename T>
struct Theirs : std::type_identity<T> {};
template <typename T>
using TheirType = typename Theirs<T>::type;
template <typename T>
struct Theirs<T *> : std::type_identity<TheirType<T> *> {};
template <typename T>
struct Theirs<const T> : std::type_identity<const TheirType<T>> {};
template <typename R, typename... Args>
struct Theirs<R(Args...)>
    : std::type_identity<TheirType<R>(TheirType<Args>...)> {};

#define SAME_TYPE(ours, theirs)                                                \
  template <>                                                                  \
  struct Theirs<cu::ours> : std::type_identity<theirs> {};                     \
  static_assert(sizeof(cu::ours) == sizeof(theirs) &&                          \
                alignof(cu::ours) == alignof(theirs))

SAME_TYPE(Context, CUcontext);
SAME_TYPE(Module, CUmodule);
SAME_TYPE(Function, CUfunction);
SAME_TYPE(Stream, CUstream);
SAME_TYPE(Event, CUevent);
SAME_TYPE(Graph, CUgraph);
SAME_TYPE(GraphNode, CUgraphNode);
SAME_TYPE(GraphExec, CUgraphExec);
SAME_TYPE(Result, CUresult);
SAME_TYPE(DeviceAttribute, CUdevice_attribute);
SAME_TYPE(FunctionAttribute, CUfunction_attribute);
SAME_TYPE(JitOption, CUjit_option);
SAME_TYPE(CaptureMode, CUstreamCaptureMode);
SAME_TYPE(CaptureStatus, CUstreamCaptureStatus);
SAME_TYPE(LaunchAttributeId, CUlaunchAttributeID);
SAME_TYPE(MapType, CUtensorMapDataType);
SAME_TYPE(MapInterleave, CUtensorMapInterleave);
SAME_TYPE(MapSwizzle, CUtensorMapSwizzle);
SAME_TYPE(MapL2Promotion, CUtensorMapL2promotion);
SAME_TYPE(MapFill, CUtensorMapFloatOOBfill);
SAME_TYPE(LaunchAttribute, CUlaunchAttribute);
SAME_TYPE(LaunchConfig, CUlaunchConfig);

template <>
struct Theirs<cu::TensorMap> : std::type_identity<CUtensorMap> {};
static_assert(sizeof(CUtensorMap) == 128);

#define SAME_SIGNATURE(member, symbol, ...)                                    \
  static_assert(                                                               \
      std::is_same_v<TheirType<cu::signature::member>, decltype(symbol)>);
TCRT_DRIVER_FUNCTIONS(SAME_SIGNATURE)

template <typename Ours>
constexpr bool same(Ours ours, TheirType<Ours> theirs) {
  return static_cast<unsigned>(ours) == static_cast<unsigned>(theirs);
}
#define SAME_VALUE(ours, theirs) static_assert(same(cu::ours, theirs))

SAME_VALUE(Result::Success, CUDA_SUCCESS);
SAME_VALUE(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(Result::InvalidImage, CUDA_ERROR_INVALID_IMAGE);
SAME_VALUE(Result::NoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME_VALUE(Result::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME_VALUE(Result::InvalidSource, CUDA_ERROR_INVALID_SOURCE);
SAME_VALUE(DeviceAttribute::MultiprocessorCount,
           CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(DeviceAttribute::L2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME_VALUE(DeviceAttribute::CapabilityMajor,
           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(DeviceAttribute::CapabilityMinor,
           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(FunctionAttribute::MaxDynamicSharedBytes,
           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
SAME_VALUE(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME_VALUE(CaptureMode::ThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
SAME_VALUE(CaptureMode::Relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME_VALUE(CaptureStatus::None, CU_STREAM_CAPTURE_STATUS_NONE);
SAME_VALUE(LaunchAttributeId::ClusterDimension,
           CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME_VALUE(LaunchAttributeId::ProgrammaticStreamSerialization,
           CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME_VALUE(MapType::UInt8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
SAME_VALUE(MapType::UInt16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
SAME_VALUE(MapType::UInt32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
SAME_VALUE(MapType::Tf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
SAME_VALUE(MapType::UInt64, CU_TENSOR_MAP_DATA_TYPE_UINT64);
SAME_VALUE(MapInterleave::None, CU_TENSOR_MAP_INTERLEAVE_NONE);
SAME_VALUE(MapSwizzle::None, CU_TENSOR_MAP_SWIZZLE_NONE);
SAME_VALUE(MapSwizzle::B32, CU_TENSOR_MAP_SWIZZLE_32B);
SAME_VALUE(MapSwizzle::B64, CU_TENSOR_MAP_SWIZZLE_64B);
SAME_VALUE(MapSwizzle::B128, CU_TENSOR_MAP_SWIZZLE_128B);
SAME_VALUE(MapL2Promotion::B128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
SAME_VALUE(MapFill::Zero, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

#define SAME_OFFSET(type, ours, theirs)                                        \
  static_assert(offsetof(cu::type, ours) ==                                    \
                offsetof(TheirType<cu::type>, theirs))

SAME_OFFSET(LaunchAttribute, id, id);
SAME_OFFSET(LaunchAttribute, value[0], value.clusterDim.x);
SAME_OFFSET(LaunchAttribute, value[1], value.clusterDim.y);
SAME_OFFSET(LaunchAttribute, value[2], value.clusterDim.z);
SAME_OFFSET(LaunchAttribute, value[0],
            value.programmaticStreamSerializationAllowed);
SAME_OFFSET(LaunchConfig, grid[0], gridDimX);
SAME_OFFSET(LaunchConfig, grid[2], gridDimZ);
SAME_OFFSET(LaunchConfig, block[0], blockDimX);
SAME_OFFSET(LaunchConfig, block[2], blockDimZ);
SAME_OFFSET(LaunchConfig, sharedBytes, sharedMemBytes);
SAME_OFFSET(LaunchConfig, stream, hStream);
SAME_OFFSET(LaunchConfig, attributes, attrs);
SAME_OFFSET(LaunchConfig, numAttributes, numAttrs);

} // namespace
