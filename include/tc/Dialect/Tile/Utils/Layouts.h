//===- Layouts.h - Layouts that hardware asks for ---------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_LAYOUTS_H
#define TC_DIALECT_TILE_UTILS_LAYOUTS_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {

/// The rows and columns of one warp's smallest MMA, but for quad pairs.
inline constexpr Coord kMmaAtom{16, 8};
/// The most columns of one `wgmma`.
inline constexpr int64_t kMaxWgmmaColumns = 256;

/// How a grid of warps shares out MMAs on one chip.
///
/// Warps are interleaved along the rows, 16 at a time, which is what a
/// warpgroup's `wgmma` needs. With `mma.sync` they are interleaved along the
/// columns too, so any wide enough range of columns involves all warps and can
/// be stored as one chunk. A `wgmma` needs its columns in one run.
class WarpTiling {
public:
  /// For MMAs whose A has elements of type `operand`.
  WarpTiling(const tc::Chip &chip, Coord warps, Type operand);
  explicit WarpTiling(MmaOp mma);

  /// The registers that each thread needs for an accumulator of `shape`.
  int64_t countRegisters(Coord shape) const;
  /// Fails, naming the limit, unless the warps can hold `count` of those, and
  /// `extra` registers more, in a block of so many ping-pong `consumers`.
  llvm::Error check(Coord shape, int64_t count = 1, int64_t extra = 0,
                    int64_t consumers = 1) const;

  LayoutAttr getAccumulatorLayout(MLIRContext *context, Coord shape) const;
  /// The layout in registers of operand 0, A, or operand 1, B.
  /// Only quad pairs care how it lies in its buffer.
  LayoutAttr getOperandLayout(int operand, Type tile,
                              bool isKMajor = true) const;

private:
  const tc::Chip &chip;
  Coord warps;
  Type accumulator;
  bool wgmma, quadPairs;
};

/// A layout in which each thread holds runs of up to `vector` elements of a
/// row, and neighbouring threads hold neighbouring runs.
LayoutAttr getCoalescedLayout(MLIRContext *context, Coord shape, int64_t vector,
                              int64_t warps);

/// The same, with runs along a column.
LayoutAttr getTransposedCoalescedLayout(MLIRContext *context, Coord shape,
                                        int64_t vector, int64_t warps);

/// A `tile.swap_dims` of a tile that has a layout.
Value swapDims(ImplicitLocOpBuilder &b, Value tile);

/// `type` with rows along its last dimension, in the widest panels that divide
/// `columns`. Null, after an error at `op`, if no layout fits its shape.
BufferType getSwizzledType(Operation *op, BufferType type, int64_t columns,
                           int64_t chunk = tc::kVectorBytes);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_LAYOUTS_H
