//===- TensorMap.h - What a CUtensorMap holds -----------------------------===//

#ifndef TC_EMULATOR_MACHINE_TENSORMAP_H
#define TC_EMULATOR_MACHINE_TENSORMAP_H

#include <cstdint>

namespace tc::emulator {

constexpr unsigned maxTensorRank = 5;

/// The emulator's own layout of the driver's 128 opaque bytes.
struct TensorMap {
  uint64_t address;
  /// Libraries clear a bit here to work round a fault of real drivers.
  uint64_t unused;
  uint64_t extents[maxTensorRank];
  /// In bytes, for all dimensions but the innermost.
  uint64_t strides[maxTensorRank - 1];
  uint16_t box[maxTensorRank];
  uint8_t steps[maxTensorRank];
  uint8_t rank, elementBytes;
  /// The swizzle's span: 32, 64 or 128 bytes, or 0 for none.
  uint8_t swizzleBytes;
  bool fillsWithNan, roundsToTf32;
  uint8_t padding[12];
  uint64_t checksum;

  /// Tells a map from bytes that are not one, or no longer one.
  uint64_t computeChecksum() const;
};

static_assert(sizeof(TensorMap) == 128);

/// Swizzling exchanges the 16-byte chunks of a row that is `span` bytes wide,
/// by XOR with address bits 7 and up, less `baseOffset`.
constexpr uint32_t swizzle(uint32_t address, unsigned span,
                           unsigned baseOffset = 0) {
  return span ? address ^ (((address >> 7) - baseOffset) << 4 & (span - 1))
              : address;
}

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_TENSORMAP_H
