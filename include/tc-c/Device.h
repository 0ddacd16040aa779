//===- Device.h - A GPU or the emulator, from C -------------------*- C -*-===//
//
// Functions run in a device's primary context, so memory and streams from the
// CUDA runtime or driver work with them. The calls here serve programs that use
// neither, or that must also run on the emulator. A stream is a CUstream, where
// null is the default stream.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_DEVICE_H
#define TC_C_DEVICE_H

#include "tc-c/Status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TcDevice TcDevice;

/// Opens "cuda", "cuda:N", "emulator", or "auto": the first GPU, or the
/// emulator with a note on stderr where there is no driver.
TcStatus tcDeviceOpen(const char *name, TcDevice **device);

/// Its functions and its memory must have been freed. Null is ignored.
void tcDeviceClose(TcDevice *device);

/// Whether NVIDIA's driver loads and finds a GPU. If not, tcLastError says why.
int tcHasGpu(void);

/// The memory is aligned to 256 bytes. No bytes give a null address.
TcStatus tcDeviceAllocate(const TcDevice *device, size_t bytes, void **address);
TcStatus tcDeviceFree(const TcDevice *device, void *address);

/// Copies that keep their order with the default stream, and after which the
/// host's memory is the caller's again.
TcStatus tcDeviceUpload(const TcDevice *device, void *address, const void *host,
                        size_t bytes);
TcStatus tcDeviceDownload(const TcDevice *device, void *host,
                          const void *address, size_t bytes);

/// Enqueues a copy within the device's memory.
TcStatus tcDeviceCopy(const TcDevice *device, void *to, const void *from,
                      size_t bytes, void *stream);

/// Waits for all the device's work. A kernel's fault is reported here. A
/// `cf.assert` that failed in a kernel is a TC_ERROR_ARGUMENT from the calling
/// thread's next synchronisation, download or call on the device.
TcStatus tcDeviceSynchronize(const TcDevice *device);

/// Makes later work on `stream` wait for the work now on `other`. The host does
/// not wait.
TcStatus tcStreamWait(const TcDevice *device, void *stream, void *other);

/// Whether all work on `stream` has finished.
int tcStreamIsIdle(const TcDevice *device, void *stream);

/// Whether `stream` is being captured into a CUDA graph.
int tcStreamIsCapturing(const TcDevice *device, void *stream);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_DEVICE_H
