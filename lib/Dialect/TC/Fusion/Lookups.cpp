//===- Lookups.cpp - Fusing through index arithmetic ----------------------===//

#include "tc/Dialect/TC/Fusion/Lookups.h"

#include "tc/Dialect/TC/Fusion/Pieces.h"
#include "tc/Dialect/TC/Fusion/Pointwise.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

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
  return lookup.getSpeculative() || lookup.getType().isIntOrFloat();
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

/// Whether an operand that a primitive would otherwise fetch needs one of
/// `lookups`. Each tile of the kernel would compute those again.
static bool isInPrologue(GroupOp group, ArrayRef<LookupOp> lookups) {
  SmallVector<Value> operands;
  for (PrimitiveOpInterface primitive : group.getPrimitives())
    if (primitive.fetchesOperands())
      llvm::append_range(operands, primitive->getOperands());
  SetVector<Value> prologue = getBackwardSlice(operands);
  return llvm::any_of(
      lookups, [&](LookupOp lookup) { return prologue.contains(lookup); });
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
        (!isRematerializable(producer) &&
         (!isOnlyReader || isInPrologue(consumer, lookups) ||
          estimateGain(producer, count) < 0)) ||
        countArrays(consumer) + countArrays(producer) - 2 > kMaxArrays ||
        getLength(consumer) + std::ssize(lookups) * getLength(producer) >
            kMaxLength)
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
static GroupOp inlineView(GroupOp consumer, Overheads &overheads) {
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
    if (isPrologue ? indexes || isRematerializable(producer) ||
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
    llvm::Expected<Merged> merged = tryFusion(consumer, use.getOperandNumber(),
                                              FusionPhase::Paying, overheads);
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

bool tc::fuseByIndexing(Operation *function, Overheads &overheads) {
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
    while ((group = inlineView(group, overheads)))
      changed = true;
  }
  return changed;
}
