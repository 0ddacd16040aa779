//===- SharedAccesses.h - The bytes that ops touch --------------*- C++ -*-===//
//
// Joins the accesses that ops declare with the places that their buffers have
// in shared memory. Every allocation must have its offset.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_ANALYSIS_SHAREDACCESSES_H
#define TC_DIALECT_TILE_ANALYSIS_SHAREDACCESSES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The bytes of one allocation. A slot stands for its whole ring.
struct ByteRange {
  int64_t begin, end;
  Operation *allocation;

  /// Those of the allocation behind a buffer or a ring.
  static ByteRange of(Value memory);

  bool overlaps(const ByteRange &other) const {
    return begin < other.end && other.begin < end;
  }
  bool isRing() const { return isa<RingOp>(allocation); }
  bool isTmaRing() const {
    return isRing() && cast<RingOp>(allocation).hasMbarriers();
  }
  auto operator<=>(const ByteRange &) const = default;
};

/// An access to shared memory, with its op and its bytes.
struct PlacedAccess : MemoryAccess {
  Operation *op;
  ByteRange range;
};

/// The accesses of `op` itself to shared memory.
SmallVector<PlacedAccess> getSharedAccesses(Operation *op);

/// Those of all ops in `region`, in order. An op that declares any speaks for
/// its own regions too, as `tile.produce` does for its copies.
SmallVector<PlacedAccess> getSharedAccesses(Region &region);

/// Fails, with an error, unless the declarations tell all that `kernel` does to
/// memory, and barriers within each warp-specialised partition can order it.
LogicalResult checkOrderable(KernelOp kernel);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_ANALYSIS_SHAREDACCESSES_H
