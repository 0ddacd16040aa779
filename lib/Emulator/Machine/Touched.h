//===- Touched.h - The bytes of global memory that an operation uses ------===//
//
// Every launch collects them, so that the driver can tell whether two streams
// needed a dependency. Unlike a profile's Footprint, they are exact to the
// byte, and each host thread has its own.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_TOUCHED_H
#define TC_EMULATOR_MACHINE_TOUCHED_H

#include "Machine/Footprint.h"

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tc::emulator {

/// A strong store counts as an atomic.
enum class Use : uint8_t { Read, Write, Atomic };
constexpr std::array allUses{Use::Read, Use::Write, Use::Atomic};

template <typename T>
struct ByUse {
  T &operator[](Use use) { return members[unsigned(use)]; }
  const T &operator[](Use use) const { return members[unsigned(use)]; }

  std::array<T, allUses.size()> members;
};

class Ranges {
public:
  void add(uint64_t begin, uint64_t end);
  /// An address that is in both.
  std::optional<uint64_t> findCommon(const Ranges &other) const;

private:
  /// Only a comparison needs the order, and work on one stream has none.
  void sort() const;

  mutable std::vector<std::pair<uint64_t, uint64_t>> ranges;
  mutable bool isSorted = true;
};

using Touched = ByUse<Ranges>;

/// A sparse bitmap, to which the same bytes are cheap to add again and again.
class ByteSet {
public:
  /// `bytes` has a bit for each byte of the sector.
  void addInSector(uint64_t sector, uint32_t bytes) {
    if (!lastPage || sector / sectorsPerPage != lastNumber)
      lastPage = &pages[lastNumber = sector / sectorsPerPage];
    (*lastPage)[sector % sectorsPerPage] |= bytes;
  }
  void add(uint64_t address, uint64_t size);
  void appendTo(Ranges &ranges) const;

private:
  static constexpr unsigned sectorsPerPage = 128;
  using Page = std::array<uint32_t, sectorsPerPage>;

  std::unordered_map<uint64_t, Page> pages;
  Page *lastPage = nullptr;
  uint64_t lastNumber = 0;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_TOUCHED_H
