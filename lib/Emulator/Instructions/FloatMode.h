//===- FloatMode.h - The modifiers of float instructions ------------------===//

#ifndef TC_EMULATOR_INSTRUCTIONS_FLOATMODE_H
#define TC_EMULATOR_INSTRUCTIONS_FLOATMODE_H

#include "Ptx/Decoder.h"

namespace tc::emulator {

/// Reads a float instruction's inputs as doubles, and rounds its results.
struct FloatMode {
  /// Takes the rounding, .ftz, .sat, .satfinite and .relu modifiers.
  explicit FloatMode(Decoder &d);

  /// Whether it rounds to nearest and does nothing else.
  bool isDefault() const {
    return rounding == Rounding::NearestEven && !flushes && !saturates &&
           !saturatesFinite && !relu;
  }

  double unpack(Type type, uint64_t bits, unsigned element = 0) const;
  /// Returns the element's bits, shifted to their place.
  uint64_t pack(Type type, double value, unsigned element = 0) const;

  Rounding rounding = Rounding::NearestEven;
  bool hasRounding, flushes, saturates, saturatesFinite, relu;
};

/// `value + error` for a tiny error, in a form that rounds correctly to any
/// narrower format: if inexact, the neighbour whose last bit is odd.
double roundToOdd(double value, double error);

} // namespace tc::emulator

#endif // TC_EMULATOR_INSTRUCTIONS_FLOATMODE_H
