//===- TensorMap.h - What a CUtensorMap holds -----------------------------===//

#ifndef TC_EMULATOR_MACHINE_TENSORMAP_H
#define TC_EMULATOR_MACHINE_TENSORMAP_H

#include <cstdint>

namespace tc::emulator {

constexpr unsigned maxTensorRank = 5;

/// In im2col mode the spatial dimensions share 16 bits for each corner, and 16
/// for a load's offsets.
constexpr unsigned im2colBits(unsigned rank) { return 16 / (rank - 2); }

/// The emulator's own layout of the driver's 128 opaque bytes.
struct TensorMap {
  uint64_t address;
  /// Libraries clear a bit here to work round a fault of real drivers.
  uint32_t unused;
  /// How many pixels a load takes in im2col mode, and 0 in tiled mode.
  uint32_t pixels;
  uint64_t extents[maxTensorRank];
  /// In bytes, for all dimensions but the innermost.
  uint64_t strides[maxTensorRank - 1];
  /// In im2col mode only the first counts: the channels of each pixel.
  uint16_t box[maxTensorRank];
  uint8_t steps[maxTensorRank];
  uint8_t rank, elementBytes;
  /// The swizzle's span: 32, 64 or 128 bytes, or 0 for none.
  uint8_t swizzleBytes;
  bool fillsWithNan, roundsToTf32;
  /// In im2col mode, how far the first and the last filter position lie from
  /// the first and the last pixel, for W, H and D.
  int16_t lower[maxTensorRank - 2], upper[maxTensorRank - 2];
  uint64_t checksum;

  bool isIm2col() const { return pixels != 0; }
  /// The first and the last filter position along a spatial `axis`.
  int64_t firstPosition(unsigned axis) const { return lower[axis - 1]; }
  int64_t lastPosition(unsigned axis) const {
    return int64_t(extents[axis]) - 1 + upper[axis - 1];
  }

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
