//===- Peeling.h - Vector accesses to misaligned rows -----------*- C++ -*-===//
//
// Rows of an odd length start at every alignment. A kernel that walks one row
// can still move 16 bytes at a time, if its first tile starts at the aligned
// address before the row:
//
//   memory    |. . . a b c d e|f g h i j k l m|n o p . . . . .|
//   tile 0     ^ from [0, -3]
//
// Only the vectors at the two ends are then moved element by element. The view
// makes no promise: each access tests its own address.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_PEELING_H
#define TC_DIALECT_TILE_UTILS_PEELING_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// Whether the tiles of `view` are pieces of one contiguous row, and the kernel
/// chooses where they start.
inline bool isPeeled(ViewOp view) {
  return !view.getOrigin().empty() && view.getType().getRows() == 1 &&
         view.getStrides().back() == 1;
}

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_PEELING_H
