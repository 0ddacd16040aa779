//===- RecognizeAttention.cpp - Attention among imported ops --------------===//

#include "tc/Dialect/TC/Algorithms/Recognition/Attention.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Elements.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCRECOGNIZEATTENTION
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// The contraction of `op`, if it is a group with one product of two tensors of
/// floats, which the compiler is free to schedule.
static ContractOp getPlainProduct(Operation *op) {
  auto group = dyn_cast<GroupOp>(op);
  if (!group || group.getNumResults() != 1 || group.getSchedule() ||
      group.getPrimitives().size() != 1)
    return nullptr;
  auto product = dyn_cast<ContractOp>(*group.getPrimitives().front());
  return product && product.getType().isF32() &&
                 product.getAlong().size() == 1 &&
                 llvm::all_of(product->getOperands(), asInput)
             ? product
             : nullptr;
}

/// The groups and views that `tensor` is computed from, back to the nearest
/// products. The nearest ones come first.
static SetVector<Operation *> findProducers(Value tensor, Block *block) {
  constexpr size_t kMaxProducers = 128;
  SetVector<Operation *> found;
  auto add = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if ((isView(op) || isa_and_present<GroupOp>(op)) && op->getBlock() == block)
      found.insert(op);
  };
  add(tensor);
  for (size_t next = 0; next < std::min(found.size(), kMaxProducers); ++next) {
    auto group = dyn_cast<GroupOp>(found[next]);
    if (group && fetches(group))
      continue;
    llvm::for_each(found[next]->getOperands(), add);
    if (group)
      llvm::for_each(getTables(group), add);
  }
  return found;
}

/// `first` and all that uses it on the way to `weights`. It is empty if that
/// leaves `producers`, since the scores would then have to be stored anyway.
static SetVector<Operation *>
findChain(Operation *first, OpOperand &weights,
          const SetVector<Operation *> &producers) {
  SetVector<Operation *> chain;
  chain.insert(first);
  for (size_t next = 0; next < chain.size(); ++next) {
    for (OpOperand &use : chain[next]->getUses()) {
      if (&use == &weights)
        continue;
      Operation *user = use.getOwner();
      if (isa<LookupOp>(user))
        user = user->getParentOp();
      if (!producers.contains(user))
        return {};
      chain.insert(user);
    }
  }
  return chain;
}

static bool hasReduction(Operation *op) {
  auto group = dyn_cast<GroupOp>(op);
  return group && sweeps(group);
}

static LogicalResult recognize(ContractOp second, Extents &extents) {
  auto group = cast<GroupOp>(second->getParentOp());
  for (unsigned side : {0, 1}) {
    BlockArgument element = asInput(second->getOperand(side));
    if (!element.hasOneUse())
      continue;
    OpOperand &weights = group.getInsMutable()[element.getArgNumber()];
    SetVector<Operation *> producers =
        findProducers(weights.get(), group->getBlock());
    for (Operation *op : producers) {
      ContractOp first = getPlainProduct(op);
      if (!first)
        continue;
      ProductPair pair{first, second, side, findChain(op, weights, producers)};
      if (llvm::any_of(pair.chain, hasReduction) &&
          succeeded(replaceByAttention(pair, extents)))
        return success();
    }
  }
  return failure();
}

namespace {
struct RecognizeAttention
    : tc::impl::TCRecognizeAttentionBase<RecognizeAttention> {
  void runOnOperation() override {
    for (Block *block : getHostBlocks(getOperation())) {
      Extents extents(block);
      SmallVector<Value> replaced;
      for (Operation &op : *block) {
        ContractOp second = getPlainProduct(&op);
        if (!second)
          continue;
        SmallVector<Value> operands(op.getOperands());
        if (succeeded(recognize(second, extents)))
          llvm::append_range(replaced, operands);
      }
      eraseUnused(replaced);
    }
  }
};
} // namespace
