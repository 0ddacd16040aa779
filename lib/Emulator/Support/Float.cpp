//===- Float.cpp - Floating-point formats narrower than double ------------===//

#include "Support/Float.h"

#include <algorithm>
#include <cmath>

namespace tc::emulator {

static double powerOfTwo(int exponent) {
  return std::bit_cast<double>(uint64_t(exponent + 1023) << 52);
}

double roundToInteger(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::NearestEven:
    return std::nearbyint(value);
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::NearestAway:
    break;
  }
  return std::round(value);
}

double FloatFormat::decode(uint32_t bits) const {
  uint32_t one = 1u << fractionBits, topExponent = (1u << exponentBits) - 1;
  uint32_t fraction = bits & (one - 1);
  uint32_t exponent = bits >> fractionBits & topExponent;
  double magnitude;
  if (exponent == topExponent && (hasInfinity || fraction == one - 1))
    magnitude = fraction ? NAN : INFINITY;
  else
    magnitude = (exponent ? one + fraction : fraction) *
                powerOfTwo(std::max<int>(exponent, 1) - 1 + minExponent() -
                           int(fractionBits));
  return bits >> (width() - 1) & 1 ? -magnitude : magnitude;
}

uint32_t FloatFormat::encode(double value, Rounding rounding,
                             bool saturateFinite) const {
  uint32_t signBit = 1u << (width() - 1), notANumber = signBit - 1;
  if (std::isnan(value))
    return notANumber;
  bool negative = std::signbit(value);
  uint32_t sign = negative ? signBit : 0;
  uint32_t infinity = hasInfinity ? signBit - (1u << fractionBits) : notANumber;
  if (std::isinf(value))
    return sign | (infinity - saturateFinite);

  int exponent = int(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff) - 1023;
  exponent = std::max(exponent, minExponent());
  double units = value * powerOfTwo(int(fractionBits) - exponent);
  // A significand that rounds up to two carries into the exponent field.
  uint64_t magnitude = (uint64_t(exponent - minExponent()) << fractionBits) +
                       uint64_t(std::fabs(roundToInteger(units, rounding)));
  if (magnitude < infinity)
    return sign | magnitude;
  bool inward = rounding == Rounding::Zero ||
                rounding == (negative ? Rounding::Up : Rounding::Down);
  return sign | (infinity - (saturateFinite || inward));
}

} // namespace tc::emulator
