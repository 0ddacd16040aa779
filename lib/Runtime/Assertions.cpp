//===- Assertions.cpp - Failures that kernels report ----------------------===//

#include "tc/Runtime/Assertions.h"
#include "OutsideCapture.h"

using namespace tcrt;

/// The device writes it at any time.
static volatile int32_t &asWord(void *host) {
  return *static_cast<volatile int32_t *>(host);
}

/// Unlike a thread's ID, this is never given to a later thread.
static thread_local const std::shared_ptr<void> thisThread =
    std::make_shared<char>();

static bool isOursToTake(const std::weak_ptr<void> &owner) {
  std::shared_ptr<void> thread = owner.lock();
  return !thread || thread == thisThread;
}

Result<void *> Assertions::getFlag(const char *message) {
  std::lock_guard lock(mutex);
  for (Flag &known : flags) {
    if (known.message == message && isOursToTake(known.owner)) {
      known.owner = thisThread;
      return reinterpret_cast<void *>(known.address);
    }
  }

  constexpr unsigned mappedToDevice = 2;
  OutsideCapture outside(device.driver);
  Flag flag{message, decltype(Flag::host)(device), 0, thisThread};
  TCRT_TRY(device.call(&Driver::memHostAlloc, &flag.host.handle,
                       sizeof(int32_t), mappedToDevice));
  TCRT_TRY(device.call(&Driver::memHostGetDevicePointer, &flag.address,
                       flag.host.handle, 0u));
  asWord(flag.host.handle) = 0;
  isUsed = true;
  return reinterpret_cast<void *>(flags.emplace_back(std::move(flag)).address);
}

Status Assertions::takeFailure() {
  if (!isUsed)
    return {};
  std::lock_guard lock(mutex);
  Status status;
  for (const Flag &flag : flags) {
    if (asWord(flag.host.handle) == 0 || !isOursToTake(flag.owner))
      continue;
    asWord(flag.host.handle) = 0;
    if (!status.failed())
      status = Status::error(flag.message);
  }
  return status;
}
