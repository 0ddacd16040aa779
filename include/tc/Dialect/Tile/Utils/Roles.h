//===- Roles.h - Warp-specialised partitions --------------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_ROLES_H
#define TC_DIALECT_TILE_UTILS_ROLES_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {

/// The `tile.role` of `op`.
int64_t getRoleNumber(Operation *op, int64_t usual = 0);
void setRoleNumber(Operation *op, int64_t role);

/// How a block is divided between its warp-specialised partitions, the roles:
/// the computing warps and the TMA producer.
struct RolePlan {
  int64_t computeWarps;
  /// 0 on a chip without TMA.
  int64_t producerWarps;
  /// The most registers that a computing thread can have.
  int64_t computeRegisters;
  /// What the producer keeps, or 0 if registers are not redistributed.
  int64_t producerRegisters;

  static RolePlan get(const tc::Chip &chip, int64_t computeWarps);

  /// Gives `roles`, the computing one and the producer, their warps and
  /// registers.
  void applyTo(RolesOp roles) const;

  int64_t getBlockWarps() const { return computeWarps + producerWarps; }
};

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_ROLES_H
