//===- GlobalMemory.h - Device allocations --------------------------------===//
//
// Device addresses are not host addresses. They are never reused, and a gap
// follows each allocation, so a stray or stale pointer finds nothing.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_GLOBALMEMORY_H
#define TC_EMULATOR_MACHINE_GLOBALMEMORY_H

#include "Machine/Bytes.h"

#include <atomic>
#include <map>

namespace tc::emulator {

/// Backed by untouched pages, which cost nothing and read as undefined.
class Allocation {
public:
  Allocation(uint64_t address, uint64_t size);
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;
  ~Allocation();

  bool contains(uint64_t start, uint64_t length) const {
    return start - address <= size && length <= size - (start - address);
  }
  Bytes at(uint64_t start) const { return bytes + (start - address); }

  const uint64_t address, size;
  /// Whether a sampled launch has written to it, or has made up its contents.
  mutable std::atomic<bool> mayBeWrong = false;

private:
  Bytes bytes;
};

class GlobalMemory {
public:
  explicit GlobalMemory(uint64_t capacity) : capacity(capacity) {}

  uint64_t allocate(uint64_t size);
  /// Returns whether an allocation began at `address`.
  bool free(uint64_t address);
  void freeAll();

  /// The allocation that holds the whole range, or null.
  const Allocation *find(uint64_t address, uint64_t size) const;
  /// Says where a range lies that find() rejected.
  std::string describeMiss(uint64_t address, uint64_t size) const;

  uint64_t freeBytes() const { return capacity - used; }
  const uint64_t capacity;

private:
  std::map<uint64_t, Allocation> allocations;
  uint64_t used = 0, nextAddress = uint64_t(1) << 48;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_GLOBALMEMORY_H
