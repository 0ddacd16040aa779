//===- Device.cpp - A device, its memory and its streams ------------------===//

#include "tc/Runtime/Device.h"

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

Device::~Device() {
  if (context)
    (void)driver.contextRelease(handle);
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

Result<Stream> Stream::create(const Device &device) {
  Stream result(device);
  // Without flags, it keeps its order with the default stream that Buffer uses.
  TCRT_TRY(device.call(&Driver::streamCreate, &result.stream.handle, 0u));
  return result;
}

Status Stream::synchronize() const {
  return device().call(&Driver::streamSynchronize, handle());
}
