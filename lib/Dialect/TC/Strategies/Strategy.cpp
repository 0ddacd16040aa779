//===- Strategy.cpp - How a group becomes kernels -------------------------===//

#include "tc/Dialect/TC/Strategies/Strategy.h"

#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

const KernelStrategy &tc::getStrategy(GroupOp group) {
  for (PrimitiveOpInterface primitive : group.getOps<PrimitiveOpInterface>())
    if (const KernelStrategy *strategy = primitive.getStrategy())
      return *strategy;
  return getStreamingStrategy();
}

llvm::Error tc::checkResults(GroupOp group, DimSet work) {
  GroupDims dims(group);
  if (auto partials = findPartials(group))
    work = work - DimSet{partials->first};
  // After fusion, a reduction may fold to a constant. Its result then lacks a
  // dimension of the work, and only the first block along that stores it.
  for (unsigned result : llvm::seq(group.getNumOutputs()))
    for (unsigned dim : (work - dims.ofResult(result)).list())
      if (!group.isOnMemory() || group.getStaticSizes()[dim] < 1)
        return makeError("many blocks would store the same part of a result");
  return llvm::Error::success();
}

llvm::Error tc::checkGroup(GroupOp group) {
  const KernelStrategy &strategy = getStrategy(group);
  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    if (const KernelStrategy *own = primitive.getStrategy();
        own && own != &strategy)
      return makeError("{0} needs a kernel of its own kind",
                       primitive->getName().getStringRef());
    if (StringRef problem = primitive.checkOperands(); !problem.empty())
      return makeError("{0}", problem);
  }
  return strategy.check(group);
}

LogicalResult tc::verifyLowerable(GroupOp group) {
  if (!group.isOnMemory())
    return group.emitOpError("has no strides yet; run tc-bufferize first");
  if (llvm::Error error = checkGroup(group))
    return group.emitOpError("cannot be one kernel: ")
           << llvm::toString(std::move(error));
  return success();
}
