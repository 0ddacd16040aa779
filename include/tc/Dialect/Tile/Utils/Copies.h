//===- Copies.h - What the copy engines can do ------------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_COPIES_H
#define TC_DIALECT_TILE_UTILS_COPIES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The fastest engine that can read `view`.
Engine getFastestReader(ViewOp view);
/// The fastest engine that can write `view` and nothing beside it.
Engine getFastestWriter(ViewOp view);

/// Whether `copy` can fill the slots of a ring: it is the only writer of its
/// buffer, and its readers all come after it in its block.
bool isStreamable(CopyInOp copy);

/// The widest panel, in elements, that TMA can fill in an unswizzled layout.
int64_t getUnswizzledPanelWidth(BufferType buffer);
/// Whether a buffer of this shape can be cut into TMA's boxes.
bool hasTmaShape(BufferType buffer);

/// How a TMA copy is cut into instructions. The blocks that share a multicast
/// fetch one part each, and a part is a grid of boxes.
struct TmaPlan {
  /// How many blocks receive the tile, and the step between their ranks.
  int64_t receivers = 1, rankStride = 1;
  /// The first `parts` receivers each fetch a `part`, side by side along `dim`.
  int64_t parts = 1;
  int dim = 0;
  Coord part, box;

  static TmaPlan get(CopyInOp copy);
  static TmaPlan get(CopyOutOp copy);
};

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_COPIES_H
