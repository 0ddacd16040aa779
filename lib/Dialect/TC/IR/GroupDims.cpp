//===- GroupDims.cpp - Which dimensions a value has -----------------------===//

#include "tc/Dialect/TC/IR/GroupDims.h"

using namespace mlir;
using namespace mlir::tc;

SmallVector<unsigned> DimSet::list() const {
  SmallVector<unsigned> dims;
  for (uint64_t rest = bits.to_ullong(); rest != 0; rest &= rest - 1)
    dims.push_back(llvm::countr_zero(rest));
  return dims;
}

GroupDims::GroupDims(GroupOp group) {
  for (auto [dim, size] : llvm::enumerate(group.getStaticSizes()))
    if (size == 1)
      units.insert(dim);

  for (BlockArgument element : group.getBody()->getArguments()) {
    unsigned index = element.getArgNumber();
    DimSet dims;
    for (auto [expr, size] : llvm::zip(group.getMap(index).getResults(),
                                       group.getArrayType(index).getShape()))
      if (auto dim = dyn_cast<AffineDimExpr>(expr); dim && size != 1)
        dims.insert(dim.getPosition());
    values[element] = {dims - units};
  }

  for (Operation &member : group.getBody()->without_terminator()) {
    Facts facts;
    for (Value operand : member.getOperands()) {
      Facts own = values.lookup(operand);
      facts = {facts.dims | own.dims, std::max(facts.round, own.round)};
    }
    if (auto primitive = dyn_cast<PrimitiveOpInterface>(member)) {
      DimSet along = of(primitive.getAlong()), onto = of(primitive.getOnto());
      facts.dims = (facts.dims - along) | onto;
      facts.round += !primitive.getAlong().empty();
      named |= along | onto;
      if (primitive.sweeps())
        swept |= along;
    }
    for (Value result : member.getResults())
      values[result] = facts;
  }

  for (unsigned index : llvm::seq(group.getNumOutputs()))
    results.push_back(of(group.getResultDims(index)));
}

DimSet GroupDims::of(ArrayRef<int64_t> dims) const {
  DimSet set;
  for (int64_t dim : dims)
    set.insert(dim);
  return set - units;
}

DimSet GroupDims::ofResults() const {
  DimSet all;
  for (DimSet dims : results)
    all |= dims;
  return all;
}

std::optional<std::pair<unsigned, DimSet>> tc::findPartials(GroupOp group) {
  for (PrimitiveOpInterface primitive : group.getPrimitives())
    if (primitive.isDecomposable() && !primitive.getOnto().empty())
      return std::pair(static_cast<unsigned>(primitive.getOnto().front()),
                       GroupDims(group).of(primitive.getAlong()));
  return std::nullopt;
}
