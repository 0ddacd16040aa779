//===- PatchViews.h - Tiles whose rows are a patch of an image --*- C++ -*-===//
//
// A view with `tile.patches` cuts its last three dimensions. The rows of a tile
// run over two of them, eight at a time along the inner one:
//
//     pixel      0 ...  7     8 ... 15
//     row 0      0 ...  7     0 ...  7     the rows of two tiles,
//     row 1      8 ... 15     8 ... 15     which have 16 each
//
// So a row of the image is one period of a buffer's swizzle, and a `wgmma` can
// start at any of them.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_PATCHVIEWS_H
#define TC_DIALECT_TILE_UTILS_PATCHVIEWS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

inline constexpr int64_t kPatchWidth = kSwizzleRows;

/// On a `tile.view`, and on the `tile.tensor_map` of one.
inline constexpr llvm::StringLiteral kPatchesAttrName = "tile.patches";
/// On a `tile.mma`, whose B is then a buffer that may be wider than the
/// accumulator. The MMA takes its columns from that one on.
inline constexpr llvm::StringLiteral kFirstColumnAttrName = "tile.first_column";

inline bool hasPatches(Operation *op) { return op->hasAttr(kPatchesAttrName); }
inline void setPatches(Operation *op) {
  op->setAttr(kPatchesAttrName, UnitAttr::get(op->getContext()));
}

inline std::optional<int64_t> getFirstColumn(MmaOp mma) {
  auto first = mma->getAttrOfType<IntegerAttr>(kFirstColumnAttrName);
  return first ? first.getValue().trySExtValue() : std::nullopt;
}

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_PATCHVIEWS_H
