//===- TensorMap.cpp - What a CUtensorMap holds ---------------------------===//

#include "Machine/TensorMap.h"

#include <array>
#include <bit>

namespace tc::emulator {

uint64_t TensorMap::computeChecksum() const {
  auto words = std::bit_cast<std::array<uint64_t, 16>>(*this);
  words[1] = pixels;
  words.back() = 0;
  uint64_t hash = 0xcbf29ce484222325;
  for (uint64_t word : words)
    hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29);
  return hash;
}

} // namespace tc::emulator
