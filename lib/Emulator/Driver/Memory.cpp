//===- Memory.cpp - Allocating, copying and filling memory ----------------===//

#include "Driver/Driver.h"

#include <algorithm>

namespace tc::emulator {

static Bytes deviceBytes(const Driver &driver, uint64_t address, size_t size) {
  const Allocation *allocation = driver.memory.find(address, size);
  if (!allocation)
    fail(Status::InvalidValue, "out of bounds in device memory: ",
         driver.memory.describeMiss(address, size));
  return allocation->at(address);
}

TC_EXPORT Status cuMemAlloc_v2(uint64_t *address, size_t size) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    uint64_t &result = deref(address);
    if (!size)
      fail(Status::InvalidValue, "cannot allocate 0 bytes");
    driver.streams.checkUnsafeCall();
    result = driver.memory.allocate(size);
  });
}

TC_EXPORT Status cuMemFree_v2(uint64_t address) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.checkUnsafeCall();
    if (address && !driver.memory.free(address))
      fail(Status::InvalidValue, hex(address),
           " is not the start of a live allocation");
  });
}

/// The host's writes cannot be seen, so all the bytes count as defined.
TC_EXPORT Status cuMemHostAlloc(void **host, size_t size, unsigned flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    void *&result = deref(host);
    if (!size || flags > 7)
      fail(Status::InvalidValue, "cannot pin ", size, " bytes with the flags ",
           flags);
    driver.streams.checkUnsafeCall();
    uint64_t address = driver.memory.allocate(size);
    Bytes bytes = deviceBytes(driver, address, size);
    bytes.fill(poisonByte, size);
    driver.pinned[result = bytes.data] = address;
  });
}

static uint64_t findPinned(const Driver &driver, void *host) {
  auto found = driver.pinned.find(host);
  if (found == driver.pinned.end())
    fail(Status::InvalidValue, hex(reinterpret_cast<uintptr_t>(host)),
         " is not the start of a pinned allocation");
  return found->second;
}

TC_EXPORT Status cuMemHostGetDevicePointer_v2(uint64_t *address, void *host,
                                              unsigned flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (flags)
      fail(Status::InvalidValue, "the flags must be 0");
    deref(address) = findPinned(driver, host);
  });
}

TC_EXPORT Status cuMemFreeHost(void *host) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.checkUnsafeCall();
    driver.memory.free(findPinned(driver, host));
    driver.pinned.erase(host);
  });
}

TC_EXPORT Status cuMemGetInfo_v2(size_t *free, size_t *total) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    deref(free) = driver.memory.freeBytes();
    deref(total) = driver.memory.capacity;
  });
}

namespace {
/// The device memory that a copy or a fill uses on one side.
struct Side {
  Use use;
  /// Absent for pageable memory of the host.
  std::optional<uint64_t> address;
};
} // namespace

/// The device's address of host memory, if that is pinned.
static std::optional<uint64_t> addressIfPinned(const Driver &driver,
                                               const void *host) {
  auto after = driver.pinned.upper_bound(const_cast<void *>(host));
  if (after == driver.pinned.begin())
    return std::nullopt;
  auto [start, address] = *std::prev(after);
  uint64_t offset =
      reinterpret_cast<uintptr_t>(host) - reinterpret_cast<uintptr_t>(start);
  if (offset >= driver.memory.find(address, 1)->size)
    return std::nullopt;
  return address + offset;
}

/// Gives a copy or a fill to `stream`, unless it is empty.
static void submit(Driver &driver, const char *name, void *stream, size_t size,
                   const std::vector<Side> &sides,
                   const std::function<void()> &move) {
  driver.streams.check(stream);
  if (!size)
    return;
  for (Side side : sides)
    if (side.address)
      (void)deviceBytes(driver, *side.address, size);
  auto execute = [&driver, size, sides, move](Touched &touched, bool) {
    for (auto [use, address] : sides) {
      if (!address)
        continue;
      if (!driver.memory.find(*address, size))
        fail(Status::IllegalAddress, "out of bounds in device memory: ",
             driver.memory.describeMiss(*address, size));
      touched[use].add(*address, *address + size);
    }
    move();
  };
  driver.streams.submit(stream, {name, execute});
}

/// `stream` is absent for the calls without "Async" in their names.
static Status toDevice(const char *name, uint64_t to, const void *from,
                       size_t size, std::optional<void *> stream) {
  return call(name, Needs::Context, [&](Driver &driver) {
    if (size)
      (void)deref(static_cast<const char *>(from));
    std::optional<uint64_t> pinned = addressIfPinned(driver, from);
    if (!stream)
      driver.streams.waitForStream(nullptr);
    submit(driver, name, stream.value_or(nullptr), size,
           {{Use::Write, to}, {Use::Read, pinned}},
           [=, &driver] { deviceBytes(driver, to, size).write(from, size); });
    // Pageable memory has only been staged when the call returns.
    if (!stream && pinned)
      driver.streams.waitForStream(nullptr);
  });
}

static Status toHost(const char *name, void *to, uint64_t from, size_t size,
                     std::optional<void *> stream) {
  return call(name, Needs::Context, [&](Driver &driver) {
    if (size)
      (void)deref(static_cast<char *>(to));
    if (!stream)
      driver.streams.waitForStream(nullptr);
    submit(driver, name, stream.value_or(nullptr), size,
           {{Use::Read, from}, {Use::Write, addressIfPinned(driver, to)}},
           [=, &driver] {
             Bytes bytes = deviceBytes(driver, from, size);
             bytes.read(to, size);
             if (currentProfiling() == Profiling::Sample)
               driver.needsAllBlocks |=
                   driver.memory.find(from, size)->mayBeWrong ||
                   !bytes.isDefined(size);
           });
    if (!stream)
      driver.streams.waitForStream(nullptr);
  });
}

static Status withinDevice(const char *name, uint64_t to, uint64_t from,
                           size_t size, void *stream) {
  return call(name, Needs::Context, [&](Driver &driver) {
    submit(driver, name, stream, size, {{Use::Write, to}, {Use::Read, from}},
           [=, &driver] {
             deviceBytes(driver, to, size)
                 .copyFrom(deviceBytes(driver, from, size), size);
             if (driver.memory.find(from, size)->mayBeWrong)
               driver.memory.find(to, size)->mayBeWrong = true;
           });
  });
}

template <typename T>
static Status fill(const char *name, uint64_t to, T value, size_t count,
                   void *stream) {
  return call(name, Needs::Context, [&](Driver &driver) {
    if (count && to % sizeof(T))
      fail(Status::InvalidValue, hex(to), " is not a multiple of ", sizeof(T));
    size_t size = std::min<size_t>(count, SIZE_MAX / sizeof(T)) * sizeof(T);
    submit(driver, name, stream, size, {{Use::Write, to}}, [=, &driver] {
      Bytes bytes = deviceBytes(driver, to, size);
      std::fill_n(reinterpret_cast<T *>(bytes.data), count, value);
      std::memset(bytes.defined, 1, size);
    });
  });
}

TC_EXPORT Status cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) {
  return toDevice(__func__, to, from, size, std::nullopt);
}

TC_EXPORT Status cuMemcpyHtoDAsync_v2(uint64_t to, const void *from,
                                      size_t size, void *stream) {
  return toDevice(__func__, to, from, size, stream);
}

TC_EXPORT Status cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) {
  return toHost(__func__, to, from, size, std::nullopt);
}

TC_EXPORT Status cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t size,
                                      void *stream) {
  return toHost(__func__, to, from, size, stream);
}

TC_EXPORT Status cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t size) {
  return withinDevice(__func__, to, from, size, nullptr);
}

TC_EXPORT Status cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size,
                                      void *stream) {
  return withinDevice(__func__, to, from, size, stream);
}

TC_EXPORT Status cuMemsetD8_v2(uint64_t to, uint8_t value, size_t count) {
  return fill(__func__, to, value, count, nullptr);
}

TC_EXPORT Status cuMemsetD8Async(uint64_t to, uint8_t value, size_t count,
                                 void *stream) {
  return fill(__func__, to, value, count, stream);
}

TC_EXPORT Status cuMemsetD16_v2(uint64_t to, uint16_t value, size_t count) {
  return fill(__func__, to, value, count, nullptr);
}

TC_EXPORT Status cuMemsetD16Async(uint64_t to, uint16_t value, size_t count,
                                  void *stream) {
  return fill(__func__, to, value, count, stream);
}

TC_EXPORT Status cuMemsetD32_v2(uint64_t to, uint32_t value, size_t count) {
  return fill(__func__, to, value, count, nullptr);
}

TC_EXPORT Status cuMemsetD32Async(uint64_t to, uint32_t value, size_t count,
                                  void *stream) {
  return fill(__func__, to, value, count, stream);
}

} // namespace tc::emulator
