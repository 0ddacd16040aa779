//===- Status.h - How the C interface reports failures ------------*- C -*-===//

#ifndef TC_C_STATUS_H
#define TC_C_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TcStatus {
  TC_SUCCESS = 0,
  /// Sizes, addresses or names that the call cannot take.
  TC_ERROR_ARGUMENT = 1,
  /// The compiler refused the program.
  TC_ERROR_COMPILE = 2,
  /// There is no such device, it cannot run the code, or its driver failed.
  TC_ERROR_DEVICE = 3,
  TC_ERROR_OUT_OF_MEMORY = 4,
  /// The flag of tcSetInterruptFlag was set.
  TC_ERROR_INTERRUPTED = 5
} TcStatus;

/// The status and the message of this thread's latest failure. The message
/// lasts until the next one.
TcStatus tcLastStatus(void);
const char *tcLastError(void);

/// While `*flag` is not 0, this thread's compilations, tuning runs and emulated
/// launches stop with TC_ERROR_INTERRUPTED, and the results of such a launch
/// mean nothing. A signal handler or another thread sets the flag, and the
/// caller clears it. Null, the default, means no flag.
void tcSetInterruptFlag(const volatile int *flag);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_STATUS_H
