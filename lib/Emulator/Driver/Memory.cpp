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

/// Runs the body of a copy or a fill, unless it is empty.
static Status transfer(const char *name, size_t size, void *stream,
                       const std::function<void(Driver &)> &body) {
  return call(name, Needs::Context, [&](Driver &driver) {
    driver.checkStream(stream);
    if (size)
      body(driver);
  });
}

TC_EXPORT Status cuMemAlloc_v2(uint64_t *address, size_t size) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    uint64_t &result = deref(address);
    if (!size)
      fail(Status::InvalidValue, "cannot allocate 0 bytes");
    result = driver.memory.allocate(size);
  });
}

TC_EXPORT Status cuMemFree_v2(uint64_t address) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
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

static Status toDevice(const char *name, uint64_t to, const void *from,
                       size_t size, void *stream) {
  return transfer(name, size, stream, [&](Driver &driver) {
    deviceBytes(driver, to, size)
        .write(&deref(static_cast<const char *>(from)), size);
  });
}

static Status toHost(const char *name, void *to, uint64_t from, size_t size,
                     void *stream) {
  return transfer(name, size, stream, [&](Driver &driver) {
    Bytes bytes = deviceBytes(driver, from, size);
    bytes.read(&deref(static_cast<char *>(to)), size);
    if (currentProfiling() == Profiling::Sample)
      driver.needsAllBlocks |=
          driver.memory.find(from, size)->mayBeWrong || !bytes.isDefined(size);
  });
}

static Status withinDevice(const char *name, uint64_t to, uint64_t from,
                           size_t size, void *stream) {
  return transfer(name, size, stream, [&](Driver &driver) {
    deviceBytes(driver, to, size)
        .copyFrom(deviceBytes(driver, from, size), size);
    if (driver.memory.find(from, size)->mayBeWrong)
      driver.memory.find(to, size)->mayBeWrong = true;
  });
}

template <typename T>
static Status fill(const char *name, uint64_t to, T value, size_t count,
                   void *stream) {
  return transfer(name, count, stream, [&](Driver &driver) {
    if (to % sizeof(T))
      fail(Status::InvalidValue, hex(to), " is not a multiple of ", sizeof(T));
    size_t size = std::min<size_t>(count, SIZE_MAX / sizeof(T)) * sizeof(T);
    Bytes bytes = deviceBytes(driver, to, size);
    std::fill_n(reinterpret_cast<T *>(bytes.data), count, value);
    std::memset(bytes.defined, 1, size);
  });
}

TC_EXPORT Status cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) {
  return toDevice(__func__, to, from, size, nullptr);
}

TC_EXPORT Status cuMemcpyHtoDAsync_v2(uint64_t to, const void *from,
                                      size_t size, void *stream) {
  return toDevice(__func__, to, from, size, stream);
}

TC_EXPORT Status cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) {
  return toHost(__func__, to, from, size, nullptr);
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
