//===- Overheads.cpp - What sharing a kernel costs ------------------------===//

#include "tc/Dialect/TC/Fusion/Overheads.h"

#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

/// All that an estimate depends on. Attributes and types are unique, so their
/// addresses stand for them.
static SmallVector<intptr_t, 0> getKey(GroupOp group) {
  SmallVector<intptr_t, 0> key;
  auto add = [&](auto handle) {
    key.push_back(reinterpret_cast<intptr_t>(handle.getAsOpaquePointer()));
  };
  DenseMap<Value, intptr_t> numbers;
  auto addValues = [&](ValueRange values) {
    for (Value value : values) {
      key.push_back(numbers.try_emplace(value, numbers.size()).first->second);
      add(value.getType());
    }
  };
  for (OpFoldResult size : group.getMixedSizes())
    key.push_back(guessSize(size));
  addValues(group.getBody()->getArguments());
  group->walk([&](Operation *op) {
    add(op->getName());
    add(op->getAttrDictionary());
    addValues(op->getOperands());
    addValues(op->getResults());
  });
  return key;
}

llvm::Expected<double> Overheads::estimate(GroupOp group) {
  auto [place, isNew] = known.try_emplace(getKey(group));
  std::variant<double, std::string> &answer = place->second;
  if (isNew) {
    llvm::Expected<double> clocks = getStrategy(group).estimateOverhead(group);
    if (clocks)
      answer = *clocks;
    else
      answer = llvm::toString(clocks.takeError());
  }
  if (const auto *why = std::get_if<std::string>(&answer))
    return makeError("{0}", *why);
  return std::get<double>(answer);
}
