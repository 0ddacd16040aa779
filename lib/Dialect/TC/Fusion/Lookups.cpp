//===- Lookups.cpp - Fusing through index arithmetic ----------------------===//

#include "tc/Dialect/TC/Fusion/Lookups.h"

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

//===----------------------------------------------------------------------===//
// A producer at other indices
//===----------------------------------------------------------------------===//

/// Whether `element` lies along `columns`, but is contiguous along another
/// dimension. Only a kernel of its own reads such an input well.
static bool isTransposed(GroupOp group, const GroupDims &dims,
                         BlockArgument element, unsigned columns) {
  std::optional<unsigned> minor;
  for (AffineExpr expr : group.getMap(element.getArgNumber()).getResults())
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && dims.of(element).contains(dim.getPosition()))
      minor = dim.getPosition();
  return dims.of(element).contains(columns) && minor != columns;
}

/// The group of which `tensor` is a view, if each of its elements can be
/// computed by itself.
static GroupOp getPointwiseProducer(Value tensor) {
  auto group = skipViews(tensor).getDefiningOp<GroupOp>();
  if (!group || group.getSchedule() ||
      !llvm::all_of(group.getPrimitives(),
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

/// Computes one element of `tensor`, which has a pointwise producer. Out of
/// range it gives any value. `mapping` may have some of the producer's inputs.
static Value computeElement(ImplicitLocOpBuilder &b, Value tensor,
                            Indices indices, IRMapping mapping = {}) {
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

static void tidy(GroupOp group) {
  IRRewriter rewriter(group.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, group);
  simplify(group);
}

//===----------------------------------------------------------------------===//
// Fitting and paying
//===----------------------------------------------------------------------===//

static double guessCount(ArrayRef<OpFoldResult> sizes) {
  double elements = 1;
  for (OpFoldResult size : sizes)
    elements *= static_cast<double>(guessSize(size));
  return elements;
}

/// The clocks that are gained if `producer` has no kernel, and other kernels
/// compute `count` of its elements. Recomputing them may make that a loss.
static double estimateGain(GroupOp producer, double count) {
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

//===----------------------------------------------------------------------===//
// Pads and concatenations
//===----------------------------------------------------------------------===//

/// Whether the next update of the chain is all that uses `insert`.
static bool isContinued(tensor::InsertSliceOp insert) {
  auto next = insert->hasOneUse()
                  ? dyn_cast<tensor::InsertSliceOp>(*insert->user_begin())
                  : nullptr;
  return next && next.getDest() == insert.getResult() &&
         next->getBlock() == insert->getBlock();
}

/// Whether one group does better than a kernel for each piece of `chain`.
static bool isWorthIndexing(ArrayRef<tensor::InsertSliceOp> chain,
                            ArrayRef<OpFoldResult> sizes) {
  double launch = getLaunchClocks(getChip(chain.front())), gain = -launch;
  size_t arrays = 1;
  int64_t length = 0;
  auto absorb = [&](GroupOp producer) {
    gain += estimateGain(producer, guessCount(sizes));
    arrays += countArrays(producer) - producer.getNumOutputs();
    length += getLength(producer);
  };
  // Any other tensor is better updated in place.
  Value base = tensor::InsertSliceOp(chain.front()).getDest();
  if (base.getDefiningOp<tensor::EmptyOp>()) {
    if (chain.size() == 1)
      return false;
  } else if (GroupOp fill = getPointwiseProducer(base);
             fill && (isFree(fill) ||
                      (fill == base.getDefiningOp() && fill->hasOneUse() &&
                       fill->getBlock() == chain.front()->getBlock()))) {
    absorb(fill);
  } else {
    return false;
  }

  auto fits = [](int64_t number) { return number <= tile::kMaxExtent; };
  for (tensor::InsertSliceOp insert : chain) {
    if (insert.getDroppedDims().any() || !insert.getStrides().empty() ||
        !llvm::all_of(insert.getStaticStrides(), fits) ||
        !llvm::all_of(insert.getType().getShape(), fits))
      return false;
    if (!getInPlaceProducer(insert)) {
      gain += launch;
      ++arrays;
    } else if (GroupOp producer = getPointwiseProducer(insert.getSource())) {
      absorb(producer);
    } else {
      return false;
    }
  }
  return gain > 0 && arrays <= kMaxArrays && length <= kMaxLength;
}

/// The element of the result of `insert` at `positions`, where `before` is that
/// of its destination, or null if that has no values.
static Value selectPiece(ImplicitLocOpBuilder &b, tensor::InsertSliceOp insert,
                         ArrayRef<OpFoldResult> sizes, ArrayRef<Int> positions,
                         Value before) {
  Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
  Indices indices;
  for (auto [position, all, offset, size, step] :
       llvm::zip(positions, sizes, insert.getMixedOffsets(),
                 insert.getMixedSizes(), insert.getStaticStrides())) {
    Int distance = position - createNumber(b, offset);
    indices.push_back(distance / step);
    if (!isKnownProduct(size, all))
      isInside = isInside & (distance % step).equals(0) &
                 (indices.back() < createNumber(b, size));
  }
  Value piece = getInPlaceProducer(insert)
                    ? computeElement(b, insert.getSource(), indices)
                    : readElement(b, insert.getSource(), indices);
  return before ? arith::SelectOp::create(b, isInside, piece, before) : piece;
}

/// Makes one group of the chain of updates that ends with `last`.
static bool indexChain(tensor::InsertSliceOp last) {
  if (isContinued(last))
    return false;
  SmallVector<tensor::InsertSliceOp> chain;
  for (auto insert = last; insert && (insert == last || isContinued(insert));
       insert = insert.getDest().getDefiningOp<tensor::InsertSliceOp>())
    chain.push_back(insert);
  std::reverse(chain.begin(), chain.end());
  Value base = chain.front().getDest();
  if (!isa_and_present<tensor::EmptyOp, GroupOp>(base.getDefiningOp()))
    return false;
  SmallVector<OpFoldResult> sizes = resolveSizes(last, base);
  if (!isWorthIndexing(chain, sizes))
    return false;

  ImplicitLocOpBuilder b(last.getLoc(), last);
  GroupOp group = createGroup(b, last.getType(), sizes, {}, [&](ValueRange) {
    Indices positions = createPositions(b, sizes.size());
    Value element = base.getDefiningOp<GroupOp>()
                        ? computeElement(b, base, positions)
                        : Value();
    for (tensor::InsertSliceOp insert : chain)
      element = selectPiece(b, insert, sizes, positions, element);
    return element;
  });
  tidy(group);
  last.replaceAllUsesWith(group.getResult(0));
  eraseUnused(last.getResult());
  return true;
}

//===----------------------------------------------------------------------===//
// Producers of tables
//===----------------------------------------------------------------------===//

/// Finds the look-ups of `consumer` in `tensor` and its views. Returns whether
/// there is no other use, but as an input that the merges can take in.
static bool findLookups(Value tensor, GroupOp consumer,
                        SmallVectorImpl<LookupOp> &lookups) {
  bool isOnlyReader = true;
  for (Operation *user : tensor.getUsers()) {
    if (isView(user))
      isOnlyReader &= findLookups(user->getResult(0), consumer, lookups);
    else if (isa<LookupOp>(user) && user->getParentOp() == consumer)
      lookups.push_back(cast<LookupOp>(user));
    else
      isOnlyReader &= user == consumer && !isView(tensor.getDefiningOp());
  }
  return isOnlyReader;
}

/// Out of range a look-up gives a zero, which is built only for real numbers.
static bool canInline(LookupOp lookup) {
  return lookup.getSpeculative() ||
         lookup.getType().isIntOrFloat();
}

static void inlineLookup(LookupOp lookup) {
  ImplicitLocOpBuilder b(lookup.getLoc(), lookup);
  Indices indices;
  for (Value index : lookup.getIndices()) {
    auto widened = index.getDefiningOp<arith::ExtUIOp>();
    indices.emplace_back(b, widened && widened.getIn().getType().isInteger(32)
                                ? Value(widened.getIn())
                                : index);
  }
  Value element = computeElement(b, lookup.getTable(), indices);
  if (!lookup.getSpeculative()) {
    Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
    for (auto [index, size] :
         llvm::zip(lookup.getIndices(),
                   resolveSizes(lookup->getParentOp(), lookup.getTable())))
      isInside = isInside & (Int(b, index) < createNumber(b, size, 64));
    element = arith::SelectOp::create(
        b, isInside, element,
        arith::ConstantOp::create(b, b.getZeroAttr(lookup.getType())));
  }
  lookup.replaceAllUsesWith(element);
  Value table = lookup.getTable();
  lookup.erase();
  eraseUnused(table);
}

/// Computes one of the tables of `consumer` where it is read.
static bool inlineTable(GroupOp consumer) {
  for (LookupOp first : consumer.getOps<LookupOp>()) {
    GroupOp producer = getPointwiseProducer(first.getTable());
    if (!producer || producer->getBlock() != consumer->getBlock())
      continue;
    SmallVector<LookupOp> lookups;
    bool isOnlyReader = true;
    for (Value result : producer.getResults())
      isOnlyReader &= findLookups(result, consumer, lookups);
    // A tile repeats a value along the dimensions that the value lacks.
    double count = guessCount(consumer.getMixedSizes()) *
                   static_cast<double>(lookups.size());
    if (!llvm::all_of(lookups, canInline) ||
        (!isFree(producer) &&
         (!isOnlyReader || estimateGain(producer, count) < 0)) ||
        countArrays(consumer) + countArrays(producer) - 2 > kMaxArrays ||
        getLength(consumer) + std::ssize(lookups) * getLength(producer) > kMaxLength)
      continue;
    llvm::for_each(lookups, inlineLookup);
    tidy(consumer);
    return true;
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

/// Whether the views between `tensor` and its producer lead nowhere else.
static bool isOnlyView(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return op->hasOneUse() && (!isView(op) || isOnlyView(op->getOperand(0)));
}

/// Where `view` only merges dimensions, the inputs of `producer` that have all
/// of them are reshaped likewise, and so stay inputs.
static IRMapping collapseInputs(ImplicitLocOpBuilder &b, Value view,
                                GroupOp producer) {
  IRMapping mapping;
  auto reshape = view.getDefiningOp<tensor::CollapseShapeOp>();
  if (!reshape || reshape.getSrc().getDefiningOp() != producer)
    return mapping;
  GroupOp group = getEnclosingGroup(b);
  ImplicitLocOpBuilder host(b.getLoc(), group);
  for (auto [element, input] :
       llvm::zip(producer.getBody()->getArguments(), getInputs(producer)))
    if (input.map == producer.getResultMap() && input.broadcasts == 0 &&
        input.getType().getShape() == reshape.getSrcType().getShape() &&
        isDense(input.value))
      mapping.map(
          element,
          addInput(group,
                   whole(host.createOrFold<tensor::CollapseShapeOp>(
                       input.value, reshape.getReassociationIndices()))));
  return mapping;
}

/// Makes the pointwise producer of a view compute just that view, if its
/// consumer can then take it in. That is for a producer that indexes already,
/// and for one that could be a prologue.
static GroupOp inlineView(GroupOp consumer) {
  for (OpOperand &use : consumer.getInsMutable()) {
    Value view = use.get();
    GroupOp producer =
        isView(view.getDefiningOp()) ? getPointwiseProducer(view) : nullptr;
    if (!producer || producer.getNumResults() != 1 || !isOnlyView(view) ||
        producer->getBlock() != consumer->getBlock())
      continue;
    bool isPrologue =
        isFetched(consumer.getBody()->getArgument(use.getOperandNumber()));
    bool indexes = !producer.getOps<LookupOp>().empty();
    if (isPrologue ? indexes || isFree(producer) ||
                         !view.getDefiningOp<tensor::CollapseShapeOp>()
                   : !indexes)
      continue;

    ImplicitLocOpBuilder b(producer.getLoc(), consumer);
    SmallVector<OpFoldResult> sizes = resolveSizes(consumer, view);
    // Reshapes may have merged more than a kernel's dimension can hold.
    if (llvm::any_of(sizes, [](OpFoldResult size) {
          return getConstantIntValue(size).value_or(0) > tile::kMaxExtent;
        }))
      continue;
    GroupOp direct = createGroup(
        b, cast<RankedTensorType>(view.getType()), sizes, {}, [&](ValueRange) {
          return computeElement(b, view, createPositions(b, sizes.size()),
                                collapseInputs(b, view, producer));
        });
    tidy(direct);
    use.set(direct.getResult(0));
    llvm::Expected<Merged> merged =
        tryFusion(consumer, use.getOperandNumber(), FusionPhase::Paying);
    if (merged) {
      commitFusion(*merged, consumer, direct);
      eraseUnused(view);
      return merged->group;
    }
    llvm::consumeError(merged.takeError());
    use.set(view);
    eraseUnused(direct.getResult(0));
  }
  return nullptr;
}

bool tc::fuseByIndexing(Operation *function) {
  bool changed = false;
  // A step erases only ops that come earlier.
  for (Operation *op : getHostOps(function))
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      changed |= indexChain(insert);
  for (GroupOp group : getHostOps<GroupOp>(function)) {
    if (group.isOnMemory())
      continue;
    // Merges leave equal look-ups, and equal offsets.
    if (!group.getOps<LookupOp>().empty())
      tidy(group);
    while (inlineTable(group))
      changed = true;
    while ((group = inlineView(group)))
      changed = true;
  }
  return changed;
}
