//===- Assertions.h - Failures that kernels report --------------*- C++ -*-===//
//
// A kernel raises a flag in pinned host memory and goes on, so the host learns
// of a failure without waiting for the device, and the context stays usable.
// Each thread has flags of its own, so no thread takes the error that another
// is about to wait for. The flags of a thread that has ended are anyone's.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_ASSERTIONS_H
#define TC_RUNTIME_ASSERTIONS_H

#include "tc/Runtime/Device.h"

#include <atomic>
#include <list>
#include <mutex>

namespace tcrt {

/// The flags of one device. They outlast the programs that raise them.
class Assertions {
public:
  explicit Assertions(const Device &device) : device(device) {}

  /// The device's address of this thread's flag for `message`.
  Result<void *> getFlag(const char *message);

  /// Lowers the flags that are this thread's or anyone's, and fails with the
  /// message of the oldest that was raised.
  Status takeFailure();

private:
  struct Flag {
    std::string message;
    Owned<void *, &Driver::memFreeHost> host;
    cu::DevicePointer address = 0;
    /// It expires with its thread.
    std::weak_ptr<void> owner;
  };

  const Device &device;
  /// Spares the lock to programs without assertions.
  std::atomic<bool> isUsed = false;
  std::mutex mutex;
  std::list<Flag> flags;
};

} // namespace tcrt

#endif // TC_RUNTIME_ASSERTIONS_H
