//===- TakeTurns.cpp - Ping-pong consumer warpgroups ----------------------===//
//
// The producer fills the rings for one work tile after another. Two groups of
// consumer warps, which the IR calls `tile.team` 0 and 1, take alternate tiles:
//
//   consumer 0   main loop 0 | epilogue 0  | main loop 2 | epilogue 2
//   consumer 1               | main loop 1 | epilogue 1  | main loop 3
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILETAKETURNS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static constexpr int64_t kPingPongConsumers = 2;

/// Whether `op` holds a wait for `ring`, or for any ring if that is null.
static bool waitsFor(Operation &op, RingOp ring = {}) {
  return op
      .walk([&](WaitOp wait) -> WalkResult {
        return success(ring && wait.getRingOp() != ring);
      })
      .wasInterrupted();
}

/// Moves what computes `value` before `work`, unless it differs between pieces.
static LogicalResult hoist(Value value, scf::ForOp work) {
  if (work.isDefinedOutsideOfLoop(value))
    return success();
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !isPure(op) ||
      llvm::any_of(op->getOperands(),
                   [&](Value operand) { return failed(hoist(operand, work)); }))
    return failure();
  op->moveBefore(work);
  return success();
}

/// The slots of `ring` that `block` takes, computed before `work`.
static std::optional<Int> countSlots(ImplicitLocOpBuilder &b, Block &block,
                                     RingOp ring, scf::ForOp work) {
  Int total = Int::i32(b, 0);
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!waitsFor(op, ring))
      continue;
    if (isa<WaitOp>(op)) {
      total = total + 1;
      continue;
    }
    if (auto branch = dyn_cast<scf::IfOp>(op); branch && branch.elseBlock()) {
      std::optional<Int> one = countSlots(b, *branch.thenBlock(), ring, work),
                         other = countSlots(b, *branch.elseBlock(), ring, work);
      if (!one || !other ||
          !isEqualConstantIntOrValue(Value(*one), Value(*other)))
        return std::nullopt;
      total = total + *one;
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || !isOneInteger(loop.getStep()) || loop.getUnsignedCmp() ||
        failed(hoist(loop.getLowerBound(), work)) ||
        failed(hoist(loop.getUpperBound(), work)))
      return std::nullopt;
    std::optional<Int> each = countSlots(b, *loop.getBody(), ring, work);
    if (!each)
      return std::nullopt;
    Int length = Int(b, loop.getUpperBound()) - loop.getLowerBound();
    total = total + *each * length.maxSigned(0).toI32();
  }
  return total;
}

/// The loop over the work tiles, if the computing warps do nothing else and
/// share only TMA rings with other warps or blocks.
static scf::ForOp getWorkLoop(KernelOp kernel) {
  auto roles = kernel.getOps<RolesOp>();
  auto isPrivate = [](Operation *op) -> WalkResult {
    auto ring = dyn_cast<RingOp>(op);
    return success(!ring || ring.hasMbarriers());
  };
  if (!kernel.getPersistent() || roles.empty() ||
      kernel.walk(isPrivate).wasInterrupted())
    return {};
  auto effects = llvm::make_filter_range(
      (*roles.begin()).getRegion(0).front(), [](Operation &op) {
        return !isa<AllocOp>(op) && !isMemoryEffectFree(&op);
      });
  auto loop = llvm::hasSingleElement(effects)
                  ? dyn_cast<scf::ForOp>(*effects.begin())
                  : nullptr;
  return loop && loop.getNumResults() == 0 && waitsFor(*loop) &&
                 loop.getStep().getType().isInteger(32)
             ? loop
             : nullptr;
}

using SlotCounts = SmallVector<std::pair<RingOp, Int>>;

static SmallVector<Operation *> getReaders(Block &block) {
  return llvm::filter_to_vector(llvm::make_pointer_range(block),
                                [](Operation *op) { return waitsFor(*op); });
}

/// Passes the turn right after the last wait on each path through `block`.
static void passTurn(ImplicitLocOpBuilder &b, Block &block, Value hasNext) {
  SmallVector<Operation *> readers = getReaders(block);
  if (readers.empty()) {
    b.setInsertionPointToStart(&block);
  } else if (auto branch = dyn_cast<scf::IfOp>(readers.back())) {
    passTurn(b, *branch.thenBlock(), hasNext);
    return passTurn(b, *branch.elseBlock(), hasNext);
  } else {
    b.setInsertionPointAfter(readers.back());
  }
  PassTurnOp::create(b, hasNext);
}

static void alternateWork(ImplicitLocOpBuilder &b, scf::ForOp work,
                          const SlotCounts &counts) {
  Int first(b, work.getLowerBound()), step(b, work.getStep());
  Int consumer(b, TeamOp::create(b));
  work.setLowerBound(first + consumer * step);
  work.setStep(step * kPingPongConsumers);
  for (auto [ring, slots] : counts)
    SkipOp::create(b, ring, consumer * slots);

  Int piece(b, work.getInductionVar());
  b.setInsertionPoint(getReaders(*work.getBody()).front());
  TakeTurnOp::create(b, first < piece);
  passTurn(b, *work.getBody(), piece + step < work.getUpperBound());

  b.setInsertionPoint(work.getBody()->getTerminator());
  for (auto [ring, slots] : counts)
    SkipOp::create(b, ring, slots);
}

/// Fails, with an error, if two consumers would be short of warps or registers.
static LogicalResult checkWarpsAndRegisters(KernelOp kernel,
                                            const RolePlan &plan) {
  if (plan.getBlockWarps() > tc::kMaxWarpsPerBlock)
    return kernel.emitOpError(
        "has no warps left for a second ping-pong consumer");
  return failure(
      kernel
          .walk([](MmaOp mma) -> WalkResult {
            if (llvm::Error error = WarpTiling(mma).check(
                    getTileShape(mma.getType()), 1, 0, kPingPongConsumers))
              return emitError(mma.getLoc(), llvm::toString(std::move(error)));
            return success();
          })
          .wasInterrupted());
}

static LogicalResult applyPingPong(KernelOp kernel) {
  auto keepOneConsumer = [&](StringRef reason) {
    emitRemark(
        kernel.getLoc(),
        "the kernel has one consumer instead of a ping-pong pair, because ")
        << reason;
    return success();
  };
  scf::ForOp work = getWorkLoop(kernel);
  if (!work)
    return keepOneConsumer(
        "TMA does not fetch all operands, in one persistent loop");

  ImplicitLocOpBuilder b(work.getLoc(), work);
  SlotCounts counts;
  for (RingOp ring : kernel.getOps<RingOp>()) {
    std::optional<Int> slots = countSlots(b, *work.getBody(), ring, work);
    if (!slots)
      return keepOneConsumer("the work tiles may differ in length");
    counts.emplace_back(ring, *slots);
  }

  RolePlan plan = RolePlan::get(tc::getChip(kernel),
                                kPingPongConsumers * kernel.getComputeWarps());
  if (failed(checkWarpsAndRegisters(kernel, plan)))
    return failure();
  plan.applyTo(work->getParentOfType<RolesOp>());
  alternateWork(b, work, counts);
  return success();
}

namespace {
struct TakeTurns : tile::impl::TileTakeTurnsBase<TakeTurns> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (kernel.getPingpong() && kernel.getNumConsumers() == 1 &&
        failed(applyPingPong(kernel)))
      signalPassFailure();
  }
};
} // namespace
