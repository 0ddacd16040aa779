//===- Window.h - A filter that slides over an image ------------*- C++ -*-===//
//
// Along each spatial dimension, position p of the window reads, at tap t, the
// pixel `p * stride + t * dilation - before`. This is a filter of 3 with stride
// 2, over 5 pixels with one zero before and one after:
//
//     padded image    0  a  b  c  d  e  0
//     position 0      t0 t1 t2
//     position 1            t0 t1 t2
//     position 2                  t0 t1 t2
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_IR_WINDOW_H
#define TC_DIALECT_TILE_IR_WINDOW_H

#include "llvm/ADT/Hashing.h"

#include <cstdint>

namespace mlir::tile {

/// The limit on a window's strides, padding, reach and taps. It keeps every
/// coordinate within 32 bits.
inline constexpr int64_t kMaxWindowExtent = int64_t{1} << 28;
inline constexpr int64_t kMaxSpatialRank = 3;
/// The most pixels that one TMA instruction gathers.
inline constexpr int64_t kMaxIm2colPixels = 1024;

/// One spatial dimension of a window.
struct WindowDim {
  int64_t filter = 1, stride = 1, dilation = 1, before = 0, after = 0;

  /// How far the last tap lies from the first.
  int64_t getReach() const { return (filter - 1) * dilation; }
  /// How much further than the image's last pixel the window may start.
  int64_t getOverhang() const { return after - getReach(); }
  /// The window's positions over `size` pixels, a number or an `Int`. The
  /// padded image must be longer than the reach.
  template <typename Size>
  Size countPositions(Size size) const {
    return (size + (before + getOverhang() + stride - 1)) / stride;
  }

  bool operator==(const WindowDim &) const = default;
};

inline llvm::hash_code hash_value(const WindowDim &dim) {
  return llvm::hash_combine(dim.filter, dim.stride, dim.dilation, dim.before,
                            dim.after);
}

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_IR_WINDOW_H
