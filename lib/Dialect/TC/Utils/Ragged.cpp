//===- Ragged.cpp - Scalars that steer a whole tile -----------------------===//

#include "tc/Dialect/TC/Utils/Ragged.h"

#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isScalarFormula(Value value) {
  return llvm::all_of(getBackwardSlice(value), [](Value each) {
    if (!isa<GroupOp>(each.getParentBlock()->getParentOp()))
      return isa<IntegerType, IndexType, ShapedType>(each.getType());
    Operation *member = each.getDefiningOp();
    return each.getType().isIntOrIndex() && !each.getType().isInteger(4) &&
           (!member || isa<IndexOp, LookupOp>(member) ||
            isa<arith::ArithDialect>(member->getDialect()));
  });
}

DimSet tc::getPlacedDims(GroupOp group, const GroupDims &dims) {
  DimSet placed;
  for (PlaceOp place : group.getOps<PlaceOp>())
    for (Value offset : place.getOffsets())
      placed |= dims.of(offset);
  return placed;
}

/// The condition without which the term of `reduce` leaves its total as it is.
static Value findMask(ReduceOp reduce) {
  Value term = reduce.getInput();
  if (auto widened = term.getDefiningOp<arith::ExtFOp>())
    term = widened.getIn();
  auto select = term.getDefiningOp<arith::SelectOp>();
  Attribute other, identity;
  if (!select || !matchPattern(select.getFalseValue(), m_Constant(&other)))
    return {};
  ScratchBuilder b(reduce);
  matchPattern(tile::getIdentity(b, reduce.getCombiner(), term.getType()),
               m_Constant(&identity));
  bool addsZero = reduce.getCombiner() == tile::Combiner::AddF &&
                  matchPattern(other, m_AnyZeroFloat());
  return other == identity || addsZero ? select.getCondition() : Value();
}

arith::CmpIOp tc::findRaggedEnd(GroupOp group, const GroupDims &dims) {
  DimSet swept = dims.getSwept();
  if (swept.size() != 1 || dims.ofResults().meets(swept))
    return nullptr;
  Value mask;
  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    if (!isMemoryEffectFree(primitive) &&
        dims.of(primitive->getResult(0)).meets(swept))
      return nullptr;
    auto reduce = dyn_cast<ReduceOp>(*primitive);
    // A reduction that blocks share has its parts in `onto`.
    if (!reduce && !primitive.sweeps())
      continue;
    Value own = reduce ? findMask(reduce) : Value();
    if (!own || (mask && own != mask))
      return nullptr;
    mask = own;
  }
  using enum arith::CmpIPredicate;
  auto test = mask ? mask.getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!test || !llvm::is_contained({ult, slt}, test.getPredicate()) ||
      matchPosition(test.getLhs()) != swept.list().front() ||
      dims.of(test.getRhs()).meets(swept) || !isScalarFormula(test.getRhs()))
    return nullptr;
  return test;
}
