//===- Expand.h - The parts of tile-expand-stages ---------------*- C++ -*-===//
//
// The passes before the expander leave one program, whose attributes say who
// runs each op and when. The expander first divides it between the warps, as
// declared here. `ExpandStages.cpp` then pipelines the loops of each part.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TILE_TRANSFORMS_EXPAND_H
#define TC_LIB_DIALECT_TILE_TRANSFORMS_EXPAND_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tile {

/// Moves each op with a `tile.role` to its producer warp, and gives the
/// computing warps their turns. It leaves a kernel that has `tile.roles` alone.
LogicalResult expandRoles(KernelOp kernel);

/// Makes two ping-pong consumers take alternate iterations of `work`.
void alternateWork(scf::ForOp work);
/// Makes the warpgroups of `consumer` take turns to start their MMAs, in each
/// loop where they can.
void staggerWarpgroups(Block &consumer);

} // namespace mlir::tile

#endif // TC_LIB_DIALECT_TILE_TRANSFORMS_EXPAND_H
