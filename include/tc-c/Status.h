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
  TC_ERROR_OUT_OF_MEMORY = 4
} TcStatus;

/// The status and the message of this thread's latest failure. The message
/// lasts until the next one.
TcStatus tcLastStatus(void);
const char *tcLastError(void);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_STATUS_H
