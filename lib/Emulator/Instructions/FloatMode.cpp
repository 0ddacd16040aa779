//===- FloatMode.cpp - The modifiers of float instructions ----------------===//

#include "Instructions/FloatMode.h"

#include <cmath>

namespace tc::emulator {

FloatMode::FloatMode(Decoder &d)
    : flushes(d.accept("ftz")), saturates(d.accept("sat")),
      saturatesFinite(d.accept("satfinite")), relu(d.accept("relu")) {
  std::optional<unsigned> named =
      d.acceptOneOf({"rn", "rz", "rm", "rp", "rna"});
  hasRounding = named.has_value();
  rounding = Rounding(named.value_or(0));
  if (relu)
    d.require(80);
}

static double flush(const FloatFormat &format, double value) {
  bool isSubnormal = std::fabs(value) < std::ldexp(1, format.minExponent());
  return isSubnormal ? std::copysign(0, value) : value;
}

double FloatMode::unpack(Type type, uint64_t bits, unsigned element) const {
  if (!type.format)
    return std::bit_cast<double>(bits);
  double value = type.format->decode(bits >> element * type.format->width());
  return flushes ? flush(*type.format, value) : value;
}

uint64_t FloatMode::pack(Type type, double value, unsigned element) const {
  if (saturates)
    value = value > 0 ? std::min(value, 1.0) : 0;
  if (relu && value <= 0)
    value = 0;
  if (!type.format)
    return std::bit_cast<uint64_t>(value);
  const FloatFormat &format = *type.format;
  uint32_t bits = format.encode(value, rounding, saturatesFinite);
  if (flushes)
    bits = format.encode(flush(format, format.decode(bits)));
  // tf32 lies in the high bits of its word.
  return bits << ((element + 1) * type.bits() / type.count - format.width());
}

double roundToOdd(double value, double error) {
  if (error == 0 || !std::isfinite(value) || std::bit_cast<uint64_t>(value) & 1)
    return value;
  return std::nextafter(value, error > 0 ? INFINITY : -INFINITY);
}

} // namespace tc::emulator
