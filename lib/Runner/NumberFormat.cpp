//===- NumberFormat.cpp - Element types, to and from double ---------------===//
//
// APFloat is too slow for a hundred million elements, so ordinary values are
// converted by moving their bits. It is left with subnormals and the top
// binade, where the formats differ.
//
//===----------------------------------------------------------------------===//

#include "tc/Runner/NumberFormat.h"

#include "llvm/Support/Endian.h"

#include <bit>
#include <cmath>

using namespace mlir::tc;
using llvm::APFloat;

static constexpr int kDoubleFractionBits = 52;
static constexpr int kDoubleBias = 1023;

NumberFormat NumberFormat::floating(const llvm::fltSemantics &semantics) {
  NumberFormat format;
  format.semantics = &semantics;
  format.width = APFloat::semanticsSizeInBits(semantics);
  format.fractionBits = APFloat::semanticsPrecision(semantics) - 1;
  format.minExponent = APFloat::semanticsMinExponent(semantics);
  format.maxExponent = APFloat::semanticsMaxExponent(semantics);
  return format;
}

NumberFormat NumberFormat::integer(unsigned width) {
  NumberFormat format;
  format.width = width;
  return format;
}

NumberFormat NumberFormat::complex(const llvm::fltSemantics &semantics) {
  NumberFormat format = floating(semantics);
  format.parts = 2;
  return format;
}

double NumberFormat::getEpsilon() const {
  return isInteger() ? 0 : std::ldexp(1.0, -fractionBits);
}

double NumberFormat::getSmallestNormal() const {
  return std::ldexp(1.0, minExponent);
}

double NumberFormat::getLargest() const {
  return APFloat::getLargest(*semantics).convertToDouble();
}

bool NumberFormat::fits(Number value) const {
  return value == std::trunc(value) && value >= getMin() && value <= getMax();
}

uint64_t NumberFormat::readPart(const char *address) const {
  namespace endian = llvm::support::endian;
  switch (getPartBytes()) {
  case 1:
    return static_cast<uint8_t>(*address);
  case 2:
    return endian::read16le(address);
  case 4:
    return endian::read32le(address);
  default:
    return endian::read64le(address);
  }
}

double NumberFormat::decode(uint64_t bits) const {
  if (width == 64)
    return std::bit_cast<double>(bits);

  unsigned signBit = width - 1;
  uint64_t magnitude = bits & llvm::maskTrailingOnes<uint64_t>(signBit);
  int exponent = static_cast<int>(magnitude >> fractionBits) + minExponent - 1;
  if (exponent < minExponent || exponent >= maxExponent)
    return bits == 0 ? 0
                     : APFloat(*semantics, llvm::APInt(width, bits))
                           .convertToDouble();
  uint64_t rebias = uint64_t(kDoubleBias + minExponent - 1) << fractionBits;
  return std::bit_cast<double>((bits >> signBit) << 63 |
                               (magnitude + rebias)
                                   << (kDoubleFractionBits - fractionBits));
}

uint64_t NumberFormat::encode(double value) const {
  auto bits = std::bit_cast<uint64_t>(value);
  if (width == 64 || bits == 0)
    return bits;

  uint64_t magnitude = bits & llvm::maskTrailingOnes<uint64_t>(63);
  int exponent =
      static_cast<int>(magnitude >> kDoubleFractionBits) - kDoubleBias;
  if (exponent < minExponent || exponent >= maxExponent) {
    APFloat converted(value);
    bool inexact = false;
    converted.convert(*semantics, APFloat::rmNearestTiesToEven, &inexact);
    return converted.bitcastToAPInt().getZExtValue();
  }
  // Add just under half a unit, or a half to an odd value. A carry out of the
  // fraction raises the exponent, as it should.
  int dropped = kDoubleFractionBits - fractionBits;
  magnitude += (uint64_t{1} << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
  uint64_t rebias = uint64_t(kDoubleBias + minExponent - 1) << fractionBits;
  return (bits >> 63) << (width - 1) | ((magnitude >> dropped) - rebias);
}
