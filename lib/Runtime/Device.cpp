//===- Device.cpp - A device, its memory and its streams ------------------===//

#include "tc/Runtime/Device.h"
#include "tc/Runtime/Assertions.h"

#include "OutsideCapture.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>

using namespace tcrt;

Result<std::unique_ptr<Device>> Device::open(DriverKind kind, int ordinal) {
  Result<const Driver *> loaded = Driver::get(kind);
  TCRT_TRY(loaded.status());
  const Driver &driver = **loaded;

  int count = 0;
  TCRT_TRY(driver.deviceGetCount(&count));
  if (ordinal < 0 || ordinal >= count)
    return Status::error("there is no GPU " + std::to_string(ordinal) +
                         "; the driver sees " + std::to_string(count));

  std::unique_ptr<Device> device(new Device(driver));
  TCRT_TRY(driver.deviceGet(&device->handle, ordinal));
  char name[256] = {};
  TCRT_TRY(driver.deviceGetName(name, sizeof(name) - 1, device->handle));
  device->name = name;

  using enum cu::DeviceAttribute;
  int major = 0, minor = 0;
  for (auto [value, attribute] :
       {std::pair{&major, CapabilityMajor}, std::pair{&minor, CapabilityMinor},
        std::pair{&device->multiprocessors, MultiprocessorCount},
        std::pair{&device->l2Bytes, L2CacheSize}})
    TCRT_TRY(driver.deviceGetAttribute(value, attribute, device->handle));
  device->computeCapability = 10 * major + minor;

  TCRT_TRY(driver.contextRetain(&device->context, device->handle));
  return device;
}

/// The N of "cuda:N".
static std::optional<int> parseOrdinal(std::string_view name) {
  constexpr std::string_view prefix = "cuda:";
  if (!name.starts_with(prefix))
    return std::nullopt;
  int ordinal = 0;
  auto [end, error] =
      std::from_chars(name.begin() + prefix.size(), name.end(), ordinal);
  return error == std::errc() && end == name.end() ? std::optional(ordinal)
                                                   : std::nullopt;
}

Result<std::unique_ptr<Device>> Device::open(std::string_view name,
                                             std::string_view chip) {
  if (std::optional<int> ordinal = name == "cuda" ? 0 : parseOrdinal(name))
    return open(DriverKind::Cuda, *ordinal);

  if (name == "auto") {
    // Once there is a driver, a GPU that cannot be opened is an error.
    Result<const Driver *> cuda = Driver::get(DriverKind::Cuda);
    if (!cuda.failed())
      return open(DriverKind::Cuda, 0);
    std::fprintf(stderr,
                 "note: running on the emulator, as there is no GPU (%s)\n",
                 cuda.status().message.c_str());
  } else if (name != "emulator") {
    return Status::error("unknown device '" + std::string(name) +
                         "'; expected auto, cuda, cuda:N or emulator");
  }
  if (!chip.empty())
    setenv("TC_EMULATOR_CHIP", std::string(chip).c_str(), /*replace=*/0);
  return open(DriverKind::Emulator, 0);
}

Device::Device(const Driver &driver)
    : driver(driver), assertions(std::make_unique<Assertions>(*this)) {}

Device::~Device() {
  assertions.reset();
  if (context)
    (void)driver.contextRelease(handle);
}

Status Device::checkRuns(std::string_view chip, int capability) const {
  // Code runs on later chips too, unless an "a" ties it to one architecture.
  if (chip.ends_with('a') ? computeCapability == capability
                          : computeCapability >= capability)
    return {};
  return Status::error("the " + name + " is sm_" +
                       std::to_string(computeCapability) +
                       ", and cannot run code for " + std::string(chip));
}

Status Device::order(cu::Stream before, cu::Stream after) const {
  constexpr unsigned withoutTiming = 2;
  Owned<cu::Event, &Driver::eventDestroy> event(*this);
  TCRT_TRY(call(&Driver::eventCreate, &event.handle, withoutTiming));
  TCRT_TRY(call(&Driver::eventRecord, event.handle, before));
  return call(&Driver::streamWaitEvent, after, event.handle, 0u);
}

bool Device::isIdle(cu::Stream stream) const {
  OutsideCapture outside(driver);
  return !call(&Driver::streamQuery, stream).failed();
}

bool Device::isCapturing(cu::Stream stream) const {
  // The default stream cannot be captured.
  auto status = cu::CaptureStatus::None;
  if (stream)
    (void)call(&Driver::streamIsCapturing, stream, &status);
  return status != cu::CaptureStatus::None;
}

Result<Buffer> Buffer::allocate(const Device &device, size_t bytes) {
  Buffer buffer(device, bytes);
  // The driver refuses a size of zero.
  if (bytes == 0)
    return buffer;
  Status status = device.call(&Driver::memAlloc, &buffer.memory.handle, bytes);
  if (!status.failed())
    return buffer;
  status.message.insert(0, "cannot allocate " + std::to_string(bytes) +
                               " bytes on the device: ");
  return status;
}

Status Buffer::upload(size_t offset, const void *source, size_t count) {
  if (count == 0)
    return {};
  return memory.device.call(&Driver::memcpyHtoD, memory.handle + offset, source,
                            count);
}

Status Buffer::download(void *destination) const {
  if (bytes == 0)
    return {};
  return memory.device.call(&Driver::memcpyDtoH, destination, memory.handle,
                            bytes);
}

Status Buffer::fill(unsigned char byte) {
  if (bytes == 0)
    return {};
  return memory.device.call(&Driver::memsetD8, memory.handle, byte, bytes);
}

Result<Stream> Stream::create(const Device &device, bool isBlocking) {
  constexpr unsigned nonBlocking = 1;
  Stream result(device);
  TCRT_TRY(device.call(&Driver::streamCreate, &result.stream.handle,
                       isBlocking ? 0 : nonBlocking));
  return result;
}

Status Stream::synchronize() const {
  TCRT_TRY(device().call(&Driver::streamSynchronize, handle()));
  return device().assertions->takeFailure();
}
