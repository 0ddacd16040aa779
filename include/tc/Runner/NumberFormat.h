//===- NumberFormat.h - Element types, to and from double -------*- C++ -*-===//

#ifndef TC_RUNNER_NUMBERFORMAT_H
#define TC_RUNNER_NUMBERFORMAT_H

#include "llvm/ADT/APFloat.h"

#include <complex>

namespace mlir::tc {

/// Holds any element exactly, which a double does not for an i64.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

/// How a tensor's elements are stored.
class NumberFormat {
public:
  /// A float of 1, 2, 4 or 8 bytes with a sign, an exponent and a fraction.
  static NumberFormat floating(const llvm::fltSemantics &semantics);
  /// A signed integer of 8, 16, 32 or 64 bits, or of 4 in a byte; or for 1, a
  /// byte that is 0 or 1.
  static NumberFormat integer(unsigned width);
  /// A real and an imaginary part, side by side. Only `getBytes` speaks of
  /// both; the other members describe one part.
  static NumberFormat complex(const llvm::fltSemantics &semantics);

  bool isInteger() const { return !semantics; }
  bool isComplex() const { return parts == 2; }
  unsigned getBytes() const { return parts * getPartBytes(); }
  unsigned getPartBytes() const { return (width + 7) / 8; }
  unsigned getWidth() const { return width; }
  /// The distance from 1 to the next float; 0 for integers.
  double getEpsilon() const;
  double getSmallestNormal() const;
  double getLargest() const;

  /// The bits of the part that is stored at `address`.
  uint64_t readPart(const char *address) const;

  /// These three are for floats, and round to nearest, ties to even.
  double decode(uint64_t bits) const;
  uint64_t encode(double value) const;
  double round(double value) const { return decode(encode(value)); }

  /// These are for integers.
  int64_t getMin() const { return width == 1 ? 0 : llvm::minIntN(width); }
  int64_t getMax() const { return width == 1 ? 1 : llvm::maxIntN(width); }
  bool fits(Number value) const;

private:
  const llvm::fltSemantics *semantics = nullptr;
  unsigned width = 0, parts = 1;
  int fractionBits = 0, minExponent = 0, maxExponent = 0;
};

} // namespace mlir::tc

#endif // TC_RUNNER_NUMBERFORMAT_H
