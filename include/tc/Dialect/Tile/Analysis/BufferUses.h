//===- BufferUses.h - Aliases and users of buffers --------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_ANALYSIS_BUFFERUSES_H
#define TC_DIALECT_TILE_ANALYSIS_BUFFERUSES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The `tile.alloc` or `tile.ring` that owns the bytes of a buffer or ring.
Operation *getAllocation(Value value);

/// The ops that use a buffer, directly or through transposes and loops.
SmallVector<Operation *> getAccesses(Value buffer);

/// The region of `tile.roles` that holds `op`, or null.
Region *getRole(Operation *op);

/// The outermost op that holds `op` inside its role, its `tile.for_work` or its
/// kernel. That may be `op` itself.
Operation *getOutermost(Operation *op);

/// Whether `to` follows `from` in its block, and no op between them can change
/// or give up a buffer.
bool keepsBuffers(Operation *from, Operation *to);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_ANALYSIS_BUFFERUSES_H
