//===- SpecializeWarps.cpp - Warp-specialised producer and consumers ------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Roles.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESPECIALIZEWARPS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool isTmaRing(Operation &op) {
  auto ring = dyn_cast<RingOp>(op);
  return ring && ring.hasMbarriers();
}

static bool isTmaProduce(Operation &op) {
  auto produce = dyn_cast<ProduceOp>(op);
  return produce && produce.getRingOp().hasMbarriers();
}

/// Whether the producer can have `value`: it is no tile and no part of a ring.
static bool isControl(Value value) {
  return !isa<TensorType, BufferType, RingType>(value.getType());
}

static SmallVector<Value> getControlValues(ValueRange values) {
  return llvm::filter_to_vector(SmallVector<Value>(values), isControl);
}

/// Repeats the control flow and the scalars of `block` at `b`, and moves its
/// TMA producers there. No scalar depends on a tile, so this always works.
static void extractProducers(OpBuilder &b, Block &block, IRMapping &mapping) {
  auto lookUp = [&](ValueRange values) {
    return llvm::map_to_vector(getControlValues(values), [&](Value value) {
      return mapping.lookupOrDefault(value);
    });
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isTmaProduce(op)) {
      b.clone(op, mapping);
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
        extractProducers(nested, region.front(), mapping);
      }
      mapping.map(results, b.create(state)->getResults());
    } else if (isMemoryEffectFree(&op) &&
               llvm::all_of(op.getResults(), isControl)) {
      b.clone(op, mapping);
    }
  }
}

static LogicalResult specializeWarps(KernelOp kernel) {
  if (llvm::none_of(*kernel.getBody(), isTmaRing) ||
      !kernel.getOps<RolesOp>().empty())
    return success();
  RolePlan plan = RolePlan::get(tc::getChip(kernel), kernel.getComputeWarps());
  if (plan.producerWarps == 0 || plan.getBlockWarps() > tc::kMaxWarpsPerBlock)
    return kernel.emitOpError("has no warp left for a TMA producer on ")
           << tc::getChip(kernel).name;

  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  auto roles = RolesOp::create(b, ArrayRef<int64_t>(), DenseI64ArrayAttr(), 2);
  plan.applyTo(roles);

  Block &consumer = roles.getRegion(0).emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(*kernel.getBody()))
    if (&op != roles && !isTmaRing(op))
      op.moveBefore(&consumer, consumer.end());

  b.createBlock(&roles.getRegion(1));
  b.createBlock(&ElectOp::create(b).getRegion());
  IRMapping mapping;
  extractProducers(b, consumer, mapping);
  return success();
}

namespace {
struct SpecializeWarps : tile::impl::TileSpecializeWarpsBase<SpecializeWarps> {
  void runOnOperation() override {
    if (failed(specializeWarps(getOperation())))
      signalPassFailure();
  }
};
} // namespace
