//===- Float.h - Floating-point formats narrower than double --------------===//

#ifndef TC_EMULATOR_SUPPORT_FLOAT_H
#define TC_EMULATOR_SUPPORT_FLOAT_H

#include <bit>
#include <cstdint>

namespace tc::emulator {

enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, NearestAway };

struct FloatFormat {
  unsigned exponentBits, fractionBits;
  /// Without infinities, only the all-ones pattern is not a number.
  bool hasInfinity = true;

  constexpr unsigned width() const { return 1 + exponentBits + fractionBits; }
  /// The exponent of the smallest normal number.
  constexpr int minExponent() const { return 2 - (1 << (exponentBits - 1)); }

  double decode(uint32_t bits) const;
  /// Rounds once. Every NaN becomes the GPU's: all ones but the sign.
  uint32_t encode(double value, Rounding rounding = Rounding::NearestEven,
                  bool saturateFinite = false) const;
};

inline constexpr FloatFormat f32Format{8, 23}, tf32Format{8, 10},
    bf16Format{8, 7}, f16Format{5, 10}, e5m2Format{5, 2},
    e4m3Format{4, 3, false};

// The conversions that kernels spend time in, written so that they vectorise.

inline float bf16ToFloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t(bits) << 16);
}

inline float f16ToFloat(uint16_t bits) {
  uint32_t magnitude = bits & 0x7fff;
  uint32_t normal =
      (magnitude << 13) + (magnitude >= 0x7c00 ? 224 << 23 : 112 << 23);
  auto subnormal = std::bit_cast<uint32_t>(float(int(magnitude)) * 0x1p-24f);
  return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) |
                              uint32_t(bits & 0x8000) << 16);
}

inline uint16_t floatToBf16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline uint16_t floatToF16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t magnitude = bits & 0x7fffffff;
  // Adding 0.5 leaves a subnormal result, rounded, in the lowest bits.
  uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) & 0x7ff;
  uint32_t normal = (magnitude - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  uint32_t result = magnitude < 113 << 23   ? subnormal
                    : magnitude < 143 << 23 ? normal
                                            : 0x7c00;
  return value != value ? 0x7fff : result | (bits >> 16 & 0x8000);
}

inline float canonicalize(float value) {
  return value != value ? std::bit_cast<float>(0x7fffffff) : value;
}

/// Rounds to a whole number.
double roundToInteger(double value, Rounding rounding);

} // namespace tc::emulator

#endif // TC_EMULATOR_SUPPORT_FLOAT_H
