//===- Roles.cpp - Warp-specialised partitions ----------------------------===//

#include "tc/Dialect/Tile/Utils/Roles.h"

using namespace mlir;
using namespace mlir::tile;

int64_t tile::getRoleNumber(Operation *op, int64_t usual) {
  auto role = op->getAttrOfType<IntegerAttr>(kRoleAttrName);
  return role ? role.getValue().getSExtValue() : usual;
}

void tile::setRoleNumber(Operation *op, int64_t role) {
  op->setAttr(kRoleAttrName, Builder(op).getI64IntegerAttr(role));
}

RolePlan RolePlan::get(const tc::Chip &chip, int64_t computeWarps) {
  constexpr int64_t group = tc::kWarpsPerWarpgroup;
  // A lone warpgroup has all the registers that it can address.
  if (!chip.hasTma || computeWarps == group || computeWarps % group != 0) {
    int64_t producerWarps = chip.hasTma ? 1 : 0;
    return {computeWarps, producerWarps,
            tc::getLaunchRegisters(computeWarps + producerWarps), 0};
  }
  // One thread produces, but `setmaxnreg` works on whole warpgroups.
  constexpr int64_t kept = 40;
  int64_t groups = computeWarps / group;
  int64_t pool = (groups + 1) * tc::getLaunchRegisters(computeWarps + group);
  return {computeWarps, group, (pool - kept) / groups / 8 * 8, kept};
}

void RolePlan::applyTo(RolesOp roles) const {
  int64_t warps = producerWarps;
  for (ElectOp producer : roles.getRegion(1).getOps<ElectOp>())
    warps = std::max(warps, getRoleNumber(producer));
  roles.setWarps({computeWarps, warps});
  if (producerRegisters)
    roles.setRegisters(ArrayRef{computeRegisters, producerRegisters});
  else
    roles.removeRegistersAttr();
}
