//===- HostAbi.h - What a compiled host function sees -----------*- C -*-===//
//
// The contract between generated host functions and the runtime. Lowered
// modules name the version they were made for in `tc.abi_version`, and users
// store them, so this file may grow but nothing in it may change.
//
// Errors are sticky. After one call fails, the later ones on the same TcCall do
// nothing and return the same status, so host functions need no branches.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_HOSTABI_H
#define TC_RUNTIME_HOSTABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TC_ABI_VERSION = 1, TC_MAX_RANK = 8 };

/// One call of a host function: its loaded kernels, its stream and its status.
typedef struct TcCall TcCall;

/// A dense row-major tensor in device memory.
typedef struct TcTensor {
  void *data;
  int64_t sizes[TC_MAX_RANK];
} TcTensor;

/// Enqueues the function's kernels. `tensors` holds its arguments and then its
/// results, all allocated by the caller. Returns 0 on success.
typedef int32_t (*TcHostFunction)(TcCall *call, TcTensor *tensors);

/// What is fixed about a kernel's launches. A constant of the host module.
typedef struct TcKernel {
  const char *name;
  int32_t threads;
  /// Blocks in a cluster, along x. 1 launches without clusters.
  int32_t clusterSize;
  int32_t sharedBytes;
} TcKernel;

/// The status of `call` so far.
int32_t tcrtStatus(TcCall *call);

/// Fails `call` with `message` unless `condition` is non-zero.
int32_t tcrtRequire(TcCall *call, int32_t condition, const char *message);

/// Writes a tiled tensor map to `map`: 128 bytes, aligned to 64. The arrays
/// have `rank` entries, innermost dimension first. Strides are in bytes, and
/// the first is the element size. `swizzleBytes` is 0, 32, 64 or 128.
int32_t tcrtEncodeTiledMap(TcCall *call, void *map, void *base, int32_t rank,
                           const int64_t *sizes, const int64_t *strides,
                           const int64_t *box, int32_t swizzleBytes);

/// How many clusters of `kernel` the device holds at once (blocks, when the
/// cluster size is 1). This is the grid of a persistent kernel. At least 1.
int64_t tcrtResidentClusters(TcCall *call, const TcKernel *kernel);

/// Launches `clusters` clusters of `kernel` in a one-dimensional grid, or
/// nothing if that is 0. `parameters` points to each of the kernel's arguments.
int32_t tcrtLaunch(TcCall *call, const TcKernel *kernel, int64_t clusters,
                   void **parameters);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_RUNTIME_HOSTABI_H
