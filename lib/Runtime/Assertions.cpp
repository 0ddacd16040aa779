//===- Assertions.cpp - Failures that kernels report ----------------------===//

#include "tc/Runtime/Assertions.h"
#include "OutsideCapture.h"

#include <algorithm>

using namespace tcrt;

/// The device writes it at any time.
static volatile int32_t &asWord(void *host) {
  return *static_cast<volatile int32_t *>(host);
}

Result<void *> Assertions::getFlag(const char *message) {
  std::lock_guard lock(mutex);
  std::list<Flag> &own = flags[std::this_thread::get_id()];
  auto known =
      std::ranges::find(own, std::string_view(message), &Flag::message);
  if (known != own.end())
    return reinterpret_cast<void *>(known->address);

  constexpr unsigned mappedToDevice = 2;
  OutsideCapture outside(device.driver);
  Flag flag{message, decltype(Flag::host)(device)};
  TCRT_TRY(device.call(&Driver::memHostAlloc, &flag.host.handle,
                       sizeof(int32_t), mappedToDevice));
  TCRT_TRY(device.call(&Driver::memHostGetDevicePointer, &flag.address,
                       flag.host.handle, 0u));
  asWord(flag.host.handle) = 0;
  isUsed = true;
  return reinterpret_cast<void *>(own.emplace_back(std::move(flag)).address);
}

Status Assertions::takeFailure() {
  if (!isUsed)
    return {};
  std::lock_guard lock(mutex);
  Status status;
  for (const Flag &flag : flags[std::this_thread::get_id()]) {
    if (asWord(flag.host.handle) == 0)
      continue;
    asWord(flag.host.handle) = 0;
    if (!status.failed())
      status = Status::error(flag.message);
  }
  return status;
}
