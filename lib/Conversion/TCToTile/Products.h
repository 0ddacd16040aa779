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
};

/// Emits the loop along K for one tile of `lhs` times each of `rhs`, and
/// returns their accumulators. `work` is the indices of the batches, the tile's
/// row and its column. Batches broadcast as in NumPy. With `splitF32`, f32
/// operands keep their precision; without it they are rounded to tf32.
SmallVector<Value> emitProducts(ImplicitLocOpBuilder &b, ScheduleAttr schedule,
                                bool splitF32, ProductOperand lhs,
                                ArrayRef<ProductOperand> rhs, ValueRange work);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_PRODUCTS_H
