//===- Error.h - Driver status codes and the exception that carries one ---===//
//
// Anything that goes wrong throws an Error. The driver's entry points catch it,
// print it and return its status.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_SUPPORT_ERROR_H
#define TC_EMULATOR_SUPPORT_ERROR_H

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace tc::emulator {

/// The values of CUresult that the emulator returns.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  InvalidPtx = 218,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  ContextIsDestroyed = 709,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotSupported = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  CaptureWrongThread = 908,
  InvalidClusterSize = 912,
  Unknown = 999,
};

struct Error : std::runtime_error {
  Error(Status status, const std::string &message)
      : std::runtime_error(message), status(status) {}
  Status status;
};

std::string hex(uint64_t value);

/// Joins strings and integers into a message.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Status status,
                                                 const Parts &...parts) {
  throw Error(status, concat(parts...));
}

/// Refuses a PTX module because of what stands on `line`.
template <typename... Parts>
[[noreturn]] void failToLoad(uint32_t line, const Parts &...parts) {
  fail(Status::InvalidPtx, "PTX line ", line, ": ", parts...);
}

} // namespace tc::emulator

#endif // TC_EMULATOR_SUPPORT_ERROR_H
