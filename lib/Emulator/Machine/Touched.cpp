//===- Touched.cpp - The bytes of global memory that an operation uses ----===//

#include "Machine/Touched.h"

#include <algorithm>
#include <utility>

namespace tc::emulator {

void Ranges::add(uint64_t begin, uint64_t end) {
  isSorted = false;
  if (!ranges.empty() && ranges.back().second == begin)
    ranges.back().second = end;
  else
    ranges.emplace_back(begin, end);
}

void Ranges::sort() const {
  if (!std::exchange(isSorted, true))
    std::ranges::sort(ranges);
}

std::optional<uint64_t> Ranges::findCommon(const Ranges &other) const {
  sort();
  other.sort();
  auto ours = ranges.begin(), theirs = other.ranges.begin();
  while (ours != ranges.end() && theirs != other.ranges.end()) {
    if (ours->second <= theirs->first)
      ++ours;
    else if (theirs->second <= ours->first)
      ++theirs;
    else
      return std::max(ours->first, theirs->first);
  }
  return std::nullopt;
}

void ByteSet::add(uint64_t address, uint64_t size) {
  for (uint64_t end = address + size; address < end;
       address = alignUp(address + 1, sectorBytes))
    addInSector(address / sectorBytes,
                lowBits(std::min<uint64_t>(end - address, sectorBytes))
                    << address % sectorBytes);
}

void ByteSet::appendTo(Ranges &ranges) const {
  for (const auto &[number, page] : pages) {
    uint64_t start = number * sectorsPerPage * sectorBytes;
    for (uint64_t bytes : page) {
      while (bytes) {
        unsigned first = std::countr_zero(bytes);
        unsigned end = first + std::countr_one(bytes >> first);
        ranges.add(start + first, start + end);
        bytes &= ~lowBits(end);
      }
      start += sectorBytes;
    }
  }
}

} // namespace tc::emulator
