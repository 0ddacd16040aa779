//===- ExpandRoles.cpp - Warp-specialised producer and consumers ----------===//

#include "Expand.h"

#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/Turns.h"

using namespace mlir;
using namespace mlir::tile;

static bool isTmaRing(Operation &op) {
  auto ring = dyn_cast<RingOp>(op);
  return ring && ring.hasMbarriers();
}

/// Whether the producer can have `value`: it is no tile and no part of a ring.
static bool isControl(Value value) {
  return !isa<TensorType, BufferType, RingType>(value.getType());
}

static SmallVector<Value> getControlValues(ValueRange values) {
  return llvm::filter_to_vector(SmallVector<Value>(values), isControl);
}

/// Repeats the control flow and the scalars of `block` at `b`, and moves the
/// ops of `role` there. No scalar depends on a tile, so this always works.
static void extractRole(OpBuilder &b, Block &block, int64_t role,
                        IRMapping &mapping) {
  auto lookUp = [&](ValueRange values) {
    return llvm::map_to_vector(getControlValues(values), [&](Value value) {
      return mapping.lookupOrDefault(value);
    });
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<ProduceOp>(op) && getRoleNumber(&op) == role) {
      b.clone(op, mapping)->removeAttr(kRoleAttrName);
      op.erase();
    } else if (isa<scf::ForOp, scf::IfOp, scf::YieldOp>(op)) {
      SmallVector<Value> results = getControlValues(op.getResults());
      OperationState state(op.getLoc(), op.getName(), lookUp(op.getOperands()),
                           ValueRange(results).getTypes(), op.getAttrs());
      for (Region &region : op.getRegions()) {
        Region *copy = state.addRegion();
        if (region.empty())
          continue;
        OpBuilder nested(b.getContext());
        nested.createBlock(copy);
        for (Value argument : getControlValues(region.getArguments()))
          mapping.map(argument,
                      copy->addArgument(argument.getType(), argument.getLoc()));
        extractRole(nested, region.front(), role, mapping);
      }
      mapping.map(results, b.create(state)->getResults());
    } else if (isMemoryEffectFree(&op) &&
               llvm::all_of(op.getResults(), isControl)) {
      b.clone(op, mapping);
    }
  }
}

/// The last role that any op has, or failure after an error.
static FailureOr<int64_t> findLastRole(KernelOp kernel) {
  int64_t last = 1;
  WalkResult walk = kernel.walk([&](ProduceOp produce) -> WalkResult {
    int64_t role = getRoleNumber(produce);
    last = std::max(last, role);
    if (produce.getRingOp().hasMbarriers() == (role > 0))
      return success();
    return produce.emitOpError(
        "needs a tile.role if, and only if, it uses TMA");
  });
  return walk.wasInterrupted() ? FailureOr<int64_t>() : last;
}

LogicalResult tile::expandRoles(KernelOp kernel) {
  if (!kernel.getOps<RolesOp>().empty())
    return success();
  llvm::Expected<scf::ForOp> work =
      kernel.getPingpong() ? findPingPongLoop(kernel) : scf::ForOp();
  if (!work)
    return kernel.emitOpError("cannot have ping-pong consumers, because ")
           << llvm::toString(work.takeError()) << "; run tile-take-turns first";
  if (llvm::none_of(*kernel.getBody(), isTmaRing))
    return success();
  FailureOr<int64_t> lastRole = findLastRole(kernel);
  if (failed(lastRole))
    return failure();
  RolePlan plan = RolePlan::get(
      tc::getChip(kernel), kernel.getNumConsumers() * kernel.getComputeWarps());
  if (plan.producerWarps == 0 ||
      plan.computeWarps + std::max(plan.producerWarps, *lastRole) >
          tc::kMaxWarpsPerBlock)
    return kernel.emitOpError("has no warp left for a TMA producer on ")
           << tc::getChip(kernel).name;

  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  auto roles = RolesOp::create(b, ArrayRef<int64_t>(), DenseI64ArrayAttr(), 2);
  Block &consumer = roles.getRegion(0).emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(*kernel.getBody()))
    if (&op != roles && !isTmaRing(op))
      op.moveBefore(&consumer, consumer.end());

  Block *producers = b.createBlock(&roles.getRegion(1));
  for (int64_t role : llvm::seq_inclusive<int64_t>(1, *lastRole)) {
    b.setInsertionPointToEnd(producers);
    auto elect = ElectOp::create(b);
    if (role > 1)
      setRoleNumber(elect, role);
    b.createBlock(&elect.getRegion());
    IRMapping mapping;
    extractRole(b, consumer, role, mapping);
  }
  plan.applyTo(roles);
  if (*work)
    alternateWork(*work);
  staggerWarpgroups(consumer);
  return success();
}
