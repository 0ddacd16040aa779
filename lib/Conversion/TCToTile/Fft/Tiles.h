//===- Tiles.h - Arithmetic on complex tiles --------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_FFT_TILES_H
#define TC_LIB_CONVERSION_TCTOTILE_FFT_TILES_H

#include "../Region.h"
#include "tc/Dialect/Tile/Utils/Real.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc::fft {

using tile::Coord;
using tile::Int;
using tile::Real;

struct Complex {
  Real re, im;

  /// Real numbers get an imaginary part of zero.
  static Complex of(ImplicitLocOpBuilder &b, Numbers numbers);
  operator Numbers() const { return {re, im}; }

  Complex operator+(Complex rhs) const { return {re + rhs.re, im + rhs.im}; }
  Complex operator-(Complex rhs) const { return {re - rhs.re, im - rhs.im}; }
  Complex operator*(Complex rhs) const {
    return {re * rhs.re - im * rhs.im, re * rhs.im + im * rhs.re};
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

/// The row or the column of each element of a tile.
Int iota(ImplicitLocOpBuilder &b, Coord shape, int dim);
Int splat(ImplicitLocOpBuilder &b, Coord shape, Value scalar);

/// Both masks, of which either may be null for "all".
Value combineMasks(ImplicitLocOpBuilder &b, Value first, Value second);

/// exp(-2πi·power / order), for a power below the order.
Complex getRoot(ImplicitLocOpBuilder &b, Int power, int64_t order);
/// exp(-πi·index² / length).
Complex getChirp(ImplicitLocOpBuilder &b, Int index, int64_t length);

Complex gather(ImplicitLocOpBuilder &b, Value buffer, Value offsets,
               Value mask = {}, Value block = {});
void scatter(ImplicitLocOpBuilder &b, Complex points, Value buffer,
             Value offsets, Value mask);

/// Builds `body` in a `tile.independent` loop of `count` steps.
void forEachStep(ImplicitLocOpBuilder &b, int64_t count,
                 function_ref<void(Int step)> body);

} // namespace mlir::tc::fft

#endif // TC_LIB_CONVERSION_TCTOTILE_FFT_TILES_H
