//===- Function.h - Compiling and calling from C ------------------*- C -*-===//
//
// libtc.so has all of this. libtc_runtime.so, which holds no LLVM, has all but
// the calls that compile. Any number of threads may use one function.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_FUNCTION_H
#define TC_C_FUNCTION_H

#include "tc-c/Device.h"
#include "tc-c/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A compiled function, loaded in the primary context of one device.
typedef struct TcFunction TcFunction;

/// Compiles a function of `source` for `device`, or takes it from the cache.
/// A null or empty `name` means the only public function, and such a `chip` the
/// module's or else the device's.
TcStatus tcFunctionCompile(const TcDevice *device, const char *source,
                           const char *name, const char *chip,
                           TcFunction **function);

/// The same for a source of `bytes` bytes, which may also be MLIR bytecode.
TcStatus tcFunctionCompileBytes(const TcDevice *device, const void *source,
                                size_t bytes, const char *name,
                                const char *chip, TcFunction **function);

/// The same for the only public function, on a device that is named as for
/// tcDeviceOpen. It prints the compiler's notes, and returns null on failure.
TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip);

/// Sets `answer` to whether the chip that tcFunctionCompile would compile for
/// has Tensor Cores for `work`. That is "fft", or the operand type of a matmul
/// or a convolution as MLIR spells it, such as "bf16".
TcStatus tcDeviceHasTensorCores(const TcDevice *device, const char *chip,
                                const char *work, int *answer);

/// Checks and times up to `candidates` schedules for each problem of a function
/// that is named as for tcFunctionCompile, and records the fastest for later
/// compilations. It waits for `stream`, and fails if that is being captured.
/// The `count` arguments are only read; a tensor whose data is null gets random
/// values. Unless `report` is null it gets the trials as JSON, which lasts
/// until this thread tunes again.
TcStatus tcFunctionTune(const TcDevice *device, const char *source,
                        const char *name, const char *chip,
                        const TcTensor *arguments, int count, void *stream,
                        int candidates, const char **report);

/// The same for a source as tcFunctionCompileBytes takes it.
TcStatus tcFunctionTuneBytes(const TcDevice *device, const void *source,
                             size_t bytes, const char *name, const char *chip,
                             const TcTensor *arguments, int count, void *stream,
                             int candidates, const char **report);

/// Sets `answer` to whether a function, named as for tcFunctionCompileBytes,
/// has problems to tune, and a record for each of them. It compiles no kernel.
TcStatus tcFunctionIsTuned(const TcDevice *device, const void *source,
                           size_t bytes, const char *name, const char *chip,
                           int *answer);

/// Describes the launches of one call of such a function, without running it.
/// `tensors` are as tcFunctionQuery leaves them. `report` gets the JSON of
/// `--tc-report` for those sizes, with the program's text under "mlir". It
/// lasts until this thread explains again.
TcStatus tcFunctionExplain(const TcDevice *device, const void *source,
                           size_t bytes, const char *name, const char *chip,
                           const TcTensor *tensors, int count,
                           const char **report);

/// Loads a program that `tc-compile --emit=object` wrote.
TcStatus tcFunctionLoad(const TcDevice *device, const TcProgram *program,
                        TcFunction **function);

/// Describes the function, for as long as that lives.
const TcProgram *tcFunctionProgram(const TcFunction *function);

/// `tensors` has the arguments and then the results, `count` in all. Reads the
/// arguments' sizes and the scalars, and writes the results' sizes. Returns the
/// bytes of workspace that such a call needs, or -1 on failure.
int64_t tcFunctionQuery(const TcFunction *function, TcTensor *tensors,
                        int count);

/// The argument whose memory may also be given for `result`, which saves a copy
/// and overwrites the argument; or -1 if there is none.
int tcFunctionInPlaceArgument(const TcFunction *function, int result);

/// Enqueues one call on `stream`, a CUstream. The sizes are those of a query.
/// `workspace` is device memory aligned to 256 bytes, which the call has to
/// itself until it has finished.
TcStatus tcFunctionEnqueue(const TcFunction *function, const TcTensor *tensors,
                           int count, void *workspace, int64_t workspaceBytes,
                           void *stream);

/// Its calls must have finished, and no CUDA graph that holds one may be
/// launched again. Null is ignored.
void tcFunctionDestroy(TcFunction *function);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_FUNCTION_H
