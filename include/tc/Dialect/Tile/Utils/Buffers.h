//===- Buffers.h - Who uses shared memory, and when -------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_BUFFERS_H
#define TC_DIALECT_TILE_UTILS_BUFFERS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The piece of a tile that a staged store sends through one buffer. `bytes` is
/// the size of an element.
Coord chooseChunk(LayoutAttr layout, int64_t bytes, int64_t teams);

/// The `tile.alloc` or `tile.ring` that owns the bytes of a buffer or ring.
Operation *getAllocation(Value value);

/// The ops that use a buffer, directly or through transposes and loops.
SmallVector<Operation *> getAccesses(Value buffer);

/// The outermost op that holds `op` inside its role, its `tile.for_work` or its
/// kernel. That may be `op` itself.
Operation *getOutermost(Operation *op);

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

/// A buffer or a ring, with the span of ops in which it is live.
struct Allocation {
  int64_t bytes;
  int64_t first, last;
  /// The last of those bytes, in a TMA ring. They are never given up.
  int64_t mbarrierBytes = 0;
  /// The `tile.alloc` or `tile.ring`, if there is one yet.
  Operation *op = nullptr;

  int64_t offset = 0;
  /// How much further on the second team's buffer lies, or 0.
  int64_t teamStride = 0;

  static Allocation ofRing(int64_t depth, int64_t slotBytes, bool hasMbarriers,
                           int64_t first, int64_t last);
};

/// Places allocations so that those which are live together do not overlap.
/// This is the one definition of a footprint, for the cost model too.
void placeAllocations(MutableArrayRef<Allocation> plan, int64_t teams);

/// The allocations of `kernel`, placed.
SmallVector<Allocation> planSharedMemory(KernelOp kernel);

/// The end of the highest allocation.
int64_t getFootprint(ArrayRef<Allocation> plan);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_BUFFERS_H
