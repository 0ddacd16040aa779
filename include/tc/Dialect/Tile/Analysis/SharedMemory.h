//===- SharedMemory.h - Liveness and placement of buffers -------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_ANALYSIS_SHAREDMEMORY_H
#define TC_DIALECT_TILE_ANALYSIS_SHAREDMEMORY_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// A buffer or a ring, with the span of ops in which it is live.
struct Allocation {
  int64_t bytes;
  int64_t first, last;
  /// The last of those bytes, in a TMA ring. They are never given up.
  int64_t mbarrierBytes = 0;
  /// The `tile.alloc` or `tile.ring`, if there is one yet.
  Operation *op = nullptr;

  int64_t offset = 0;
  /// The distance to the second ping-pong consumer's copy of the buffer, or 0.
  int64_t consumerStride = 0;

  static Allocation ofRing(int64_t depth, int64_t slotBytes, bool hasMbarriers,
                           int64_t first, int64_t last);

  bool isLiveWith(const Allocation &other) const {
    return first <= other.last && other.first <= last;
  }
};

/// Places allocations so that those which are live together do not overlap.
/// This is the one definition of a footprint, for the cost model too.
void placeAllocations(MutableArrayRef<Allocation> plan, int64_t consumers);

/// The allocations of `kernel`, placed.
SmallVector<Allocation> planSharedMemory(KernelOp kernel);

/// The end of the highest allocation.
int64_t getFootprint(ArrayRef<Allocation> plan);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_ANALYSIS_SHAREDMEMORY_H
