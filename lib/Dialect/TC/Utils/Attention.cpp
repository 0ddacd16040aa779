//===- Attention.cpp - The parts of an attention group --------------------===//

#include "tc/Dialect/TC/Utils/Attention.h"

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

bool Attention::isTotal(Operation *op) {
  return isa_and_present<AttendOp, SoftmaxMaxOp, SoftmaxSumOp, SoftmaxMeanOp,
                         ReduceOp>(op);
}

static FloatAttr getSoftmax(Operation *total) {
  return total->getAttrOfType<FloatAttr>("softmax");
}

Attention::Attention(GroupOp group)
    : group(group), dims(group), products(group.getOps<ScoresOp>()),
      sums(group.getOps<AttendOp>()) {
  for (SoftmaxMaxOp each : group.getOps<SoftmaxMaxOp>())
    softmaxMax = each;
  for (SoftmaxSumOp each : group.getOps<SoftmaxSumOp>())
    softmaxSum = each;
  for (SoftmaxMeanOp each : group.getOps<SoftmaxMeanOp>())
    softmaxMean = each;
  for (ReduceOp each : group.getOps<ReduceOp>())
    rowSum = each;
  for (CacheOp each : group.getOps<CacheOp>())
    cache = each;
  rows = products.front().getOnto().front();
  columns = products.front().getOnto().back();
  walked = {columns};
  for (PrimitiveOpInterface total : getTotals()) {
    walked = llvm::to_vector<2>(total.getAlong());
    softmax = getSoftmax(total);
  }
}

BlockArgument Attention::Operand::getInput() const {
  return asInput(getCache() ? getCache().getMemory() : value);
}

Attention::Operand Attention::getLhs(ScoresOp product) {
  return {product.getLhs(), static_cast<unsigned>(product.getAlong().front())};
}

Attention::Operand Attention::getRhs(ScoresOp product) {
  return {product.getRhs(), static_cast<unsigned>(product.getAlong().front())};
}

Attention::Operand Attention::getValues(AttendOp sum) {
  return {sum.getValues(), static_cast<unsigned>(sum.getOnto().front())};
}

SmallVector<Attention::Operand> Attention::getResident() const {
  return llvm::map_to_vector(products, getLhs);
}

SmallVector<Attention::Operand> Attention::getStreamed() const {
  SmallVector<Operand> streamed = llvm::map_to_vector(products, getRhs);
  for (Operand values : llvm::map_range(sums, getValues))
    if (!llvm::is_contained(streamed, values))
      streamed.push_back(values);
  return streamed;
}

SmallVector<PrimitiveOpInterface> Attention::getTotals() const {
  return llvm::filter_to_vector(GroupOp(group).getPrimitives(), isTotal);
}

SetVector<Value> Attention::getWeightsSlice() const {
  SmallVector<Value> terms = llvm::map_to_vector(
      getTotals(), [](Operation *total) { return total->getOperand(0); });
  if (SoftmaxMeanOp mean = softmaxMean)
    terms.push_back(mean.getValues());
  return getBackwardSlice(terms, llvm::IsaPred<ScoresOp>);
}

SetVector<Value> Attention::getEpilogueSlice(unsigned result) const {
  return getBackwardSlice(GroupOp(group).getYielded()[result], isTotal);
}

std::optional<unsigned> Attention::getWidthDim(unsigned result) const {
  SetVector<Value> slice = getEpilogueSlice(result);
  for (AttendOp sum : sums)
    if (unsigned width = getValues(sum).depth;
        slice.contains(sum) || dims.ofResult(result).contains(width))
      return width;
  return std::nullopt;
}

DimSet Attention::getWorkDims() const {
  DimSet work = dims.ofResults();
  for (AttendOp sum : sums)
    work = work - DimSet{getValues(sum).depth};
  return work;
}

std::optional<unsigned> Attention::getPartDim() const {
  for (PrimitiveOpInterface total : getTotals())
    if (total.getOnto().size() == (isa<AttendOp>(total) ? 2 : 1))
      return total.getOnto().back();
  return std::nullopt;
}

Type Attention::getElementType() const {
  return getLhs(products.front()).value.getType();
}

bool Attention::splitsF32() const {
  return getElementType().isF32() && !ScoresOp(products.front()).getTf32();
}

//===----------------------------------------------------------------------===//
// Checking the form
//===----------------------------------------------------------------------===//

llvm::Error Attention::checkMembers() const {
  SmallVector<PrimitiveOpInterface> totals = getTotals();
  auto isLikeFirst = [&](PrimitiveOpInterface total) {
    return total.getAlong() == ArrayRef(walked) &&
           getSoftmax(total) == softmax &&
           (!softmax || total->getOperand(0) == totals[0]->getOperand(0));
  };
  auto isLikeCache = [&](CacheOp other) {
    return other->getOperands().drop_front() ==
               cache->getOperands().drop_front() &&
           other->getAttrDictionary() == cache->getAttrDictionary();
  };
  GroupOp op = group;
  if (rows == columns || walked.back() != columns ||
      totals.size() > sums.size() + (softmaxMax ? 1 : 0) +
                          (softmaxSum ? 1 : 0) + (softmaxMean ? 1 : 0) +
                          (rowSum ? 1 : 0) ||
      !llvm::all_of(totals, isLikeFirst) ||
      !llvm::all_of(op.getOps<CacheOp>(), isLikeCache) ||
      llvm::any_of(products, [&](ScoresOp product) {
        return product.getOnto() != ScoresOp(products.front()).getOnto();
      }))
    return makeError("a kernel holds one attention");
  if (ReduceOp sum = rowSum;
      sum && (sum.getCombiner() != tile::Combiner::AddF ||
              !sum.getType().isF32() || dims.getRound(sum.getInput()) == 0))
    return makeError("attention reduces only its weights, by a sum in f32");
  if (llvm::any_of(ArrayRef(walked).drop_back(),
                   [&](int64_t dim) { return op.getStaticSizes()[dim] < 1; }))
    return makeError("attention sums over a static number of heads");

  for (PrimitiveOpInterface primitive : op.getPrimitives())
    if ((!primitive.getAlong().empty() && !isTotal(primitive) &&
         !isa<ScoresOp, CacheOp>(primitive)) ||
        hasEffect<MemoryEffects::Write>(primitive))
      return makeError("attention takes only elementwise ops beside it, unlike "
                       "{0}",
                       primitive->getName().getStringRef());
  for (Value value : getWeightsSlice())
    if (isTotal(value.getDefiningOp()) || value.getDefiningOp<CacheOp>() ||
        !(getWorkDims() | dims.of(walked)).contains(dims.of(value)))
      return makeError("attention's weights must be elementwise in its scores");
  return llvm::Error::success();
}

llvm::Error Attention::checkOperand(Operand operand, unsigned along,
                                    DimSet lacks) const {
  BlockArgument element = operand.getInput();
  if (!element)
    return makeError("attention reads Q, K and V from memory");
  GroupOp op = group;
  int64_t size = op.getStaticSizes()[operand.depth];
  if (size < 1 || size > kMaxHeadSize || element.getType() != getElementType())
    return makeError("attention needs operands of one type, and static head "
                     "sizes up to {0}",
                     kMaxHeadSize);
  CacheOp own = operand.getCache();
  if (static_cast<bool>(own) != (cache && along == columns))
    return makeError("a KV cache holds all the keys and values, or none");
  DimSet tile = dims.of(
      {own && own.getPage() ? own.getAlong()[1] : along, operand.depth});
  Mapped input = getInput(op, element.getArgNumber());
  DimSet mayBeOne;
  for (auto [place, expr] : llvm::enumerate(input.map.getResults()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && input.mayBroadcast(place))
      mayBeOne.insert(dim.getPosition());
  if (mayBeOne.meets(tile) || !dims.of(element).contains(tile) ||
      dims.of(element).meets(lacks))
    return makeError("attention cannot broadcast the rows or the columns of Q, "
                     "K or V");
  return llvm::Error::success();
}

llvm::Error Attention::checkResults() const {
  if (getWorkDims().meets(dims.of(walked)))
    return makeError("a result cannot vary along what attention sums over");
  for (unsigned result : llvm::seq(GroupOp(group).getNumOutputs())) {
    std::optional<unsigned> width = getWidthDim(result);
    DimSet own = getWorkDims() | (width ? dims.of({*width}) : DimSet());
    for (Value value : getEpilogueSlice(result)) {
      auto sum = value.getDefiningOp<AttendOp>();
      if (isa_and_present<ScoresOp, CacheOp>(value.getDefiningOp()) ||
          (sum && getValues(sum).depth != width))
        return makeError("attention's epilogue must be elementwise");
    }
    if (dims.ofResult(result) != own)
      return makeError("each result of attention needs all of its batches and "
                       "rows, and one head size at most");
  }
  return llvm::Error::success();
}

llvm::Error Attention::check() const {
  if (llvm::Error error = checkMembers())
    return error;
  for (Operand operand : getResident())
    if (llvm::Error error = checkOperand(operand, rows, dims.of(walked)))
      return error;
  for (Operand operand : getStreamed())
    if (llvm::Error error = checkOperand(operand, columns, {rows}))
      return error;
  return checkResults();
}
