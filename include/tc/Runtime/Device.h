//===- Device.h - A device, its memory and its streams ----------*- C++ -*-===//
//
// Every operation makes its device's primary context current and then restores
// the caller's, so these classes work from any thread and beside other users of
// the driver. A Device must outlive everything made from it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_DEVICE_H
#define TC_RUNTIME_DEVICE_H

#include "tc/Runtime/Driver.h"

#include <memory>

namespace tcrt {

class Assertions;

class Device {
public:
  static Result<std::unique_ptr<Device>> open(DriverKind kind, int ordinal);
  /// Opens "auto", "cuda", "cuda:N" or "emulator". The emulator becomes the
  /// first `chip` that the process asks of it, unless TC_EMULATOR_CHIP is set.
  static Result<std::unique_ptr<Device>> open(std::string_view name,
                                              std::string_view chip = {});
  Device(const Device &) = delete;
  ~Device();

  const Driver &driver;
  std::string name;
  /// 90 for 9.0.
  int computeCapability = 0;
  int multiprocessors = 0;
  int l2Bytes = 0;
  std::unique_ptr<Assertions> assertions;

  bool isEmulator() const { return driver.kind == DriverKind::Emulator; }

  /// Fails unless code for `chip`, which has `capability`, runs here.
  Status checkRuns(std::string_view chip, int capability) const;
  /// Whether such code also loads as a cubin, and not only as PTX.
  bool runsCubin(int capability) const {
    return !isEmulator() && computeCapability / 10 == capability / 10;
  }

  /// Makes later work on `after` wait for the work now on `before`.
  Status order(cu::Stream before, cu::Stream after) const;
  bool isIdle(cu::Stream stream) const;
  bool isCapturing(cu::Stream stream) const;

  /// Calls `body`, which returns a Status, with this device's context current.
  template <typename Body>
  Status withContext(const Body &body) const {
    cu::Context previous = nullptr;
    TCRT_TRY(driver.contextGetCurrent(&previous));
    if (previous == context)
      return body();
    TCRT_TRY(driver.contextSetCurrent(context));
    Status status = body();
    Status restored = driver.contextSetCurrent(previous);
    return status.failed() ? status : restored;
  }

  /// Calls one entry of the driver table with this device's context current.
  template <typename Entry, typename... Args>
  Status call(Entry Driver::*entry, Args... args) const {
    return withContext([&] { return (driver.*entry)(args...); });
  }

private:
  explicit Device(const Driver &driver);

  cu::Device handle = 0;
  cu::Context context = nullptr;
};

/// Owns a driver handle, and gives it to the entry `Destroy` at the end.
template <typename Handle, auto Destroy>
class Owned {
public:
  explicit Owned(const Device &device) : device(device) {}
  Owned(Owned &&other) noexcept
      : device(other.device), handle(std::exchange(other.handle, {})) {}
  ~Owned() {
    // This fails only in a context that has already reported its fault.
    if (handle)
      (void)device.call(Destroy, handle);
  }

  const Device &device;
  Handle handle{};
};

/// Device memory. An empty buffer has a null address.
class Buffer {
public:
  static Result<Buffer> allocate(const Device &device, size_t bytes);

  void *address() const { return reinterpret_cast<void *>(memory.handle); }
  /// Gives the memory to the caller, who must free it.
  void *release() {
    return reinterpret_cast<void *>(std::exchange(memory.handle, 0));
  }

  /// These keep their order with the work of every blocking Stream. The last
  /// two act on the whole buffer.
  Status upload(size_t offset, const void *source, size_t count);
  Status download(void *destination) const;
  Status fill(unsigned char byte);

private:
  Buffer(const Device &device, size_t bytes) : memory(device), bytes(bytes) {}

  Owned<cu::DevicePointer, &Driver::memFree> memory;
  size_t bytes;
};

class Stream {
public:
  /// Only a blocking stream keeps its order with the default stream.
  static Result<Stream> create(const Device &device, bool isBlocking = true);

  const Device &device() const { return stream.device; }
  cu::Stream handle() const { return stream.handle; }

  /// Waits for the stream's work. A kernel's fault, or an assertion that
  /// failed, is reported here.
  Status synchronize() const;

private:
  explicit Stream(const Device &device) : stream(device) {}

  Owned<cu::Stream, &Driver::streamDestroy> stream;
};

} // namespace tcrt

#endif // TC_RUNTIME_DEVICE_H
