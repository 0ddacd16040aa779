//===- Buffers.h - Creating and checking buffers ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_BUFFERS_H
#define TC_DIALECT_TILE_UTILS_BUFFERS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The piece of a tile that a staged store sends through one buffer. `bytes` is
/// the size of an element.
Coord chooseChunk(LayoutAttr layout, int64_t bytes, int64_t consumers);

/// Reads all of a buffer, into a register tile that has no layout yet.
Value readWhole(ImplicitLocOpBuilder &b, Value buffer);

/// Changes a buffer's type, and those of its transposes.
void setBufferType(Value buffer, BufferType type);

/// Fails, with an error, if a tile of `kernel` has no layout.
LogicalResult requireLayouts(KernelOp kernel);

/// Fails, with an error, if a buffer or ring of `kernel` has no place yet.
LogicalResult requireOffsets(KernelOp kernel);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_BUFFERS_H
