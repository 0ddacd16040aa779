//===- Buffers.h - Who uses shared memory, and when -------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_BUFFERS_H
#define TC_DIALECT_TILE_UTILS_BUFFERS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The size that a chunk of a staged store aims at: large enough to repay its
/// barriers, and small enough that two fit beside a ring.
inline constexpr int64_t kChunkBytes = 16384;

/// The `tile.alloc` or `tile.ring` that owns the bytes of a buffer or ring.
Operation *getAllocation(Value value);

/// The ops that use a buffer, directly or through transposes and loops.
SmallVector<Operation *> getAccesses(Value buffer);

/// Whether `to` follows `from` in its block, and no op between them can change
/// or give up a buffer.
bool keepsBuffers(Operation *from, Operation *to);

/// Reads all of a buffer, into a register tile that has no layout yet.
Value readWhole(ImplicitLocOpBuilder &b, Value buffer);

/// Changes a buffer's type, and those of its transposes.
void setBufferType(Value buffer, BufferType type);

/// Fails, with an error, if a tile of `kernel` has no layout.
LogicalResult requireLayouts(KernelOp kernel);

/// Fails, with an error, if a buffer or ring of `kernel` has no place yet.
LogicalResult requireOffsets(KernelOp kernel);

/// A `tile.alloc` or `tile.ring`, with the span of ops in which it is live.
struct Allocation {
  Operation *op;
  int64_t bytes;
  int64_t first, last;
  int64_t offset = 0;
};

/// Places a kernel's allocations so that those which are live together do not
/// overlap. This is the one definition of a kernel's footprint.
SmallVector<Allocation> planSharedMemory(KernelOp kernel);

/// The end of the highest allocation.
int64_t getFootprint(ArrayRef<Allocation> plan);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_BUFFERS_H
