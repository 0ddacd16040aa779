//===- Function.h - Compiling and calling from C ------------------*- C -*-===//
//
// The interface of libtc.so, for programs that own their device memory.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_FUNCTION_H
#define TC_C_FUNCTION_H

#include "tc/Runtime/HostAbi.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A compiled function, loaded in the primary context of one device.
typedef struct TcFunction TcFunction;

/// Compiles the only public function of `source` for `device`, which is named
/// as for tc-run. An empty `chip` means the device's. Returns null on failure.
TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip);

/// `tensors` has the arguments and then the results, `count` in all. Reads the
/// arguments' sizes and the scalars, and writes the results' sizes. Returns the
/// bytes of workspace that such a call needs, or -1 on failure.
int64_t tcFunctionQuery(const TcFunction *function, TcTensor *tensors,
                        int count);

/// The argument whose memory may also be given for `result`, which saves a copy
/// and overwrites the argument; or -1 if there is none.
int tcFunctionInPlaceArgument(const TcFunction *function, int result);

/// Enqueues one call on `stream`, a CUstream, and returns 0 on success. The
/// sizes are those of a query. `workspace` is device memory aligned to 256
/// bytes, which the call has to itself until it has finished.
int tcFunctionEnqueue(const TcFunction *function, const TcTensor *tensors,
                      int count, void *workspace, int64_t workspaceBytes,
                      void *stream);

/// Its calls must have finished. Null is ignored.
void tcFunctionDestroy(TcFunction *function);

/// The message of this thread's latest failure.
const char *tcLastError(void);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_FUNCTION_H
