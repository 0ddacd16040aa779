//===- Tiles.h - Tiles of points and of indices -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H

#include "tc/Dialect/TC/Emission/Complex.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc::fft {

using tile::Coord;
using tile::Int;
using tile::Real;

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

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_TILES_H
