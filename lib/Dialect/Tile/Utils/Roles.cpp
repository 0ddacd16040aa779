//===- Roles.cpp - Warp-specialised partitions ----------------------------===//

#include "tc/Dialect/Tile/Utils/Roles.h"

#include "tc/Dialect/Tile/IR/RegisterHints.h"

using namespace mlir;
using namespace mlir::tile;

int64_t tile::getRoleNumber(Operation *op, int64_t usual) {
  auto role = op->getAttrOfType<IntegerAttr>(kRoleAttrName);
  return role ? role.getValue().getSExtValue() : usual;
}

void tile::setRoleNumber(Operation *op, int64_t role) {
  op->setAttr(kRoleAttrName, Builder(op).getI64IntegerAttr(role));
}

/// One thread produces, but `setmaxnreg` works on whole warpgroups.
static RolePlan shareRegisters(int64_t computeWarps, int64_t kept) {
  constexpr int64_t group = tc::kWarpsPerWarpgroup;
  int64_t groups = computeWarps / group;
  int64_t pool = (groups + 1) * tc::getLaunchRegisters(computeWarps + group);
  return {computeWarps, group, (pool - kept) / groups / 8 * 8, kept / 8 * 8};
}

RolePlan RolePlan::get(const tc::Chip &chip, int64_t computeWarps) {
  constexpr int64_t group = tc::kWarpsPerWarpgroup;
  // A lone warpgroup has all the registers that it can address.
  if (!chip.hasTma || computeWarps == group || computeWarps % group != 0) {
    int64_t producerWarps = chip.hasTma ? 1 : 0;
    return {computeWarps, producerWarps,
            tc::getLaunchRegisters(computeWarps + producerWarps), 0};
  }
  return shareRegisters(computeWarps, kUsualProducerRegisters);
}

void RolePlan::applyTo(RolesOp roles) const {
  int64_t warps = producerWarps;
  for (ElectOp producer : roles.getRegion(1).getOps<ElectOp>())
    warps = std::max(warps, getRoleNumber(producer));
  roles.setWarps({computeWarps, warps});
  if (!producerRegisters) {
    roles.removeRegistersAttr();
    return;
  }
  auto kept = roles->getParentOfType<KernelOp>()->getAttrOfType<IntegerAttr>(
      kProducerRegistersAttrName);
  RolePlan plan =
      kept ? shareRegisters(computeWarps, kept.getValue().getSExtValue())
           : *this;
  roles.setRegisters(ArrayRef{plan.computeRegisters, plan.producerRegisters});
}
