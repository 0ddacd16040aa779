//===- Program.h - A compiled function, as data -------------------*- C -*-===//
//
// An object file from the compiler exports one symbol, a TcProgram. It is
// linked into an application ahead of time, or into this process from the
// cache.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_PROGRAM_H
#define TC_C_PROGRAM_H

#include "tc/Runtime/HostAbi.h"

/// Changes whenever these structures do.
enum { TC_PROGRAM_VERSION = 1 };

/// An argument or a result.
typedef struct TcParameter {
  /// As MLIR spells them: "tensor<?x64xf16>" and "f16".
  const char *type;
  const char *element;
  /// -1 for a scalar.
  int32_t rank;
  /// For a result, the argument whose memory it may share. Otherwise -1.
  int32_t inPlaceArgument;
  /// -1 where the size is dynamic.
  int64_t sizes[TC_MAX_RANK];
} TcParameter;

typedef struct TcProgram {
  int32_t version;
  int32_t numArguments;
  int32_t numResults;
  /// Of `chip`: 90 for "sm_90a".
  int32_t computeCapability;
  const char *chip;
  /// The function's type, as MLIR spells it.
  const char *signature;
  /// The arguments and then the results.
  const TcParameter *parameters;
  TcHostFunction hostFunction;
  /// The compiler's remarks and warnings.
  const char *notes;
  /// Empty if the function launches nothing.
  const char *ptx;
  /// The same kernels as machine code, unless there was no ptxas.
  const char *cubin;
  int64_t cubinBytes;
} TcProgram;

#endif // TC_C_PROGRAM_H
