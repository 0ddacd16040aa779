//===- Rehearsal.cpp - Control flow without its launches ------------------===//

#include "tc/Dialect/TC/Utils/Rehearsal.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static bool isRepeatable(Operation *op) {
  return op->getNumRegions() == 0 && isMemoryEffectFree(op);
}

DenseSet<Value> tc::findLateValues(Operation *root) {
  SmallVector<Value> seeds;
  walkHostOps(root, [&](Operation *op) {
    if (!isHostFlow(op) && !isRepeatable(op))
      llvm::append_range(seeds, op->getResults());
  });
  return findDependents(seeds, /*throughControl=*/true);
}

LogicalResult tc::refuseLateSize(Location loc) {
  return emitError(
      loc, "this op cannot be compiled: one of its sizes depends on a loop or "
           "a branch that a tensor controls, and memory is planned before any "
           "launch; pass the bound or the condition as a scalar argument, or "
           "give the tensor its largest size");
}

Value tc::createElementCount(ImplicitLocOpBuilder &b, memref::AllocOp alloc,
                             const IRMapping &mapping) {
  Int count(b, arith::ConstantIndexOp::create(b, 1));
  for (int64_t size : alloc.getType().getShape())
    if (ShapedType::isStatic(size))
      count = count * size;
  for (Value size : alloc.getDynamicSizes())
    count = count * mapping.lookupOrDefault(size);
  return count;
}

void tc::eraseIfDead(Operation *op) {
  op->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *nested) {
    if (isOpTriviallyDead(nested))
      nested->erase();
  });
}

bool Rehearsal::isLate(ValueRange operands) const {
  return llvm::any_of(operands,
                      [&](Value operand) { return late.contains(operand); });
}

bool Rehearsal::hasPeak(Operation *op) const {
  return isa<memref::AllocOp>(op) && op->getNumOperands() > 0 &&
         !isLate(op->getOperands());
}

void Rehearsal::copy(Block &block, bool withChecks) {
  for (Operation &op : block.without_terminator())
    copy(&op, withChecks);
}

void Rehearsal::copy(Operation *op, bool withChecks) {
  if (isHostFlow(op)) {
    if (!isLate(op->getOperands().take_front(getControlOperands(op).size())))
      return copyFlow(op, withChecks);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        copy(block, /*withChecks=*/false);
  } else if (hasPeak(op)) {
    peaks[op] = createElementCount(b, cast<memref::AllocOp>(op), values);
  } else if (!isLate(op->getOperands())) {
    bool isCheck = withChecks && isa<cf::AssertOp>(op);
    if (isCheck)
      checks.push_back(op);
    if (isCheck || isRepeatable(op))
      b.clone(*op, values);
  }
}

/// The copy gives the results that are not late, and then a peak for each
/// allocation in it.
void Rehearsal::copyFlow(Operation *flow, bool withChecks) {
  auto kept = llvm::filter_to_vector(
      flow->getResults(), [&](Value result) { return !late.contains(result); });
  auto allocs = llvm::filter_to_vector(
      getHostOps(flow), [&](Operation *op) { return hasPeak(op); });
  auto loop = dyn_cast<scf::ForOp>(flow);
  auto getCopies = [&](ValueRange all) {
    return llvm::map_to_vector(kept, [&](OpResult result) {
      return values.lookupOrDefault(all[result.getResultNumber()]);
    });
  };
  auto getControl = [&](unsigned index) {
    return values.lookupOrDefault(flow->getOperand(index));
  };

  SmallVector<Value> before(allocs.size(),
                            arith::ConstantIndexOp::create(b, 0));
  Operation *twin;
  if (loop) {
    SmallVector<Value> inits = getCopies(loop.getInitArgs());
    inits.append(before);
    auto made = scf::ForOp::create(
        b, getControl(0), getControl(1), getControl(2), inits,
        [](OpBuilder &, Location, Value, ValueRange) {}, loop.getUnsignedCmp());
    values.map(loop.getInductionVar(), made.getInductionVar());
    for (auto [result, argument] : llvm::zip(kept, made.getRegionIterArgs()))
      values.map(loop.getRegionIterArg(result.getResultNumber()), argument);
    llvm::copy(made.getRegionIterArgs().drop_front(kept.size()),
               before.begin());
    twin = made;
  } else {
    auto types = llvm::map_to_vector(
        kept, [](Value result) { return result.getType(); });
    types.append(allocs.size(), b.getIndexType());
    twin = scf::IfOp::create(b, types, getControl(0), /*addThenBlock=*/true,
                             /*addElseBlock=*/true);
  }

  for (auto [from, to] : llvm::zip(flow->getRegions(), twin->getRegions())) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&to.front());
    SmallVector<Value> yielded;
    if (!from.empty()) {
      copy(from.front(), withChecks);
      yielded = getCopies(from.front().getTerminator()->getOperands());
    }
    for (auto [alloc, most] : llvm::zip(allocs, before))
      yielded.push_back(from.findAncestorOpInRegion(*alloc)
                            ? Value(Int(b, most).maxSigned(peaks.at(alloc)))
                            : most);
    scf::YieldOp::create(b, yielded);
  }
  for (auto [result, twinResult] : llvm::zip(kept, twin->getResults()))
    values.map(Value(result), Value(twinResult));
  for (auto [alloc, peak] :
       llvm::zip(allocs, twin->getResults().drop_front(kept.size())))
    peaks[alloc] = peak;
}
