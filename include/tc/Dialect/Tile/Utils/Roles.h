//===- Roles.h - Warp-specialised partitions --------------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_ROLES_H
#define TC_DIALECT_TILE_UTILS_ROLES_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {

/// The warp that runs an op. Role 0, the default, is the computing warps, and
/// each further one is a warp that produces. `tile-pipeline` gives a
/// `tile.produce` the role of its TMA copies, or role 1.
/// `tile-specialize-warps` then gives each role a `tile.elect` with this
/// attribute.
inline constexpr llvm::StringLiteral kRoleAttrName = "tile.role";
inline constexpr int64_t kLastRole = tc::kWarpsPerWarpgroup;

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
