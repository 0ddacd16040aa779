//===- Driver.cpp - The table of driver functions -------------------------===//

#include "tc/Runtime/Driver.h"
#include "tc/Runtime/Process.h"

#include <dlfcn.h>
#include <filesystem>
#include <memory>

using namespace tcrt;

std::string tcrt::installationRoot() {
  static const char anchor = 0;
  // dladdr names a shared library by its path, but a program by its argv[0].
  Dl_info info{};
  std::error_code error;
  std::filesystem::path file;
  if (dladdr(&anchor, &info) && info.dli_fname)
    file = info.dli_fname;
  if (file.extension() != ".so")
    file = "/proc/self/exe";
  return std::filesystem::canonical(file, error).parent_path().parent_path();
}

Driver::Driver(DriverKind kind, void *library) : kind(kind), library(library) {
#define TCRT_BIND(member, symbol, ...)                                         \
  this->member = {                                                             \
      this, #symbol,                                                           \
      reinterpret_cast<decltype(member.function)>(dlsym(library, #symbol))};
  TCRT_DRIVER_FUNCTIONS(TCRT_BIND)
#undef TCRT_BIND
}

Result<const Driver *> Driver::load(DriverKind kind) {
  bool isCuda = kind == DriverKind::Cuda;
  std::string path =
      isCuda ? "libcuda.so.1" : installationRoot() + "/lib/libtc_emulator.so";
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return Status::error(std::string("cannot load the ") +
                         (isCuda ? "CUDA driver: " : "emulator: ") + dlerror());

  using GetFlag = const volatile int *();
  if (auto *watch = reinterpret_cast<void (*)(GetFlag *)>(
          dlsym(library, "tcEmulatorWatchInterrupts")))
    watch([] { return InterruptFlag::ofThisThread().address; });

  std::unique_ptr<Driver> driver(new Driver(kind, library));
  TCRT_TRY(driver->init(0));
  TCRT_TRY(driver->driverGetVersion(&driver->version));
  // NVIDIA's driver serves no child that is forked from here on.
  if (isCuda)
    new ForkGuard;
  // Never unloaded: the driver's threads outlive every handle that we hold.
  return driver.release();
}

Result<const Driver *> Driver::get(DriverKind kind) {
  if (kind == DriverKind::Cuda) {
    static const Result<const Driver *> cuda = load(kind);
    return cuda;
  }
  static const Result<const Driver *> emulator = load(kind);
  return emulator;
}

Result<std::string> Driver::emulatorStats() const {
  const char *symbol = "tcEmulatorStats";
  auto *stats = reinterpret_cast<const char *(*)()>(dlsym(library, symbol));
  if (!stats)
    return missing(symbol);
  return std::string(stats());
}

Status Driver::missing(const char *symbol) const {
  if (kind == DriverKind::Emulator)
    return Status::error(std::string("the emulator lacks ") + symbol);
  return Status::error(std::string("the CUDA driver lacks ") + symbol +
                       "; update it to one for CUDA 12 or later");
}

Status Driver::check(const char *symbol, cu::Result result) const {
  if (result == cu::Result::Success)
    return {};
  int code = static_cast<int>(result);
  // Through the bare pointers, since a failure here must not recurse.
  const char *name = nullptr, *description = nullptr;
  if (getErrorName.function && getErrorString.function) {
    getErrorName.function(result, &name);
    getErrorString.function(result, &description);
  }
  std::string message = std::string(symbol) + " failed with " +
                        (name ? name : "error " + std::to_string(code));
  if (description)
    message += std::string(" (") + description + ")";
  return {code, message};
}
