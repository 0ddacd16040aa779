//===- Turns.h - Where warpgroups can take turns ----------------*- C++ -*-===//
//
// A kernel asks for turns with `pingpong` or `staggered`. The deciding passes
// drop such an attribute where it cannot be met, and `tile-expand-stages`
// writes the turns for one that is left.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_TURNS_H
#define TC_DIALECT_TILE_UTILS_TURNS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/Error.h"

namespace mlir::tile {

inline constexpr int64_t kPingPongConsumers = 2;

/// Whether `op` holds a wait for `ring`, or for any ring if that is null.
bool waitsFor(Operation &op, RingOp ring = {});

/// The loop whose iterations two consumers can take in turn, or why a kernel
/// that has no `tile.roles` yet has none. Each iteration takes equally many
/// slots of a ring, in loops whose bounds can be computed before it.
llvm::Expected<scf::ForOp> findPingPongLoop(KernelOp kernel);

/// Whether `loop` has late MMAs, which the warpgroups of a `staggered` kernel
/// can take turns to start.
bool canStagger(scf::ForOp loop);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_TURNS_H
