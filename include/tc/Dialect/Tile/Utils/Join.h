//===- Join.h - Independent kernels in one launch ---------------*- C++ -*-===//
//
// This is horizontal fusion. The work of the joined kernel runs over that of
// all its parts, and each block branches to the part that has its number:
//
//   tile.for_work (%n) in (%first + %second) {
//     scf.if %n < %first { ... }
//     scf.if %n - %first < %second { ... }
//   }
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_JOIN_H
#define TC_DIALECT_TILE_UTILS_JOIN_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// Replaces `launches` by one in the place of the last. Each must be the only
/// launch of its kernel. The kernels must have the same attributes, a
/// `tile.for_work` and no cluster, and none may write what another accesses.
void joinLaunches(ArrayRef<LaunchOp> launches, SymbolTable &symbols);

/// If `op` is a part of a joined kernel: how much work it has. Otherwise null.
Value getPartSize(Operation *op);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_JOIN_H
