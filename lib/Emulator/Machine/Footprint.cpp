//===- Footprint.cpp - The distinct sectors that a launch touches ---------===//

#include "Machine/Footprint.h"

#include <algorithm>

namespace tc::emulator {

SectorSet::SectorSet(const Allocation &allocation)
    : allocation(allocation), capacity(ceilDiv(allocation.size, sectorBytes)),
      bits(static_cast<uint64_t *>(
          std::calloc(ceilDiv(capacity, 64), sizeof(uint64_t)))) {
  if (!bits)
    throw std::bad_alloc();
}

void SectorSet::add(uint64_t address, uint64_t size) {
  uint64_t offset = address - allocation.address;
  uint64_t end = ceilDiv(offset + size, sectorBytes);
  for (uint64_t at = offset / sectorBytes; at < end; at = alignUp(at + 1, 64)) {
    uint64_t mask = lowBits(std::min<uint64_t>(end - at, 64)) << at % 64;
    std::atomic_ref word(bits[at / 64]);
    if (mask & ~word.load(std::memory_order_relaxed))
      count += std::popcount(mask & ~word.fetch_or(mask));
  }
}

bool SectorSet::has(uint64_t address, uint64_t size) const {
  if (!allocation.contains(address, size))
    return false;
  uint64_t offset = address - allocation.address;
  uint64_t end = ceilDiv(offset + size, sectorBytes);
  for (uint64_t at = offset / sectorBytes; at < end; at = alignUp(at + 1, 64)) {
    uint64_t mask = lowBits(std::min<uint64_t>(end - at, 64)) << at % 64;
    if (mask & ~std::atomic_ref(bits[at / 64]).load(std::memory_order_relaxed))
      return false;
  }
  return true;
}

SectorSet &Footprint::sectors(const Allocation &allocation, bool isWrite) {
  std::lock_guard lock(mutex);
  return sets[isWrite]
      .try_emplace(allocation.address, allocation)
      .first->second;
}

uint64_t Footprint::bytes(bool isWrite) const {
  uint64_t sum = 0;
  for (const auto &[address, set] : sets[isWrite])
    sum += set.size() * sectorBytes;
  return sum;
}

} // namespace tc::emulator
