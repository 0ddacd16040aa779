//===- Driver.h - The table of driver functions -----------------*- C++ -*-===//
//
// NVIDIA's driver and the emulator export the same functions. This table is
// filled from one of them by dlopen, and everything above it is the same code
// with and without a GPU.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_DRIVER_H
#define TC_RUNTIME_DRIVER_H

#include "tc/Runtime/CudaApi.h"
#include "tc/Runtime/Status.h"

namespace tcrt {

enum class DriverKind { Cuda, Emulator };

class Driver {
public:
  /// Loads and initialises a driver, once for the whole process.
  static Result<const Driver *> get(DriverKind kind);

  /// One function of the table. A call gives a Status that names the function.
  /// One that an old driver lacks fails only when it is called.
  template <typename Signature>
  struct Entry;
  template <typename... Args>
  struct Entry<cu::Result(Args...)> {
    const Driver *driver;
    const char *symbol;
    cu::Result (*function)(Args...);

    Status operator()(Args... args) const {
      if (!function)
        return driver->missing(symbol);
      return driver->check(symbol, function(args...));
    }
  };

#define TCRT_ENTRY(member, symbol, ...) Entry<cu::signature::member> member;
  TCRT_DRIVER_FUNCTIONS(TCRT_ENTRY)
#undef TCRT_ENTRY

  const DriverKind kind;
  /// The newest CUDA that it supports: 13000 for 13.0.
  int version = 0;

  /// The emulator's counters for every launch so far, as JSON.
  Result<std::string> emulatorStats() const;

private:
  Driver(DriverKind kind, void *library);
  static Result<const Driver *> load(DriverKind kind);
  Status missing(const char *symbol) const;
  Status check(const char *symbol, cu::Result result) const;

  void *library;
};

/// The folder above the one that holds this code: a build tree, an unpacked
/// bundle or an installation prefix.
std::string installationRoot();

} // namespace tcrt

#endif // TC_RUNTIME_DRIVER_H
