//===- BufferUses.cpp - Aliases and users of buffers ----------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

Operation *tile::getAllocation(Value value) {
  // A loop only ever carries slots of one ring, so its first value tells.
  Operation *owner = value.getDefiningOp();
  if (auto loop = dyn_cast_if_present<scf::ForOp>(owner))
    return getAllocation(loop.getTiedLoopInit(cast<OpResult>(value))->get());
  if (isa_and_present<TransposeOp, JoinOp, WaitOp>(owner))
    return getAllocation(owner->getOperand(0));
  if (owner)
    return owner;
  Operation *parent = value.getParentBlock()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return getAllocation(
        loop.getTiedLoopInit(cast<BlockArgument>(value))->get());
  return cast<ProduceOp>(parent).getRingOp();
}

SmallVector<Operation *> tile::getAccesses(Value buffer) {
  SmallVector<Operation *> accesses;
  for (OpOperand &use : buffer.getUses()) {
    Operation *user = use.getOwner();
    if (isa<TransposeOp, JoinOp>(user))
      accesses.append(getAccesses(user->getResult(0)));
    else if (auto loop = dyn_cast<scf::ForOp>(user))
      accesses.append(getAccesses(loop.getTiedLoopRegionIterArg(&use)));
    else if (!isa<scf::YieldOp>(user))
      accesses.push_back(user);
  }
  return accesses;
}

Region *tile::getRole(Operation *op) {
  Region *region = op->getParentRegion();
  while (region && !isa_and_present<RolesOp>(region->getParentOp()))
    region = region->getParentRegion();
  return region;
}

Operation *tile::getOutermost(Operation *op) {
  while (!isa<KernelOp, RolesOp, ForWorkOp>(op->getParentOp()))
    op = op->getParentOp();
  return op;
}

bool tile::keepsBuffers(Operation *from, Operation *to) {
  return from->getBlock() == to->getBlock() && from->isBeforeInBlock(to) &&
         std::all_of(std::next(from->getIterator()), to->getIterator(),
                     [](Operation &op) {
                       return isa<ReadOp, GatherOp, LoadOp, MmaOp>(op) ||
                              isMemoryEffectFree(&op);
                     });
}
