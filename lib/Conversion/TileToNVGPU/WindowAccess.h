//===- WindowAccess.h - Rows that are gathered through a window -*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_WINDOWACCESS_H
#define TC_LIB_CONVERSION_TILETONVGPU_WINDOWACCESS_H

#include "Lowering.h"
#include "tc/Dialect/Tile/Utils/Windows.h"

#include <map>

namespace mlir::tile {

/// The first row of the tile of a view at `indices`.
Int getFirstRow(Emitter &b, ViewOp view, ValueRange indices);

/// How far the tap at `indices` lies from the first one, along each spatial
/// dimension.
SmallVector<Int> getTapShifts(Emitter &b, ViewOp view, ValueRange indices);

/// The pixels that one thread reads for its rows of one tile of a windowed
/// view.
///
/// All divisions depend on the row alone, and not on the tap or the channels. A
/// loop over those keeps only an addition and a comparison for each dimension.
class WindowAccess {
public:
  WindowAccess(Emitter &b, ViewOp view, ValueRange indices,
               ArrayRef<OpFoldResult> strides, Int threadRow);

  struct Pixel {
    /// In elements, for the first tap.
    Int offset;
    Int isInside;
  };
  /// For the thread's row plus `constant`.
  Pixel getPixel(int64_t constant);
  /// What the tap adds to every pixel's offset.
  Int getTapOffset() const;

private:
  Emitter &b;
  WindowAttr window;
  WindowPositions positions;
  Int row;
  SmallVector<Int> shifts, strides;
  std::map<int64_t, Pixel> pixels;
};

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_WINDOWACCESS_H
