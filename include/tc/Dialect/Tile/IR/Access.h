//===- Access.h - What an op does to memory ---------------------*- C++ -*-===//
//
// Every op that touches shared or global memory declares how. Barriers, fences
// and waits are derived from the declarations alone.
//
// An op whose threads simply read or write an operand needs only MLIR's
// `MemRead` or `MemWrite` on it. Any other implements `AccessOpInterface`:
//
//   op                     operand  kind     agent    and
//   tile.read              buffer   Read     Threads
//   tile.scatter           buffer   Write    Threads  offsets
//   tile.read_peer         buffer   Read     Threads  isRemote
//   tile.mma async         buffer   Read     Wgmma    isAsync
//   tile.copy_out by tma   buffer   Read     Tma      isAsync
//                          view     Write    Tma      isAsync
//   tile.wait              ring     Take     Threads
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_IR_ACCESS_H
#define TC_DIALECT_TILE_IR_ACCESS_H

#include "mlir/IR/OpDefinition.h"

namespace mlir::tile {

/// One thing that an op does to one of its operands.
struct MemoryAccess {
  enum class Kind {
    Read,
    Write,
    /// Starts the copies into a ring's next slot.
    Fill,
    /// Waits for a ring's oldest filled slot.
    Take,
    /// Gives back a ring's oldest taken slot.
    Release,
    /// Waits for all that is in flight to a ring.
    Drain,
    /// Steps over slots of a ring, and touches none.
    Skip,
  };
  /// Who moves the bytes. `wgmma` and TMA go through the asynchronous proxy.
  enum class Agent { Threads, Wgmma, Tma };

  /// A buffer or a ring in shared memory, or a view or a memref in global.
  Value memory;
  Kind kind;
  Agent agent = Agent::Threads;
  /// The access goes on after the op, until a wait for its agent.
  bool isAsync = false;
  /// The bytes may be those of another block of the cluster.
  bool isRemote = false;
  /// All blocks of the cluster run the op equally often.
  bool isInLockstep = false;
  /// If not null, the tile that names each element which is touched.
  Value offsets = nullptr;

  bool isShared() const;
};

/// The accesses that `op` declares, without those of the ops in its regions.
SmallVector<MemoryAccess> getDeclaredAccesses(Operation *op);

} // namespace mlir::tile

#include "tc/Dialect/Tile/IR/AccessInterface.h.inc"

#endif // TC_DIALECT_TILE_IR_ACCESS_H
