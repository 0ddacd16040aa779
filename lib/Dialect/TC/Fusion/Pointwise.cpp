//===- Pointwise.cpp - A producer at other indices ------------------------===//

#include "tc/Dialect/TC/Fusion/Pointwise.h"

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// Whether `element` lies along `columns`, but is contiguous along another
/// dimension. Only a kernel of its own reads such an input well.
static bool isTransposed(GroupOp group, const GroupDims &dims,
                         BlockArgument element, unsigned columns) {
  return dims.of(element).contains(columns) &&
         getMinorDim(group, element.getArgNumber()) != columns;
}

GroupOp tc::getPointwiseProducer(Value tensor) {
  auto group = skipViews(tensor).getDefiningOp<GroupOp>();
  if (!group || group.getSchedule() ||
      !llvm::all_of(
          group.getPrimitives(),
          [](PrimitiveOpInterface each) { return each.isPointwise(); }) ||
      llvm::any_of(group.getStaticSizes(),
                   [](int64_t size) { return size > tile::kMaxExtent; }))
    return nullptr;
  GroupDims dims(group);
  std::optional<unsigned> columns;
  for (int64_t dim : group.getResultDims())
    if (dims.ofResults().contains(dim))
      columns = dim;
  for (BlockArgument element : group.getBody()->getArguments())
    if (columns && isTransposed(group, dims, element, *columns))
      return nullptr;
  return group;
}

/// The element of an input of `producer`, whose dimensions are at `positions`.
/// If those are the positions of the group around `b`, it is an input of that.
static Value readInput(ImplicitLocOpBuilder &b, GroupOp producer, Mapped input,
                       ArrayRef<Int> positions) {
  GroupOp group = getEnclosingGroup(b);
  SmallVector<AffineExpr> exprs;
  Indices indices;
  for (auto [place, expr, size] :
       llvm::enumerate(input.map.getResults(), input.getType().getShape())) {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    if (!dim || size == 1) {
      exprs.push_back(b.getAffineConstantExpr(0));
      indices.push_back(Int::i32(b, 0));
      continue;
    }
    Int index = positions[dim.getPosition()];
    if (std::optional<unsigned> own = matchPosition(index);
        own && !llvm::is_contained(exprs, b.getAffineDimExpr(*own)) &&
        isKnownProduct(producer.getMixedSizes()[dim.getPosition()],
                       group.getMixedSizes()[*own]))
      exprs.push_back(b.getAffineDimExpr(*own));
    if (input.mayBroadcast(place))
      index = createNumber(b, resolveSizes(group, input.value)[place])
                  .equals(1)
                  .select(Int::i32(b, 0), index);
    indices.push_back(index);
  }
  if (exprs.size() < indices.size())
    return readElement(b, input.value, indices);
  input.map = AffineMap::get(group.getNumDims(), 0, exprs, b.getContext());
  return addInput(group, input);
}

Value tc::computeElement(ImplicitLocOpBuilder &b, Value tensor, Indices indices,
                         IRMapping mapping) {
  for (Operation *view = tensor.getDefiningOp(); isView(view);
       view = tensor.getDefiningOp()) {
    indices = getSourceIndices(b, view, indices);
    tensor = view->getOperand(0);
  }
  auto producer = tensor.getDefiningOp<GroupOp>();
  unsigned result = cast<OpResult>(tensor).getResultNumber();
  Indices positions(producer.getNumDims(), Int::i32(b, 0));
  for (auto [dim, index] : llvm::zip(producer.getResultDims(result), indices))
    if (producer.getStaticSizes()[dim] != 1)
      positions[dim] = index.toI32();

  Value yielded = producer.getYielded()[result];
  SetVector<Value> needed = getBackwardSlice(yielded);
  for (auto [element, input] :
       llvm::zip(producer.getBody()->getArguments(), getInputs(producer)))
    if (needed.contains(element) && !mapping.contains(element))
      mapping.map(element, readInput(b, producer, input, positions));
  for (Operation &member : producer.getBody()->without_terminator()) {
    if (auto index = dyn_cast<IndexOp>(member))
      mapping.map(index.getResult(), Value(positions[index.getDim()]));
    else if (llvm::any_of(member.getResults(),
                          [&](Value made) { return needed.contains(made); }))
      b.clone(member, mapping);
  }
  return mapping.lookupOrDefault(yielded);
}

void tc::tidy(GroupOp group) {
  IRRewriter rewriter(group.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, group);
  simplify(group);
}

double tc::guessCount(ArrayRef<OpFoldResult> sizes) {
  double elements = 1;
  for (OpFoldResult size : sizes)
    elements *= static_cast<double>(guessSize(size));
  return elements;
}

double tc::estimateGain(GroupOp producer, double count) {
  double instructions = 0;
  for (Operation &member : producer.getBody()->without_terminator())
    instructions += static_cast<double>(countInstructions(&member));
  Chip chip = getDeviceChip(producer);
  double repeated = count - guessCount(producer.getMixedSizes());
  return getLaunchClocks(chip) +
         getMemoryClocks(chip,
                         2 * guessBytes(producer, producer.getIns().size())) -
         getIssueClocks(chip, std::max(repeated, 0.0) * instructions);
}
