//===- Footprint.h - The distinct sectors that a launch touches -----------===//

#ifndef TC_EMULATOR_MACHINE_FOOTPRINT_H
#define TC_EMULATOR_MACHINE_FOOTPRINT_H

#include "Machine/GlobalMemory.h"

#include <cstdlib>
#include <memory>
#include <mutex>

namespace tc::emulator {

constexpr unsigned sectorBytes = 32;

/// A set of the sectors of one allocation, which several threads may add to.
class SectorSet {
public:
  explicit SectorSet(const Allocation &allocation);

  /// Adds the sectors of a range that lies inside the allocation.
  void add(uint64_t address, uint64_t size);
  /// Whether it has all sectors of a range.
  bool has(uint64_t address, uint64_t size) const;
  uint64_t size() const { return count.load(std::memory_order_relaxed); }
  bool isFull() const { return size() == capacity; }

  const Allocation &allocation;

private:
  struct Free {
    void operator()(uint64_t *words) const { std::free(words); }
  };

  const uint64_t capacity;
  /// From calloc, whose untouched pages cost nothing.
  std::unique_ptr<uint64_t[], Free> bits;
  std::atomic<uint64_t> count = 0;
};

class Footprint {
public:
  SectorSet &sectors(const Allocation &allocation, bool isWrite);
  uint64_t bytes(bool isWrite) const;

private:
  std::mutex mutex;
  /// Those that are read, and those that are written, by their address.
  std::map<uint64_t, SectorSet> sets[2];
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_FOOTPRINT_H
