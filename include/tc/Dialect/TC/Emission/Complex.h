//===- Complex.h - Arithmetic on complex tiles ------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_EMISSION_COMPLEX_H
#define TC_DIALECT_TC_EMISSION_COMPLEX_H

#include "tc/Dialect/TC/Emission/RegionTiles.h"
#include "tc/Dialect/Tile/Utils/Real.h"

namespace mlir::tc {

struct Complex {
  tile::Real re, im;

  /// Real numbers get an imaginary part of zero.
  static Complex of(ImplicitLocOpBuilder &b, Numbers numbers);
  operator Numbers() const { return {re, im}; }

  Complex operator+(Complex rhs) const { return {re + rhs.re, im + rhs.im}; }
  Complex operator-(Complex rhs) const { return {re - rhs.re, im - rhs.im}; }
  /// Two products and two FMAs.
  Complex operator*(Complex rhs) const {
    return {re.fma(rhs.re, -(im * rhs.im)), re.fma(rhs.im, im * rhs.re)};
  }
  Complex operator*(double rhs) const { return {re * rhs, im * rhs}; }
  Complex conjugate(bool really = true) const {
    return really ? Complex{re, -im} : *this;
  }
  Complex timesI() const { return {-im, re}; }
  Complex where(Value mask, Complex other) const {
    return {re.where(mask, other.re), im.where(mask, other.im)};
  }
  Complex where(Value mask) const {
    return {re.where(mask, 0.0), im.where(mask, 0.0)};
  }
};

/// Computes an op of the `complex` dialect from the tiles of its operands, with
/// `arith` and `math` ops on their parts. `op` is no constant and no bitcast.
Numbers buildComplexOp(ImplicitLocOpBuilder &b, Operation *op,
                       ArrayRef<Numbers> operands);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_COMPLEX_H
