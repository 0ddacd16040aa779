//===- Turns.cpp - Where warpgroups can take turns ------------------------===//

#include "tc/Dialect/Tile/Utils/Turns.h"
#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tile;

bool tile::waitsFor(Operation &op, RingOp ring) {
  return op
      .walk([&](WaitOp wait) -> WalkResult {
        return success(ring && wait.getRingOp() != ring);
      })
      .wasInterrupted();
}

/// Whether `value` is the same for all work tiles, and can be computed before.
static bool isInvariant(Value value, scf::ForOp work) {
  Operation *op = value.getDefiningOp();
  return work.isDefinedOutsideOfLoop(value) ||
         (op && op->getNumRegions() == 0 && isPure(op) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return isInvariant(operand, work);
          }));
}

/// The slots of `ring` that `block` takes: a constant, `kDynamic`, or nothing
/// if work tiles may differ in them.
static std::optional<int64_t> findSlots(Block &block, RingOp ring,
                                        scf::ForOp work) {
  SaturatedInteger total = SaturatedInteger::wrap(0);
  for (Operation &op : block) {
    if (!waitsFor(op, ring))
      continue;
    std::optional<int64_t> each;
    int64_t trips = 1;
    if (isa<WaitOp>(op)) {
      each = 1;
    } else if (auto branch = dyn_cast<scf::IfOp>(op);
               branch && branch.elseBlock()) {
      each = findSlots(*branch.thenBlock(), ring, work);
      if (each == ShapedType::kDynamic ||
          each != findSlots(*branch.elseBlock(), ring, work))
        return std::nullopt;
    } else if (auto loop = dyn_cast<scf::ForOp>(op);
               loop && isOneInteger(loop.getStep()) && !loop.getUnsignedCmp() &&
               isInvariant(loop.getLowerBound(), work) &&
               isInvariant(loop.getUpperBound(), work)) {
      each = findSlots(*loop.getBody(), ring, work);
      std::optional<APInt> count = loop.getStaticTripCount();
      trips = count && count->ule(INT32_MAX)
                  ? static_cast<int64_t>(count->getZExtValue())
                  : ShapedType::kDynamic;
    }
    if (!each)
      return std::nullopt;
    total =
        total + SaturatedInteger::wrap(*each) * SaturatedInteger::wrap(trips);
    // The expander counts in 32 bits.
    if (total.asInteger() > INT32_MAX)
      return std::nullopt;
  }
  return total.asInteger();
}

/// Whether `op` uses a ring that is filled just once, outside all loops. Both
/// consumers can read its slot.
static bool usesResidentRing(Operation &op) {
  if (!isa<ProduceOp, WaitOp, ReleaseOp>(op))
    return false;
  auto ring = op.getOperand(0).getDefiningOp<RingOp>();
  return !ring.getMulticast() &&
         llvm::count_if(ring->getUsers(), llvm::IsaPred<ProduceOp>) == 1 &&
         llvm::all_of(ring->getUsers(), [&](Operation *user) {
           return user->getBlock() == op.getBlock();
         });
}

/// The loop over the work tiles, if the computing warps do nothing else but
/// take resident tiles, and share only TMA rings with other warps or blocks.
static scf::ForOp getWorkLoop(KernelOp kernel) {
  auto isShared = [](RingOp ring) -> WalkResult {
    return success(ring.hasMbarriers());
  };
  if (!kernel.getPersistent() || kernel.walk(isShared).wasInterrupted())
    return {};
  auto effects = llvm::make_filter_range(*kernel.getBody(), [](Operation &op) {
    return !isa<AllocOp, RingOp, LoadOp>(op) && !usesResidentRing(op) &&
           !isMemoryEffectFree(&op);
  });
  auto loop = llvm::hasSingleElement(effects)
                  ? dyn_cast<scf::ForOp>(*effects.begin())
                  : nullptr;
  return loop && loop.getNumResults() == 0 && waitsFor(*loop) &&
                 loop.getStep().getType().isInteger(32)
             ? loop
             : nullptr;
}

llvm::Expected<scf::ForOp> tile::findPingPongLoop(KernelOp kernel) {
  scf::ForOp work = getWorkLoop(kernel);
  if (!work)
    return tc::makeError(
        "TMA does not fetch all operands, in one persistent loop");
  for (RingOp ring : kernel.getOps<RingOp>())
    if (!findSlots(*work.getBody(), ring, work))
      return tc::makeError("the work tiles may differ in length");
  return work;
}

bool tile::canStagger(scf::ForOp loop) {
  auto kernel = loop->getParentOfType<KernelOp>();
  // A barrier between taking a turn and passing it would never complete. Only
  // buffers that TMA fills need none.
  auto needsNoBarrier = [](Value operand) {
    if (!isa<BufferType>(operand.getType()))
      return true;
    auto ring = dyn_cast<RingOp>(getAllocation(operand));
    return ring && ring.hasMbarriers();
  };
  auto mmas = loop.getOps<MmaOp>();
  return kernel.getNumConsumers() == 1 && kernel.getNumTeams() > 1 &&
         !loop.getOps<MmaWaitOp>().empty() &&
         llvm::any_of(mmas, [](MmaOp mma) { return getStage(mma) > 0; }) &&
         llvm::all_of(mmas, [&](MmaOp mma) {
           return llvm::all_of(mma->getOperands(), needsNoBarrier);
         });
}
