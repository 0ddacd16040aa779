//===- Resident.h - Tiles that a block keeps for all its work ---*- C++ -*-===//
//
// A copy or a load that is the same for all rows of the work need not be
// repeated, if each block stays in one column. With 4 blocks and 2 columns:
//
//     column     0   1
//     row 0      0   1     the block that takes the tile
//     row 1      2   3
//     row 2      0   1     `tile-distribute` moves the access before the
//     row 3      2   3     loop over the rows
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_RESIDENT_H
#define TC_DIALECT_TILE_UTILS_RESIDENT_H

#include "llvm/ADT/StringRef.h"

namespace mlir::tile {

/// On a `tile.copy_in` or a `tile.load` directly in a `tile.for_work`, of whose
/// indices it needs only the last.
inline constexpr llvm::StringLiteral kResidentAttrName = "tile.resident";
/// On a persistent kernel: its clusters must number a multiple of this.
inline constexpr llvm::StringLiteral kGridMultipleAttrName =
    "tile.grid_multiple";

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_RESIDENT_H
