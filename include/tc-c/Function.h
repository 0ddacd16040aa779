//===- Function.h - Compiling and calling from C ------------------*- C -*-===//
//
// The interface of libtc.so, for programs that own their device memory.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_FUNCTION_H
#define TC_C_FUNCTION_H

#ifdef __cplusplus
extern "C" {
#endif

/// A compiled function, loaded in the primary context of one device.
typedef struct TcFunction TcFunction;

/// Compiles the only public function of `source` for `device`, which is named
/// as for tc-run. An empty `chip` means the device's. Returns null on failure.
TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip);

/// Enqueues one call on `stream`, a CUstream, and returns 0 on success.
/// `buffers` has the device address of each argument and then of each result,
/// `count` in all. The tensors are dense and row-major.
int tcFunctionEnqueue(const TcFunction *function, void *const *buffers,
                      int count, void *stream);

/// Its calls must have finished. Null is ignored.
void tcFunctionDestroy(TcFunction *function);

/// The message of this thread's latest failure.
const char *tcLastError(void);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_FUNCTION_H
