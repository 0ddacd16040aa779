//===- Merge.cpp - Two groups as one --------------------------------------===//

#include "tc/Dialect/TC/Fusion/Merge.h"

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

/// A strategy may add a few dimensions of its own.
static constexpr unsigned kMaxMergedDims = kMaxGroupDims - 16;

namespace {
/// Where each dimension of a producer goes among those of the merged group.
class DimMatcher {
public:
  DimMatcher(GroupOp consumer, GroupOp producer)
      : sizes(consumer.getMixedSizes()), consumer(consumer), producer(producer),
        own(producer.getMixedSizes()), places(own.size()),
        isPlain(isElementwise(producer)) {}

  /// Matches the dimensions of the result that the consumer reads as `edge`.
  llvm::Error matchResult(Mapped edge);
  /// For siblings: matches those of an input that both read.
  llvm::Error matchSharedInput(Value shared);
  /// Then matches or adds all the others.
  void matchRest();

  /// An array of the producer, in the merged group.
  Mapped translate(Mapped array) const;
  SmallVector<int64_t> getNumbers() const;

  SmallVector<OpFoldResult> sizes;
  /// The dimensions that are one of the producer's.
  DimSet taken;

private:
  void place(unsigned dim, AffineExpr expr);
  bool isFreeFor(unsigned dim, AffineExpr expr) const;
  void matchByInput(Mapped first, Mapped second, DimSet reduced);
  void matchBySize(DimSet reduced);

  GroupOp consumer, producer;
  SmallVector<OpFoldResult> own;
  /// Null where there is no place yet.
  SmallVector<AffineExpr> places;
  /// The producer's dimensions whose size may be 1 where the consumer's is not.
  DimSet broadcasts;
  /// Without primitives, a producer means the same wherever it is repeated.
  bool isPlain;
};
} // namespace

void DimMatcher::place(unsigned dim, AffineExpr expr) {
  places[dim] = expr;
  if (auto named = dyn_cast<AffineDimExpr>(expr))
    taken.insert(named.getPosition());
}

bool DimMatcher::isFreeFor(unsigned dim, AffineExpr expr) const {
  auto named = dyn_cast<AffineDimExpr>(expr);
  return !places[dim] && named && !taken.contains(named.getPosition());
}

llvm::Error DimMatcher::matchResult(Mapped edge) {
  SmallVector<int64_t> dims =
      producer.getResultDims(cast<OpResult>(edge.value).getResultNumber());
  for (auto [index, dim, expr] : llvm::enumerate(dims, edge.map.getResults())) {
    auto named = dyn_cast<AffineDimExpr>(expr);
    if (isOneInteger(own[dim])) {
      if (isPlain ? !places[dim]
                  : isFreeFor(dim, expr) &&
                        isOneInteger(sizes[named.getPosition()]))
        place(dim, expr);
      if (isPlain && edge.mayBroadcast(index))
        broadcasts.insert(dim);
      continue;
    }
    if (!isPlain && (!named || edge.mayBroadcast(index)))
      return makeError("the consumer may broadcast a dimension that the "
                       "producer's ops run along");
    if (places[dim] ? places[dim] != expr : named && !isFreeFor(dim, expr))
      return makeError("the consumer reads the producer in two orders");
    place(dim, expr);
    if (edge.mayBroadcast(index))
      broadcasts.insert(dim);
    else if (named && isa<Attribute>(own[dim]))
      sizes[named.getPosition()] = own[dim];
  }
  return llvm::Error::success();
}

void DimMatcher::matchByInput(Mapped first, Mapped second, DimSet reduced) {
  if (first.value != second.value || first.broadcasts != second.broadcasts)
    return;
  SmallVector<std::pair<unsigned, AffineExpr>> matches;
  for (auto [mine, theirs, size] :
       llvm::zip(first.map.getResults(), second.map.getResults(),
                 first.getType().getShape())) {
    auto named = dyn_cast<AffineDimExpr>(mine);
    if (!named)
      continue;
    unsigned dim = named.getPosition();
    auto target = dyn_cast<AffineDimExpr>(theirs);
    if (reduced.contains(dim) && isFreeFor(dim, theirs) &&
        (size != 1 ||
         (isOneInteger(own[dim]) && isOneInteger(sizes[target.getPosition()]))))
      matches.emplace_back(dim, theirs);
    else if (size != 1 && places[dim] != theirs)
      return;
  }
  for (auto [dim, expr] : matches)
    place(dim, expr);
}

llvm::Error DimMatcher::matchSharedInput(Value shared) {
  DimSet all;
  for (unsigned dim : llvm::seq(producer.getNumDims()))
    all.insert(dim);
  for (Mapped first : getInputs(producer))
    for (Mapped second : getInputs(consumer))
      if (first.value == shared && taken.empty())
        matchByInput(first, second, all);
  return taken.empty() ? makeError("the two share no dimension")
                       : llvm::Error::success();
}

void DimMatcher::matchBySize(DimSet reduced) {
  // The consumer's own sweeps come first, so that both can share a loop.
  GroupDims dims(consumer);
  SmallVector<unsigned> candidates = dims.getSwept().list();
  llvm::append_range(candidates, dims.ofResults().list());
  for (unsigned dim : reduced.list())
    for (unsigned other : candidates)
      if (AffineExpr expr = getAffineDimExpr(other, consumer.getContext());
          isFreeFor(dim, expr) && isKnownProduct(own[dim], sizes[other]))
        place(dim, expr);
}

void DimMatcher::matchRest() {
  DimSet reduced, swept;
  for (PrimitiveOpInterface primitive : producer.getPrimitives()) {
    if (!primitive.getOnto().empty())
      continue;
    for (int64_t dim : primitive.getAlong()) {
      reduced.insert(dim);
      if (primitive.sweeps())
        swept.insert(dim);
    }
  }
  if (!reduced.empty()) {
    for (Mapped first : getInputs(producer))
      for (Mapped second : getInputs(consumer))
        matchByInput(first, second, reduced);
    matchBySize(swept);
  }
  for (auto [dim, expr] : llvm::enumerate(places)) {
    if (expr)
      continue;
    expr = getAffineDimExpr(sizes.size(), consumer.getContext());
    sizes.push_back(own[dim]);
  }
}

Mapped DimMatcher::translate(Mapped array) const {
  for (auto [index, expr] : llvm::enumerate(array.map.getResults()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && broadcasts.contains(dim.getPosition()) &&
        array.getType().isDynamicDim(index))
      array.broadcasts |= uint64_t{1} << index;
  array.map = array.map.replaceDimsAndSymbols(places, {}, sizes.size(), 0);
  return array;
}

SmallVector<int64_t> DimMatcher::getNumbers() const {
  return llvm::map_to_vector(places, [](AffineExpr expr) -> int64_t {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    return dim ? dim.getPosition() : 0;
  });
}

/// Whether `producer` has a side effect that `consumer` would skip by being
/// empty along one of `lacking`.
static bool maySkipEffect(GroupOp consumer, GroupOp producer, DimSet lacking) {
  return !isMemoryEffectFree(producer) &&
         llvm::any_of(lacking.list(), [&](unsigned dim) {
           return consumer.getStaticSizes()[dim] < 1;
         });
}

llvm::Expected<Merged> tc::mergeGroups(GroupOp consumer, GroupOp producer,
                                       const Link &link) {
  ArrayRef<unsigned> edges = link.edges;
  if (consumer.getNumDims() + producer.getNumDims() > kMaxMergedDims)
    return makeError("the group would have too many dimensions");
  DimMatcher matcher(consumer, producer);
  for (unsigned edge : edges)
    if (llvm::Error error = matcher.matchResult(getInput(consumer, edge)))
      return std::move(error);
  if (llvm::Error error = link.shared ? matcher.matchSharedInput(link.shared)
                                      : llvm::Error::success())
    return std::move(error);
  GroupDims dims(consumer);
  if (maySkipEffect(consumer, producer,
                    (dims.ofResults() | dims.getSwept()) - matcher.taken))
    return makeError("the consumer may be empty, and skip an assertion");
  matcher.matchRest();

  Merged merged;
  DimSet lacking = dims.ofResults() - matcher.taken;
  for (PrimitiveOpInterface primitive : consumer.getPrimitives())
    if (!primitive.getAlong().empty())
      lacking = lacking - dims.of(primitive.getOnto());
  // Sibling GEMMs each keep their own tiles.
  merged.repeatsProducer =
      !lacking.empty() && !(link.shared && fetches(producer));

  SmallVector<AffineMap> resultMaps;
  for (OpResult result : consumer.getResults()) {
    if (result.use_empty() && !consumer->use_empty())
      continue;
    merged.replaces.push_back(result);
    resultMaps.push_back(consumer.getResultMap(result.getResultNumber()));
  }
  for (OpResult result : link.kept) {
    Mapped array = matcher.translate(
        {result, producer.getResultMap(result.getResultNumber())});
    SmallVector<AffineExpr> exprs(array.map.getResults());
    for (auto [index, expr] : llvm::enumerate(exprs)) {
      if (isOneInteger(
              producer.getResultSizes(result.getResultNumber())[index])) {
        expr = getAffineDimExpr(matcher.sizes.size(), consumer.getContext());
        matcher.sizes.push_back(Builder(consumer).getIndexAttr(1));
      } else if (!isa<AffineDimExpr>(expr) || array.mayBroadcast(index)) {
        return makeError("the consumer may not compute all of the producer");
      }
    }
    merged.replaces.push_back(result);
    resultMaps.push_back(
        AffineMap::get(matcher.sizes.size(), 0, exprs, consumer.getContext()));
  }

  // The producer's inputs come last. In place of a fetched input, they keep the
  // order of a GEMM's operands.
  SmallVector<Mapped> inputs = getInputs(consumer);
  SmallVector<Value> elements(consumer.getBody()->getArguments());
  size_t at = !edges.empty() &&
                      isFetched(consumer.getBody()->getArgument(edges.front()))
                  ? edges.front()
                  : inputs.size();
  for (auto [index, input] : llvm::enumerate(getInputs(producer))) {
    inputs.insert(inputs.begin() + at + index, matcher.translate(input));
    elements.insert(elements.begin() + at + index,
                    producer.getBody()->getArgument(index));
  }

  ImplicitLocOpBuilder b(consumer.getLoc(), consumer);
  SmallVector<int64_t> numbers = matcher.getNumbers();
  auto cloneBodies = [&](ValueRange arguments) {
    IRMapping mapping;
    mapping.map(elements, arguments);
    auto getValue = [&](Value result) {
      return mapping.lookupOrDefault(
          result.getDefiningOp<GroupOp>()
              .getYielded()[cast<OpResult>(result).getResultNumber()]);
    };
    for (Operation &member : producer.getBody()->without_terminator())
      if (auto copy = dyn_cast<PrimitiveOpInterface>(b.clone(member, mapping)))
        renumberDims(copy, numbers);
    for (unsigned edge : edges)
      mapping.map(consumer.getBody()->getArgument(edge),
                  getValue(consumer.getIns()[edge]));
    for (Operation &member : consumer.getBody()->without_terminator())
      b.clone(member, mapping);
    return llvm::map_to_vector(merged.replaces, getValue);
  };
  merged.group = createGroup(b, ValueRange(merged.replaces).getTypes(), {},
                             resultMaps, matcher.sizes, inputs, cloneBodies);
  for (auto [argument, element] :
       llvm::zip(merged.group.getBody()->getArguments(), elements))
    argument.setLoc(element.getLoc());
  simplify(merged.group);
  return merged;
}
