//===- Halo.h - One copy of the pixels that all taps read -------*- C++ -*-===//
//
// Number the pixels of the padded images in row-major order. Whatever the
// position of the window, a tap then lies a fixed distance after the first one,
// so consecutive positions read one run of pixels: their own, and a halo. For a
// 3x3 filter over 4x4 pixels, positions 1 to 5 read 1 to 18:
//
//      0  1  2  3  4
//      5 [a][b][c][d]      [ ] is a pixel of the image, and the rest is zero.
//     10 [e][f][g][h]      The zero before each row also pads the end of the
//     15 [i][j][k][l]      row above, and the next image's first row pads
//     20 [m][n][o][p]      this image's last.
//
// A kernel copies that run once, instead of one shifted tile for each tap.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_HALO_H
#define TC_DIALECT_TC_UTILS_HALO_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

class Halo {
public:
  /// For images with the spatial sizes `sizes`. Empty unless those are static
  /// and the pixels can be counted in 32 bits.
  static std::optional<Halo> get(tile::WindowAttr window,
                                 ArrayRef<int64_t> sizes);

  /// The window of one tap whose positions are the numbered pixels.
  tile::WindowAttr getPaddingWindow() const;
  /// The pixel that the first tap reads at a position.
  AffineExpr getOrigin(AffineExpr position) const;
  /// How far after that another tap reads. Taps are numbered in row-major
  /// order.
  AffineExpr getDistance(AffineExpr tap) const;
  /// The rows of a buffer that can hold the run of any tile of `positions`.
  int64_t countRows(int64_t positions) const;

  /// Whether each eight positions read eight neighbouring pixels. Any others
  /// meet in the banks of shared memory.
  bool hasWholeRuns() const {
    return dims.front().window.stride == 1 && dims.front().positions % 8 == 0;
  }

private:
  struct Dim {
    tile::WindowDim window;
    int64_t size, padded, positions;
    /// The distance between neighbouring pixels.
    int64_t pitch;
  };

  MLIRContext *context = nullptr;
  /// Innermost first.
  SmallVector<Dim, tile::kMaxSpatialRank> dims;
  int64_t imagePitch = 1;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_HALO_H
