//===- Loops.cpp - Loops that end with their call -------------------------===//

#include "Loops.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

SmallVector<Value> tc::lowerLoop(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                                 scf::ForOp loop) {
  // The new loop carries the induction variable, and memrefs in LLVM's form.
  auto pack = [&](Value index, ValueRange carried) {
    SmallVector<Value> packed{index};
    for (Value value : carried)
      packed.push_back(isa<MemRefType>(value.getType())
                           ? runtime.toDescriptor(value)
                           : value);
    return packed;
  };
  auto unpack = [&](ValueRange packed) {
    SmallVector<Value> carried;
    for (auto [value, type] :
         llvm::zip(packed.drop_front(), loop.getResultTypes()))
      carried.push_back(
          isa<MemRefType>(type) ? runtime.fromDescriptor(value, type) : value);
    return carried;
  };

  Int step(b, loop.getStep()), bound(b, loop.getUpperBound());
  runtime.require(
      (loop.getUnsignedCmp() ? step.equals(0) : step.lessSigned(1)).equals(0),
      describeFailure(loop, "the step must be positive"));
  SmallVector<Value> inits = pack(loop.getLowerBound(), loop.getInitArgs());
  auto lowered = scf::WhileOp::create(b, TypeRange(ValueRange(inits)), inits,
                                      nullptr, nullptr);

  b.setInsertionPointToEnd(lowered.getBeforeBody());
  Int isBelow(b, isBelowBound(b, loop, lowered.getBeforeArguments().front()));
  scf::ConditionOp::create(b, isBelow & runtime.isRunning(),
                           lowered.getBeforeArguments());

  Block *body = lowered.getAfterBody(), *old = loop.getBody();
  b.setInsertionPointToEnd(body);
  Int index(b, body->getArgument(0));
  loop.getInductionVar().replaceAllUsesWith(index);
  for (auto [argument, value] :
       llvm::zip(loop.getRegionIterArgs(), unpack(body->getArguments())))
    argument.replaceAllUsesWith(value);
  body->getOperations().splice(body->end(), old->getOperations(), old->begin(),
                               std::prev(old->end()));
  // A whole step could wrap around at the end of the type's range.
  Int next = (step < bound - index).select(index + step, bound);
  scf::YieldOp::create(b, pack(next, loop.getYieldedValues()));

  b.setInsertionPoint(loop);
  return unpack(lowered.getResults());
}
