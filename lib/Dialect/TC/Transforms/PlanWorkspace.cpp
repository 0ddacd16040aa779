//===- PlanWorkspace.cpp - One block for intermediates --------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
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

/// Moves checks and what is computed from the arguments alone to the front.
/// Returns the first op after them.
static Operation *hoistSizes(Block &body) {
  Operation *rest = nullptr;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    bool movable = isa<cf::AssertOp, DeclareResultOp>(op) ||
                   (isMemoryEffectFree(&op) && &op != body.getTerminator());
    SetVector<Value> operands(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), operands);
    if (!rest)
      rest = movable ? nullptr : &op;
    else if (movable && llvm::all_of(operands, [&](Value operand) {
               return !operand.getDefiningOp() ||
                      operand.getDefiningOp()->isBeforeInBlock(rest);
             }))
      op.moveBefore(rest);
  }
  return rest;
}

/// The last op of `body` that uses `value` or a view of it.
static Operation *getLastUse(Block &body, Value value) {
  Operation *last = body.findAncestorOpInBlock(*value.getDefiningOp());
  auto extend = [&](Operation *op) {
    last = last->isBeforeInBlock(op) ? op : last;
  };
  for (Operation *user : value.getUsers()) {
    extend(body.findAncestorOpInBlock(*user));
    for (Value result : user->getResults())
      if (isa<MemRefType>(result.getType()))
        extend(getLastUse(body, result));
  }
  return last;
}

namespace {
/// Intermediates that take turns in one range of the workspace.
struct Slot {
  SmallVector<memref::AllocOp> members;
  Int bytes;
  Operation *lastUse;
};
} // namespace

/// How badly `bytes` fit a slot: by the difference, where both are known.
static int64_t getMisfit(const Slot &slot, Value bytes) {
  std::optional<int64_t> has = getConstantIntValue(Value(slot.bytes)),
                         needs = getConstantIntValue(bytes);
  return has && needs ? std::abs(*has - *needs) : INT64_MAX;
}

static LogicalResult planWorkspace(Block &body) {
  Operation *rest = hoistSizes(body);
  ImplicitLocOpBuilder b(body.getParentOp()->getLoc(), rest);
  SmallVector<Slot> slots;
  for (memref::AllocOp alloc : body.getOps<memref::AllocOp>()) {
    if (!alloc.getType().getLayout().isIdentity() ||
        !alloc.getType().getElementType().isIntOrFloat() ||
        alloc.getType().getMemorySpace())
      return alloc.emitOpError("must be a dense array of numbers");
    Int bytes(b, arith::ConstantIndexOp::create(
                     b, tile::getElementBytes(alloc.getType())));
    for (OpFoldResult size : alloc.getMixedSizes())
      bytes = bytes * Int::i64(b, size).toIndex();

    Slot *best = nullptr;
    for (Slot &slot : slots)
      if (slot.lastUse->isBeforeInBlock(alloc) &&
          (!best || getMisfit(slot, bytes) < getMisfit(*best, bytes)))
        best = &slot;
    if (!best)
      best = &slots.emplace_back(Slot{{}, bytes, nullptr});
    best->members.push_back(alloc);
    best->bytes = best->bytes.maxSigned(bytes);
    best->lastUse = getLastUse(body, alloc);
  }
  if (slots.empty())
    return success();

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
  return success();
}

namespace {
struct PlanWorkspace : tc::impl::TCPlanWorkspaceBase<PlanWorkspace> {
  void runOnOperation() override {
    if (getOperation().getBody().hasOneBlock() &&
        failed(planWorkspace(getOperation().front())))
      signalPassFailure();
  }
};
} // namespace
