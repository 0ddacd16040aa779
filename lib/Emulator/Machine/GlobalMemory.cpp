//===- GlobalMemory.cpp - Device allocations ------------------------------===//

#include "Machine/GlobalMemory.h"

#include <sys/mman.h>

namespace tc::emulator {

/// The driver promises an alignment of 256 bytes, so give exactly that.
constexpr uint64_t promisedAlignment = 256;
constexpr uint64_t gap = uint64_t(1) << 33;

Allocation::Allocation(uint64_t address, uint64_t size)
    : address(address), size(size) {
  void *pages = mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    fail(Status::OutOfMemory, "the host cannot map ", size, " bytes");
  bytes.data = static_cast<uint8_t *>(pages);
  bytes.defined = bytes.data + size;
}

Allocation::~Allocation() { munmap(bytes.data, 2 * size); }

uint64_t GlobalMemory::allocate(uint64_t size) {
  if (size > freeBytes())
    fail(Status::OutOfMemory, "cannot allocate ", size, " bytes: ", freeBytes(),
         " of the device's ", capacity, " are free");
  uint64_t address = nextAddress + promisedAlignment;
  allocations.try_emplace(address, address, size);
  nextAddress = alignUp(address + size + gap, gap);
  used += size;
  return address;
}

bool GlobalMemory::free(uint64_t address) {
  auto found = allocations.find(address);
  if (found == allocations.end())
    return false;
  used -= found->second.size;
  allocations.erase(found);
  return true;
}

void GlobalMemory::freeAll() {
  allocations.clear();
  used = 0;
}

const Allocation *GlobalMemory::find(uint64_t address, uint64_t size) const {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  const Allocation &candidate = std::prev(after)->second;
  return candidate.contains(address, size) ? &candidate : nullptr;
}

std::string GlobalMemory::describeMiss(uint64_t address, uint64_t size) const {
  std::string range = concat(size, " bytes at ", hex(address));
  for (const auto &[start, allocation] : allocations)
    if (address - start + gap / 2 < allocation.size + gap)
      return concat(range, ", which is offset ", int64_t(address - start),
                    " of an allocation of ", allocation.size, " bytes");
  return range + ", which is in no live allocation";
}

} // namespace tc::emulator
