//===- HostAbi.h - What a compiled host function sees -----------*- C -*-===//
//
// The contract between generated host functions and the runtime. Lowered
// modules name the version they were made for in `tc.abi_version`, and users
// store them, so this file may grow but nothing in it may change.
//
// Errors are sticky. After one call fails, the later ones on the same TcCall do
// nothing and return the same status, so host functions need no branches.
// Only a loop asks whether to go on.
//
// A caller first runs the function as a query, to learn the sizes of its
// results and of its workspace. A query does nothing on the device, and ends at
// tcrtWorkspace: later calls on it do nothing and succeed.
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

/// A dense row-major tensor in device memory, in which an i1 takes a byte. The
/// data of an empty tensor may be null, and in a query that of any tensor.
/// For a scalar argument, `data` points to its value in host memory, with
/// `index` as int64_t.
typedef struct TcTensor {
  void *data;
  int64_t sizes[TC_MAX_RANK];
} TcTensor;

/// Enqueues the function's kernels. `tensors` holds its arguments and then its
/// results, all allocated by the caller, who also gives the arguments' sizes.
/// The function writes the results' sizes. Returns 0 on success.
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

/// 1 unless `call` has failed, or is a query that has ended. Otherwise 0.
int32_t tcrtIsRunning(TcCall *call);

/// Fails `call` with `message` unless `condition` is non-zero.
int32_t tcrtRequire(TcCall *call, int32_t condition, const char *message);

/// The call's scratch memory on the device, aligned to 256 bytes. The call
/// fails if it has fewer than `bytes`. A function asks once, after it has
/// checked its arguments and written its results' sizes, and before any map or
/// launch. One that never asks has static results and no workspace.
void *tcrtWorkspace(TcCall *call, int64_t bytes);

/// Tables in device memory. Each is made in the first call that asks for it,
/// outside any graph that is being captured, and lasts as long as the loaded
/// program. They are null in a query, and after a failure.
///
/// A copy of `bytes` at `data`, which is a constant of the host module.
void *tcrtConstant(TcCall *call, const void *data, int64_t bytes);
/// The complex f32 table that `tc.chirp_spectrum` describes.
void *tcrtChirpSpectrum(TcCall *call, int64_t length, int32_t rank,
                        const int64_t *factors);
/// The same in complex f64.
void *tcrtChirpSpectrumF64(TcCall *call, int64_t length, int32_t rank,
                           const int64_t *factors);

/// The device's address of an int32_t that a kernel sets to report `message`.
/// The calling thread's next call, download or synchronisation then fails with
/// it. The address is null in a query, and after a failure.
void *tcrtAssertionFlag(TcCall *call, const char *message);

/// Waits for the work on the call's stream, and gives the integer of 1 to 8
/// `bytes` at `address` in device memory, zero-extended. The call fails if its
/// stream is being captured. A query ends here at the latest. The result is 0
/// in a query, and after a failure.
int64_t tcrtRead(TcCall *call, const void *address, int32_t bytes);

/// Writes a tiled tensor map to `map`: 128 bytes, aligned to 64. The arrays
/// have `rank` entries, innermost dimension first. Strides are in bytes, and
/// the first is the element size. `swizzleBytes` is 0, 32, 64 or 128. The
/// stride of an outer dimension of size 1 is ignored. The map of an empty
/// tensor is all zeros, and a kernel may only prefetch it.
int32_t tcrtEncodeTiledMap(TcCall *call, void *map, void *base, int32_t rank,
                           const int64_t *sizes, const int64_t *strides,
                           const int64_t *box, int32_t swizzleBytes);

/// The same for a tensor of f32, which loads through the map round to the
/// nearest tf32.
int32_t tcrtEncodeTf32Map(TcCall *call, void *map, void *base, int32_t rank,
                          const int64_t *sizes, const int64_t *strides,
                          const int64_t *box, int32_t swizzleBytes);

/// Writes an im2col map of an image whose dimensions are its channels, then
/// its spatial ones and then its batch. `box` is the channels and the pixels of
/// one load. `window` has three entries for each spatial dimension: how far the
/// first filter position lies from the first pixel, how far the last may lie
/// from the last pixel, and the step between positions. With `isTf32`, loads
/// round. The rest is as for a tiled map.
int32_t tcrtEncodeIm2colMap(TcCall *call, void *map, void *base, int32_t rank,
                            const int64_t *sizes, const int64_t *strides,
                            const int64_t *box, int32_t swizzleBytes,
                            const int32_t *window, int32_t isTf32);

/// How many clusters of `kernel` the device holds at once (blocks, when the
/// cluster size is 1). This is the grid of a persistent kernel. At least 1.
int64_t tcrtResidentClusters(TcCall *call, const TcKernel *kernel);

/// Launches `clusters` clusters of `kernel` in a one-dimensional grid, or
/// nothing if that is 0. `parameters` points to each of the kernel's arguments.
int32_t tcrtLaunch(TcCall *call, const TcKernel *kernel, int64_t clusters,
                   void **parameters);

/// The same for a kernel that runs `griddepcontrol.wait` before it touches
/// global memory. It may start while the stream's previous kernel still runs,
/// whoever launched that. Copies, fills and events keep their full order.
int32_t tcrtLaunchEarly(TcCall *call, const TcKernel *kernel, int64_t clusters,
                        void **parameters);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_RUNTIME_HOSTABI_H
