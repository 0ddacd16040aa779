//===- Patches.h - A halo that wgmma reads in place -------------*- C++ -*-===//
//
// With swapped operands the pixels are the second operand, which `wgmma` takes
// from a buffer, in groups of eight rows. So a tile is a patch of the result,
// eight pixels wide. A kernel copies it once for each column of the filter,
// with the rows above and below. The taps down that column then start whole
// groups apart. For a 3x3 filter and a patch of two rows:
//
//     buffer rows    0 to  7     t0
//                    8 to 15     t0  t1
//                   16 to 23         t1  t2
//                   24 to 31             t2
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_PATCHES_H
#define TC_DIALECT_TC_UTILS_PATCHES_H

#include "tc/Dialect/Tile/Utils/PatchViews.h"

namespace mlir::tc {

struct Patches {
  /// For images with the spatial sizes `sizes`. Empty unless those are two and
  /// static, and the strides are 1.
  static std::optional<Patches> get(tile::WindowAttr window,
                                    ArrayRef<int64_t> sizes);

  /// The patches of so many `positions` down and across one image's result.
  tile::Coord countInImage(int64_t positions) const;
  /// Those in the images that have `all` positions.
  int64_t count(int64_t positions, int64_t all) const;
  /// The rows of the buffer for one column of the filter.
  int64_t countRows(int64_t positions) const {
    return positions + down.getReach() * tile::kPatchWidth;
  }

  tile::WindowDim down, across;
  /// The sizes of the result.
  int64_t height, width;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_PATCHES_H
