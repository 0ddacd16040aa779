//===- Basics.h - Lane masks, extents and small arithmetic ----------------===//

#ifndef TC_EMULATOR_SUPPORT_BASICS_H
#define TC_EMULATOR_SUPPORT_BASICS_H

#include "Support/Error.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

/// Compiles a function both for any x86-64 and for AVX2 with FMA. The dynamic
/// loader picks one.
#if defined(__x86_64__) && defined(__ELF__)
#define TC_MULTIVERSION [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define TC_MULTIVERSION
#endif

namespace tc::emulator {

constexpr unsigned warpSize = 32;

/// One bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask allLanes = ~Mask(0);

constexpr Mask laneBit(unsigned lane) { return Mask(1) << lane; }
constexpr bool hasLane(Mask mask, unsigned lane) { return mask >> lane & 1; }
constexpr unsigned firstLane(Mask mask) { return std::countr_zero(mask); }

/// The set bits of a mask as a range: `for (unsigned lane : LanesOf{mask})`.
struct LanesOf {
  Mask mask;
  LanesOf begin() const { return *this; }
  LanesOf end() const { return {0}; }
  unsigned operator*() const { return firstLane(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf &) const = default;
};

/// An extent or a position, x first.
struct Dim3 : std::array<uint32_t, 3> {
  constexpr Dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1)
      : array{x, y, z} {}
  uint64_t volume() const { return uint64_t(at(0)) * at(1) * at(2); }
  /// The position of the `index`th element of this extent.
  Dim3 position(uint64_t index) const {
    return Dim3(index % at(0), index / at(0) % at(1), index / at(0) / at(1));
  }
  std::string str() const {
    return concat("(", at(0), ",", at(1), ",", at(2), ")");
  }
};

constexpr uint64_t ceilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
constexpr uint64_t alignUp(uint64_t a, uint64_t b) { return ceilDiv(a, b) * b; }

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
}

constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return int64_t(value << (64 - bits)) >> (64 - bits);
}

template <typename T>
T loadAs(const void *from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

} // namespace tc::emulator

#endif // TC_EMULATOR_SUPPORT_BASICS_H
