//===- Handles.h - What is behind the C interface ---------------*- C++ -*-===//
//
// Shared by the runtime's half of that interface and the compiler's.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_HANDLES_H
#define TC_RUNTIME_HANDLES_H

#include "tc-c/Function.h"
#include "tc/Runtime/Function.h"

struct TcDevice {
  std::shared_ptr<const tcrt::Device> device;
};

struct TcFunction {
  std::shared_ptr<const tcrt::Device> device;
  /// Null for a program that was linked ahead of time.
  std::shared_ptr<const TcProgram> program;
  tcrt::Function function;
};

namespace tcrt {

/// Makes `message` this thread's latest failure, and returns `status`.
TcStatus report(TcStatus status, std::string message);

/// The same for `status`, if it failed. `kind` is the code for the runtime's
/// own errors, as opposed to the driver's.
TcStatus report(const Status &status, TcStatus kind = TC_ERROR_ARGUMENT);

} // namespace tcrt

#endif // TC_RUNTIME_HANDLES_H
