//===- PlanWorkspace.cpp - One block for intermediates --------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/SharedLaunch.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Rehearsal.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCPLANWORKSPACE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static constexpr int64_t kSlotAlignment = 256;

static bool isCheck(Operation *op) {
  return isa<cf::AssertOp, DeclareResultOp>(op);
}

/// Moves checks and arithmetic up, each before the first work that follows the
/// definitions of its operands. Returns the first work of all. What is computed
/// from the arguments alone, and the ops of `rehearsed`, then come before it.
static Operation *hoistSizes(Block &block,
                             const SetVector<Operation *> &rehearsed) {
  SmallVector<Operation *> work;
  // How much of the work comes before each op's results.
  DenseMap<Operation *, size_t> workBefore;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!isCheck(&op) && !rehearsed.contains(&op) &&
        (!isMemoryEffectFree(&op) || &op == block.getTerminator())) {
      work.push_back(&op);
      workBefore[&op] = work.size();
      continue;
    }
    SetVector<Value> operands(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), operands);
    size_t needed = 0;
    for (Value operand : operands)
      needed = std::max(needed, workBefore.lookup(operand.getDefiningOp()));
    // A view of an intermediate stays with the kernel that it is for.
    if (needed > 0 &&
        llvm::any_of(op.getResultTypes(), llvm::IsaPred<MemRefType>))
      needed = work.size();
    workBefore[&op] = needed;
    if (needed < work.size())
      op.moveBefore(work[needed]);
  }
  return work.front();
}

namespace {
/// What the loops and branches of a function tell before they run.
struct Forecast {
  /// The ops that compute it.
  SetVector<Operation *> ops;
  /// The most elements of each allocation in them that has a dynamic size.
  DenseMap<Operation *, Value> peaks;
};
} // namespace

/// Rehearses `flow` right before it. The rehearsal takes over its checks, and
/// gives its scalar results.
static void rehearse(Operation *flow, const DenseSet<Value> &late,
                     Forecast &forecast) {
  ImplicitLocOpBuilder b(flow->getLoc(), flow);
  Operation *previous = flow->getPrevNode();
  Rehearsal rehearsal(b, late);
  rehearsal.copy(flow, /*withChecks=*/true);
  for (Operation *check : rehearsal.checks)
    check->erase();
  for (Value result : flow->getResults())
    if (!late.contains(result))
      result.replaceAllUsesWith(rehearsal.values.lookup(result));
  forecast.peaks.insert_range(rehearsal.peaks);
  for (Operation *op = previous ? previous->getNextNode()
                                : &flow->getBlock()->front();
       op != flow; op = op->getNextNode())
    forecast.ops.insert(op);
}

/// Fails if memory is needed of a size that the host learns too late.
static FailureOr<Forecast> forecastFlow(func::FuncOp function) {
  Forecast forecast;
  DenseSet<Value> late = findLateValues(function);
  for (Operation *op : getHostOps(function))
    if (isa<memref::AllocOp, DeclareResultOp>(op) &&
        llvm::any_of(op->getOperands(),
                     [&](Value size) { return late.contains(size); }))
      return refuseLateSize(op->getLoc());
  for (Operation &op : function.front()) {
    if (!isHostFlow(&op))
      continue;
    auto early = llvm::count_if(
        op.getResults(), [&](Value result) { return !late.contains(result); });
    // Arithmetic alone moves to the front as it is.
    if (isMemoryEffectFree(&op) && early == op.getNumResults())
      continue;
    bool tellsSomething =
        early > 0 || llvm::any_of(getHostOps(&op), [](Operation *nested) {
          return isCheck(nested) ||
                 (isa<memref::AllocOp>(nested) && nested->getNumOperands() > 0);
        });
    if (tellsSomething)
      rehearse(&op, late, forecast);
  }
  return forecast;
}

/// The last op in the block of `alloc` that uses it, or a view of it. Null if a
/// view leaves that block.
static Operation *getLastUse(memref::AllocOp alloc) {
  Operation *last = alloc;
  SetVector<Value> views;
  views.insert(alloc);
  for (size_t next = 0; next < views.size(); ++next) {
    for (Operation *user : views[next].getUsers()) {
      Operation *op = alloc->getBlock()->findAncestorOpInBlock(*user);
      if (!op || op == alloc->getBlock()->getTerminator())
        return isa_and_present<func::ReturnOp>(op) ? op : nullptr;
      last = last->isBeforeInBlock(op) ? op : last;
      for (Value result :
           (isa<scf::YieldOp>(user) ? user->getParentOp() : user)->getResults())
        if (isa<MemRefType>(result.getType()))
          views.insert(result);
    }
  }
  // The groups of one launch run at the same time.
  for (auto next = dyn_cast<GroupOp>(last); next; next = getNextInLaunch(next))
    last = next;
  return last;
}

namespace {
/// Intermediates that take turns in one range of the workspace.
struct Slot {
  SmallVector<memref::AllocOp> members;
  Int bytes;
  /// The place of their last use in a walk of the function.
  size_t end;
};
} // namespace

/// How badly `bytes` fit a slot: by the difference, where both are known.
static int64_t getMisfit(const Slot &slot, Value bytes) {
  std::optional<int64_t> has = getConstantIntValue(Value(slot.bytes)),
                         needs = getConstantIntValue(bytes);
  return has && needs ? std::abs(*has - *needs) : INT64_MAX;
}

static void allocateSlots(ImplicitLocOpBuilder &b, ArrayRef<Slot> slots) {
  SmallVector<Int> offsets{Int(b, arith::ConstantIndexOp::create(b, 0))};
  for (const Slot &slot : slots)
    offsets.push_back(offsets.back() +
                      slot.bytes.ceilDiv(kSlotAlignment) * kSlotAlignment);
  Value workspace = memref::AllocOp::create(
      b, ArrayRef(getAsOpFoldResult(Value(offsets.back()))), b.getI8Type());
  for (auto [slot, offset] : llvm::zip(slots, offsets)) {
    for (memref::AllocOp alloc : slot.members) {
      b.setInsertionPoint(alloc);
      alloc.replaceAllUsesWith(memref::ViewOp::create(b, alloc.getType(),
                                                      workspace, offset,
                                                      alloc.getDynamicSizes())
                                   .getResult());
      alloc.erase();
    }
  }
}

static LogicalResult planWorkspace(func::FuncOp function) {
  FailureOr<Forecast> forecast = forecastFlow(function);
  if (failed(forecast))
    return failure();
  // A check that is not rehearsed still precedes the launches that rely on it.
  SmallVector<Block *> blocks = getHostBlocks(function);
  for (Block *block : llvm::drop_begin(blocks))
    if (!block->getOps<cf::AssertOp>().empty())
      hoistSizes(*block, {});
  ImplicitLocOpBuilder b(function.getLoc(),
                         hoistSizes(function.front(), forecast->ops));

  // An op comes after those that it holds, so whatever a loop uses from outside
  // lives through all of it.
  DenseMap<Operation *, size_t> places;
  function.walk([&](Operation *op) { places.try_emplace(op, places.size()); });
  SmallVector<Slot> slots;
  for (auto alloc : getHostOps<memref::AllocOp>(function)) {
    if (!alloc.getType().getLayout().isIdentity() ||
        !alloc.getType().getElementType().isIntOrFloat() ||
        alloc.getType().getMemorySpace())
      return alloc.emitOpError("must be a dense array of numbers");
    Operation *lastUse = getLastUse(alloc);
    if (!lastUse)
      return alloc.emitOpError(
          "is yielded from its block; allocate it before the loop or branch");
    Value peak = forecast->peaks.lookup(alloc);
    Int bytes = Int(b, peak ? peak : createElementCount(b, alloc, {})) *
                tile::getElementBytes(alloc.getType());

    Slot *best = nullptr;
    for (Slot &slot : slots)
      if (slot.end < places[alloc] &&
          (!best || getMisfit(slot, bytes) < getMisfit(*best, bytes)))
        best = &slot;
    if (!best)
      best = &slots.emplace_back(Slot{{}, bytes, 0});
    best->members.push_back(alloc);
    best->bytes = best->bytes.maxSigned(bytes);
    best->end = places[lastUse];
  }
  if (!slots.empty())
    allocateSlots(b, slots);
  for (Operation *op : llvm::reverse(forecast->ops))
    eraseIfDead(op);
  // Folding the sizes has left many of these.
  for (auto constant :
       llvm::make_early_inc_range(function.getOps<arith::ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  return success();
}

namespace {
struct PlanWorkspace : tc::impl::TCPlanWorkspaceBase<PlanWorkspace> {
  void runOnOperation() override {
    if (getOperation().getBody().hasOneBlock() &&
        failed(planWorkspace(getOperation())))
      signalPassFailure();
  }
};
} // namespace
