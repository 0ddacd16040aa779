//===- HostFlow.cpp - Loops and branches of the host function -------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

void tc::walkHostOps(Operation *root, function_ref<void(Operation *)> visit) {
  for (Region &region : root->getRegions()) {
    for (Operation &op : region.getOps()) {
      visit(&op);
      if (isHostFlow(&op))
        walkHostOps(&op, visit);
    }
  }
}

SmallVector<Block *> tc::getHostBlocks(Operation *root) {
  SmallVector<Block *> blocks;
  walkHostOps(root, [&](Operation *op) {
    if (!op->getPrevNode())
      blocks.push_back(op->getBlock());
  });
  return blocks;
}

bool tc::isHostType(Type type) {
  return type.isF32() || type.isF64() || isa<IndexType, MemRefType>(type) ||
         (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
}

DenseSet<Value> tc::findDependents(SmallVector<Value> seeds,
                                   bool throughControl) {
  DenseSet<Value> found;
  auto addCarried = [&](Operation *flow, unsigned index) {
    seeds.push_back(flow->getResult(index));
    if (auto loop = dyn_cast<scf::ForOp>(flow))
      seeds.push_back(loop.getRegionIterArg(index));
  };
  while (!seeds.empty()) {
    Value value = seeds.pop_back_val();
    if (isa<TensorType>(value.getType()) || !found.insert(value).second)
      continue;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      unsigned index = use.getOperandNumber();
      if (isa<scf::YieldOp>(user) && isHostFlow(user->getParentOp())) {
        addCarried(user->getParentOp(), index);
      } else if (!isHostFlow(user)) {
        llvm::append_range(seeds, user->getResults());
      } else if (index >= getControlOperands(user).size()) {
        addCarried(user, index - getControlOperands(user).size());
      } else if (throughControl) {
        llvm::append_range(seeds, user->getResults());
        llvm::append_range(seeds, user->getRegion(0).getArguments());
      }
    }
  }
  return found;
}

Value tc::isBelowBound(ImplicitLocOpBuilder &b, scf::ForOp loop, Value index) {
  return b.createOrFold<arith::CmpIOp>(loop.getUnsignedCmp()
                                           ? arith::CmpIPredicate::ult
                                           : arith::CmpIPredicate::slt,
                                       index, loop.getUpperBound());
}
