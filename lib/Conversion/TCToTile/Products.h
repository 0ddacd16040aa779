//===- Products.h - The K loop of a matrix product --------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_PRODUCTS_H
#define TC_LIB_CONVERSION_TCTOTILE_PRODUCTS_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

/// A or B.
struct ProductOperand {
  /// An argument of the kernel, as it is stored: batches, rows and columns.
  Value memref;
  /// Whether A is stored K x M, or B is stored N x K.
  bool transposed;
  /// What `tile.view` may assume, in bytes.
  int64_t alignment;
  /// Null unless it is an image, whose rows are the window's positions.
  tile::WindowAttr window = {};

  ArrayRef<int64_t> getShape() const {
    return cast<MemRefType>(memref.getType()).getShape();
  }
  Type getElementType() const {
    return tile::getTileElementType(memref.getType());
  }

  /// A view whose tiles have `shape` in the product, and the other if it is
  /// stored transposed.
  tile::ViewOp view(ImplicitLocOpBuilder &b, tile::Coord shape) const;
  /// Copies such a tile to a buffer, and returns that. `indices` end with the
  /// product's row and column.
  Value fetch(ImplicitLocOpBuilder &b, tile::Coord shape,
              SmallVector<Value> indices, bool tf32) const;
};

/// Copies a tile of `view` to a new buffer, and returns that.
Value copyToBuffer(ImplicitLocOpBuilder &b, tile::ViewOp view,
                   ValueRange indices, bool tf32);

/// An accumulator for products of `operand`.
Value getZeroSum(ImplicitLocOpBuilder &b, tile::Coord shape, Type operand);

/// Emits `sums = step(index, sums)` for `count` indices from 0.
using SumStep = function_ref<SmallVector<Value>(Value index, ValueRange sums)>;
SmallVector<Value> accumulate(ImplicitLocOpBuilder &b, Value count,
                              ValueRange sums, SumStep step);

/// How one block sums over K.
struct Summation {
  ScheduleAttr schedule;
  /// Whether f32 operands keep their precision, or are rounded to tf32.
  bool splitF32;
  /// Which of the schedule's parts of K the block has. Null if it has all.
  Value part = {};

  bool roundsToTf32(Type operand) const { return operand.isF32() && !splitF32; }

  /// The sums of the block's share of `steps`, for so many `products`. The last
  /// part may go beyond those, where views give zeros.
  SmallVector<Value> emitLoop(ImplicitLocOpBuilder &b, Value steps,
                              Type operand, size_t products,
                              SumStep step) const;

  /// One such step: adds `lhs` times each of `rhs` to `totals`. Each is a
  /// buffer, but without a swap `lhs` may be in registers.
  SmallVector<Value> emitStep(ImplicitLocOpBuilder &b, Value lhs,
                              ValueRange rhs, ValueRange totals) const;
};

/// Emits the loop along K for one tile of `lhs` times each of `rhs`, and
/// returns their accumulators. `work` is the indices of the batches, the tile's
/// row and its column. Batches broadcast as in NumPy.
SmallVector<Value> emitProducts(ImplicitLocOpBuilder &b,
                                const Summation &summation, ProductOperand lhs,
                                ArrayRef<ProductOperand> rhs, ValueRange work);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_PRODUCTS_H
