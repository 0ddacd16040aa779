//===- Tiles.h - Tiles of points and of indices -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H

#include "tc/Dialect/TC/Emission/Complex.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::tc::fft {

using tile::Coord;
using tile::Int;
using tile::Real;

/// The row or the column of each element of a tile.
Int iota(ImplicitLocOpBuilder &b, Coord shape, int dim);
Int splat(ImplicitLocOpBuilder &b, Coord shape, Value scalar);
Int extendSigned(Int narrow);

/// Both masks, of which either may be null for "all".
Value combineMasks(ImplicitLocOpBuilder &b, Value first, Value second);
/// `number` where `mask` holds, and zero elsewhere.
Real keepWhere(Real number, Value mask);
Complex keepWhere(Complex number, Value mask);

/// A factor from a table. A second term holds what the first has lost in
/// rounding.
struct Factor {
  Complex high;
  std::optional<Complex> low;

  /// From the two parts of each term.
  static Factor of(ImplicitLocOpBuilder &b, ValueRange parts);
  Factor conjugate(bool really) const;
};
Complex operator*(Complex x, const Factor &factor);

/// exp(-2πi·power / order) with parts of `part`, for a power of at most `most`,
/// and below the order. A second term corrects only the modulus, which an
/// inverse could not undo.
Factor getRoot(Int power, int64_t most, int64_t order, Type part,
               bool hasTwoTerms);
/// exp(-πi·index² / length).
Factor getChirp(Int index, int64_t length, Type part, bool hasTwoTerms);

/// Groups of `count` elements of a buffer or a view.
ValueRange gather(Value memory, Int offsets, int64_t count, Value mask = {},
                  Value block = {});

/// Builds `body` in a `tile.independent` loop of `count` steps.
void forEachStep(ImplicitLocOpBuilder &b, int64_t count,
                 function_ref<void(Int step)> body);

/// Moves the stores to global memory in the block of `b` to where it stands. A
/// load must wait for any store before it, since the two might meet.
void sinkStores(ImplicitLocOpBuilder &b);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H
