//===- NumberFormat.h - Element types, to and from double -------*- C++ -*-===//

#ifndef TC_RUNNER_NUMBERFORMAT_H
#define TC_RUNNER_NUMBERFORMAT_H

#include "llvm/ADT/APFloat.h"

namespace mlir::tc {

/// How a tensor's elements are stored. A double holds each of them exactly.
class NumberFormat {
public:
  /// A float of 1, 2, 4 or 8 bytes with a sign, an exponent and a fraction.
  static NumberFormat floating(const llvm::fltSemantics &semantics);
  /// A signed integer of 1, 2 or 4 bytes.
  static NumberFormat integer(unsigned bytes);

  bool isInteger() const { return !semantics; }
  unsigned getBytes() const { return bytes; }
  /// The distance from 1 to the next float; 0 for integers.
  double getEpsilon() const;
  double getSmallestNormal() const;

  double decode(uint64_t bits) const;
  /// Floats round to nearest, ties to even. An integer must fit.
  uint64_t encode(double value) const;
  double round(double value) const { return decode(encode(value)); }
  /// Whether `value` is an integer in this integer format's range.
  bool fits(double value) const;

private:
  const llvm::fltSemantics *semantics = nullptr;
  unsigned bytes = 0;
  int fractionBits = 0, minExponent = 0, maxExponent = 0;
};

} // namespace mlir::tc

#endif // TC_RUNNER_NUMBERFORMAT_H
