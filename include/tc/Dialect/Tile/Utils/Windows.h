//===- Windows.h - Rows of a windowed view, at run time ---------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_WINDOWS_H
#define TC_DIALECT_TILE_UTILS_WINDOWS_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

namespace mlir::tile {

/// The positions of a window over a batch of images, numbered in row-major
/// order.
class WindowPositions {
public:
  /// `source` is a memref whose last dimensions are the images, their pixels
  /// and the channels.
  WindowPositions(ImplicitLocOpBuilder &b, WindowAttr window, Value source);

  /// The images, and then the pixels along each spatial dimension, as `i32`s.
  ArrayRef<Int> getSizes() const { return sizes; }
  /// How many positions there are, as an `i64`, or something above
  /// `kMaxExtent`.
  Int count() const;
  /// The image of position `row`, and then the pixel that its first tap reads,
  /// which may lie in the padding.
  SmallVector<Int> locate(Int row) const;

private:
  WindowAttr window;
  SmallVector<Int> sizes, positions;
};

/// A box of TMA has the channels of one tap. Where a view has all taps, it is
/// left to `cp.async` unless they take a multiple of this many bytes.
inline constexpr int64_t kLeastTapBytes = 32;

/// Whether TMA's im2col mode can walk `window`.
bool fitsIm2col(WindowAttr window);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_WINDOWS_H
