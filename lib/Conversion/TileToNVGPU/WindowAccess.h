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

/// A column of a view with all taps.
struct TapColumn {
  TapColumn(Emitter &b, ViewOp view, Int column);

  /// Whether the view has it. If not, the members below mean nothing.
  Int isInside;
  Int channel;
  /// As those of `getTapShifts`.
  SmallVector<Int> shifts;
};

/// The pixels that one thread reads for its rows of one tile of a windowed
/// view.
///
/// All divisions depend on the row alone, and not on the tap or the channels. A
/// loop over those keeps only an addition and a comparison for each dimension.
/// With all taps, those of a column do not depend on the row either.
class WindowAccess {
public:
  WindowAccess(Emitter &b, ViewOp view, ValueRange indices,
               ArrayRef<OpFoldResult> strides, std::array<Int, 2> thread);

  struct Pixel {
    /// In elements, for the first tap. With all taps, it is that of the
    /// column's tap and channel.
    Int offset;
    Int isInside;
  };
  /// For the thread's coordinate plus `constant`.
  Pixel getPixel(Coord constant);
  /// What the tap adds to every pixel's offset.
  Int getTapOffset() const;

private:
  Int getOffset(ArrayRef<Int> tapShifts) const;

  Emitter &b;
  ViewOp view;
  WindowAttr window;
  WindowPositions positions;
  Int row, column;
  SmallVector<Int> shifts, strides;
  std::map<Coord, Pixel> pixels;
};

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_WINDOWACCESS_H
