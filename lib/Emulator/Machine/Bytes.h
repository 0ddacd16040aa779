//===- Bytes.h - Memory that knows which of its bytes were written --------===//

#ifndef TC_EMULATOR_MACHINE_BYTES_H
#define TC_EMULATOR_MACHINE_BYTES_H

#include "Support/Basics.h"

namespace tc::emulator {

/// What a byte that was never written reads as: a NaN in every float format.
constexpr uint8_t poisonByte = 0xff;

/// A place in memory. Beside each byte lies a flag: 1 if it is defined, else 0.
struct Bytes {
  uint8_t *data = nullptr, *defined = nullptr;

  Bytes operator+(uint64_t offset) const {
    return {data + offset, defined + offset};
  }

  bool isDefined(size_t size) const {
    constexpr uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
      if (loadAs<uint64_t>(defined + at) != ones)
        return false;
    for (; at < size; ++at)
      if (!defined[at])
        return false;
    return true;
  }

  /// One bit for each of up to eight bytes that is undefined.
  uint8_t undefinedBytes(unsigned size) const {
    uint8_t bits = 0;
    for (unsigned at = 0; at < size; ++at)
      bits |= !defined[at] << at;
    return bits;
  }

  void read(void *to, size_t size) const {
    auto *out = static_cast<uint8_t *>(to);
    for (size_t at = 0; at < size; ++at)
      out[at] = data[at] | (defined[at] ? 0 : poisonByte);
  }

  void write(const void *from, size_t size) const {
    std::memcpy(data, from, size);
    std::memset(defined, 1, size);
  }

  void copyFrom(Bytes from, size_t size) const {
    std::memmove(data, from.data, size);
    std::memmove(defined, from.defined, size);
  }

  void fill(uint8_t value, size_t size) const {
    std::memset(data, value, size);
    std::memset(defined, 1, size);
  }
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_BYTES_H
