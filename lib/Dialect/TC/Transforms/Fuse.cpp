//===- Fuse.cpp - Fewer, larger tc.fused ops ------------------------------===//

#include "tc/Dialect/TC/Fusion/Collapse.h"
#include "tc/Dialect/TC/Fusion/Conv.h"
#include "tc/Dialect/TC/Fusion/Fft.h"
#include "tc/Dialect/TC/Fusion/Rows.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCFUSE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// With the factors and the result, these fit a kernel's 4 KiB of parameters.
static constexpr size_t kMaxInputs = 16;

/// The factors of `producer`, seen from a user that reads it through `map`.
static SmallVector<Mapped> getFactorsThrough(FusedOp producer, AffineMap map) {
  // The order of a window's rows and columns is fixed.
  if (producer.getWindow())
    return getFactors(producer);
  unsigned k = map.getNumDims();
  AffineMap withK = map.shiftDims(1, k).insertResult(
      getAffineDimExpr(k, map.getContext()), map.getNumResults());
  return llvm::map_to_vector(getFactors(producer), [&](Mapped factor) {
    return Mapped{factor.value, factor.map.compose(withK)};
  });
}

/// Whether the schedule that was asked for can be met with a second product.
static bool hasRoomForTwoProducts(FusedOp op) {
  Type operand = getElementTypeOrSelf(op.getFactors().front());
  MatmulProblem problem{1, 1, 1, 1, operand, op.splitsF32(), 2};
  return !llvm::errorToBool(
      completeSchedule(problem, getChip(op), Schedule::of(op.getScheduleAttr()))
          .takeError());
}

/// Whether one kernel can hold the products of both ops.
static bool canShareKernel(FusedOp consumer, FusedOp producer, AffineMap map) {
  if (!map.isPermutation())
    return false;
  // A static 1 may broadcast, which would repeat the product.
  for (auto [size, dim] :
       llvm::zip(producer.getOutputType().getShape(), map.getResults()))
    if (size != consumer.getOutputType().getDimSize(
                    cast<AffineDimExpr>(dim).getPosition()))
      return false;
  if (consumer.getWindow() || producer.getWindow())
    return consumer.getFactors().empty() && map.isIdentity();
  if (consumer.getFactors().empty())
    return true;
  SmallVector<Mapped> own = getFactors(consumer),
                      other = getFactorsThrough(producer, map);
  auto weights = cast<ShapedType>(own[1].value.getType());
  return own.size() == 2 && other.size() == 2 && own[0] == other[0] &&
         weights.hasStaticShape() && weights == other[1].value.getType() &&

         llvm::all_of(llvm::seq(own[1].map.getNumDims()),
                      [&](unsigned dim) {
                        return own[1].map.isFunctionOfDim(dim) ==
                               other[1].map.isFunctionOfDim(dim);
                      }) &&
         consumer.getTf32() == producer.getTf32() &&
         consumer.getScheduleAttr() == producer.getScheduleAttr() &&
         hasRoomForTwoProducts(consumer);
}

/// Whether `consumer` may be empty while what it reads through `map` is not.
static bool maySkip(FusedOp consumer, AffineMap map) {
  return llvm::any_of(llvm::seq(map.getNumDims()), [&](unsigned dim) {
    return !map.isFunctionOfDim(dim) &&
           (consumer.dropsRow() ||
            consumer.getOutputType().getDimSize(dim) < 1);
  });
}

static bool canFuse(FusedOp consumer, Mapped input) {
  auto producer = input.value.getDefiningOp<FusedOp>();
  if (!producer || !canSharePositions(consumer, input))
    return false;
  if (!producer.getOps<AssertOp>().empty() && maySkip(consumer, input.map))
    return false;
  // A convolution cannot transpose its result, but should still round it first.
  if (isFree(consumer) && !input.map.isIdentity() &&
      followsConvolution(producer))
    return false;
  // The zeros of a window that pads are no elements of its input.
  for (FusedOp op : {consumer, producer})
    if (op.getWindow() && op.getFactors().empty())
      return false;
  if (!isFree(producer) &&
      !(producer.getTransforms().empty() && consumer.getTransforms().empty()))
    return canFuseWithTransforms(consumer, input);
  return isFree(producer) ||
         (producer->hasOneUse() &&
          consumer.getIns().size() + producer.getIns().size() <= kMaxInputs &&
          (producer.getFactors().empty() ||
           canShareKernel(consumer, producer, input.map)));
}

/// Replaces input `index` of `consumer` by its producer's operands and region.
static void fuseInput(FusedOp consumer, unsigned index) {
  Mapped fused = getInputs(consumer)[index];
  fused.map = sharePositions(consumer, fused);
  SmallVector<Mapped> factors = getFactors(consumer),
                      inputs = getInputs(consumer);
  auto producer = fused.value.getDefiningOp<FusedOp>();
  Block *body = consumer.getBody();
  BlockArgument replaced = body->getArgument(consumer.getNumProducts() + index);

  IRMapping mapping;
  ArrayRef<BlockArgument> arguments = producer.getBody()->getArguments();
  if (!producer.getFactors().empty()) {
    for (BlockArgument sum :
         llvm::reverse(arguments.take_front(producer.getNumProducts())))
      mapping.map(sum, body->insertArgument(consumer.getNumProducts(),
                                            sum.getType(), sum.getLoc()));
    llvm::append_range(factors,
                       llvm::drop_begin(getFactorsThrough(producer, fused.map),
                                        factors.empty() ? 0 : 1));
    consumer.setWindowAttr(producer.getWindowAttr());
    consumer.setGroupsAttr(producer.getGroupsAttr());
  }
  if (!producer.getFactors().empty() || !producer.getTransforms().empty()) {
    consumer.setTf32(producer.getTf32());
    consumer.setScheduleAttr(producer.getScheduleAttr());
    consumer->setLoc(producer.getLoc());
  }
  for (auto [input, element] :
       llvm::zip(getInputs(producer),
                 arguments.drop_front(producer.getNumProducts()))) {
    inputs.push_back({input.value, input.map.compose(fused.map)});
    mapping.map(element,
                body->addArgument(element.getType(), element.getLoc()));
  }
  OpBuilder b = OpBuilder::atBlockBegin(body);
  for (Operation &op : producer.getBody()->without_terminator()) {
    Operation *copy = renumber(b.clone(op, mapping), fused.map);
    mapping.map(op.getResults(), copy->getResults());
    if (auto transform = dyn_cast<DftOp>(copy))
      transform.setDim(fused.map.getDimPosition(transform.getDim()));
  }
  replaced.replaceAllUsesWith(mapping.lookupOrDefault(producer.getYielded()));
  // The consumer makes the assertions now, so they do not keep the producer.
  for (auto check : llvm::make_early_inc_range(producer.getOps<AssertOp>())) {
    check.replaceAllUsesWith(check.getValue());
    check.erase();
  }
  body->eraseArgument(replaced.getArgNumber());
  inputs.erase(inputs.begin() + index);
  setOperands(consumer, factors, inputs);
}

/// Some front ends index every size of 1 with 0, as if it were broadcast.
static AffineMap restoreUnitDims(AffineMap map, ShapedType input,
                                 ShapedType output) {
  if (input.getShape() != output.getShape() ||
      !map.isMinorIdentityWithBroadcasting())
    return map;
  for (auto [size, expr] : llvm::zip(input.getShape(), map.getResults()))
    if (expr == 0 && size != 1)
      return map;
  return AffineMap::getMultiDimIdentityMap(map.getNumDims(), map.getContext());
}

/// Drops unused and repeated inputs, so that the two sides of a diamond leave
/// their common producer with one use.
static void simplifyInputs(FusedOp op) {
  SmallVector<Mapped> inputs = getInputs(op);
  auto getElement = [&](size_t index) {
    return op.getBody()->getArgument(op.getNumProducts() + index);
  };
  for (Mapped &input : inputs)
    if (!op.getWindow() && !op.dropsRow())
      input.map =
          restoreUnitDims(input.map, cast<ShapedType>(input.value.getType()),
                          op.getOutputType());
  for (size_t index = inputs.size(); index-- > 0;) {
    size_t first = llvm::find_if(inputs,
                                 [&](Mapped other) {
                                   return other.value == inputs[index].value &&
                                          withoutUnitDims(other) ==
                                              withoutUnitDims(inputs[index]);
                                 }) -
                   inputs.begin();
    if (first != index)
      getElement(index).replaceAllUsesWith(getElement(first));
    if (!getElement(index).use_empty())
      continue;
    op.getBody()->eraseArgument(getElement(index).getArgNumber());
    inputs.erase(inputs.begin() + index);
  }
  setOperands(op, getFactors(op), inputs);
}

/// Reads a factor through the transposes and broadcasts that make it.
static bool foldFactorView(FusedOp op) {
  SmallVector<Mapped> factors = getFactors(op);
  for (Mapped &factor : factors) {
    auto view = factor.value.getDefiningOp<FusedOp>();
    auto element = view && isFree(view)
                       ? dyn_cast<BlockArgument>(view.getYielded())
                       : nullptr;
    if (!element || element.getOwner() != view.getBody())
      continue;
    // A window needs every dimension. It may have to repack its operand, which
    // is better done once for all users.
    if (op.getWindow() &&
        !(matchPermute(factor.value).first && view->hasOneUse()))
      continue;
    Mapped source = getInputs(view)[element.getArgNumber()];
    source.map = source.map.compose(factor.map);
    // The factor's own size along K is what ends the sum.
    if (!source.map.isFunctionOfDim(source.map.getNumDims() - 1))
      continue;
    // A batch that only one factor has may become the rows, which do not
    // broadcast.
    auto mayBroadcastAlone = [&](Mapped other) {
      return llvm::any_of(llvm::enumerate(other.map.getResults()),
                          [&](auto dim) {
                            return cast<ShapedType>(other.value.getType())
                                       .isDynamicDim(dim.index()) &&
                                   factor.map.getResultPosition(dim.value()) &&
                                   !source.map.getResultPosition(dim.value());
                          });
    };
    if (llvm::any_of(factors, [&](Mapped other) {
          return other != factor && mayBroadcastAlone(other);
        }))
      continue;
    factor = source;
    setOperands(op, factors, getInputs(op));
    return true;
  }
  return false;
}

/// Takes one step of growing `op` upwards.
static bool grow(FusedOp op) {
  for (auto [index, input] : llvm::enumerate(getInputs(op))) {
    if (canFuse(op, input)) {
      fuseInput(op, index);
      return true;
    }
  }
  return foldFactorView(op) || foldUnitReshape(op) || moveAboveExpand(op) ||
         collapseIntoRow(op) || moveAboveCollapse(op);
}

/// Erases the ops that make `values` if nothing uses them, and so on upwards.
static void eraseUnused(ValueRange values) {
  SetVector<Operation *> worklist;
  auto push = [&](ValueRange operands) {
    for (Value operand : operands)
      if (Operation *producer = operand.getDefiningOp())
        worklist.insert(producer);
  };
  push(values);
  while (!worklist.empty()) {
    Operation *next = worklist.pop_back_val();
    if (!isOpTriviallyDead(next))
      continue;
    push(next->getOperands());
    next->erase();
  }
}

/// Grows `op` as far as it goes. Use counts decide that, so what each step
/// leaves unused must go before the next.
static void fuseInto(FusedOp op) {
  for (bool changed = true; changed;) {
    SmallVector<Value> before(op.getMappedOperands());
    size_t inputs = op.getIns().size();
    simplifyInputs(op);
    changed = inputs != op.getIns().size() || grow(op);
    eraseUnused(before);
  }
}

namespace {
struct Fuse : tc::impl::TCFuseBase<Fuse> {
  void runOnOperation() override {
    // Users first, so that the branches of a diamond merge before its top.
    for (Block &block : getOperation().getBody())
      for (Operation *op = &block.back(); op; op = op->getPrevNode())
        if (auto fused = dyn_cast<FusedOp>(op); fused && fused.getResult())
          fuseInto(fused);
  }
};
} // namespace
