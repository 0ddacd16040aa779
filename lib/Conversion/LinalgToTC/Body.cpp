//===- Body.cpp - The body of a linalg op, as a region --------------------===//

#include "Body.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

static void expandApply(affine::AffineApplyOp op) {
  OpBuilder b(op);
  std::optional<SmallVector<Value, 8>> results =
      affine::expandAffineMap(b, op.getLoc(), op.getMap(), op.getOperands());
  if (!results)
    return;
  op.replaceAllUsesWith(results->front());
  op.erase();
}

bool tc::hasAssertions(linalg::LinalgOp op) {
  return !op.getBlock()->getOps<cf::AssertOp>().empty();
}

/// A kernel computes whole tiles, so each assertion of `op` is made to hold
/// past the ends of its loops.
static void confineAssertions(linalg::LinalgOp op) {
  if (!hasAssertions(op))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> sizes;
  for (Range range : op.createLoopRanges(b, op.getLoc()))
    sizes.push_back(
        getValueOrCreateConstantIndexOp(b, op.getLoc(), range.size));
  Value holds = arith::ConstantIntOp::create(b, 1, 1);

  b.setInsertionPointToStart(op.getBlock());
  tile::Int isInside(b, holds);
  for (auto [loop, size] : llvm::enumerate(sizes))
    isInside =
        isInside & (tile::Int(b, linalg::IndexOp::create(b, loop)) < size);
  for (auto check : op.getBlock()->getOps<cf::AssertOp>()) {
    b.setInsertionPoint(check);
    check.getArgMutable().set(
        isInside.select(tile::Int(b, check.getArg()), holds));
  }
}

LogicalResult tc::prepareBody(linalg::LinalgOp op) {
  op.walk(expandApply);
  confineAssertions(op);
  Block *body = op.getBlock();
  auto isOutside = [&](Value value) { return value.getParentBlock() != body; };
  for (Operation &nested :
       llvm::make_early_inc_range(body->without_terminator())) {
    if (nested.getName().getStringRef() == "ub.poison")
      return refuse(&nested, "it has no value", "use an arith.constant");
    if (isa<cf::AssertOp, linalg::IndexOp, tensor::ExtractOp>(nested) ||
        isScalarComputation(&nested))
      continue;
    bool givesIndex =
        nested.getNumResults() == 1 && nested.getResult(0).getType().isIndex();
    // Sizes are the host's to compute.
    if (givesIndex && nested.getNumRegions() == 0 &&
        llvm::all_of(nested.getOperands(), isOutside))
      nested.moveBefore(op);
    else if (!givesIndex || !nested.hasTrait<OpTrait::Elementwise>())
      return refuse(&nested, "it is not elementwise arithmetic",
                    "write the body with arith, math and complex ops on "
                    "scalars, with tensor.extract for a load, arith.select for "
                    "a branch and a reduction for a loop");
  }
  return success();
}

DenseSet<Value> tc::getRunningValues(linalg::LinalgOp op) {
  DenseSet<Value> running;
  running.insert_range(op.getRegionOutputArgs());
  for (Operation &nested : *op.getBlock())
    if (llvm::any_of(nested.getOperands(),
                     [&](Value operand) { return running.contains(operand); }))
      running.insert_range(nested.getResults());
  return running;
}

SmallVector<SmallVector<OpOperand *>> tc::getResultSets(linalg::LinalgOp op) {
  // Each array takes some of a kernel's 4 KiB of parameters.
  constexpr size_t kMaxResults = 8;
  // An assertion is made on the way to a result.
  bool needsAll = op->use_empty() && hasAssertions(op);
  SmallVector<SmallVector<OpOperand *>> sets;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    if (!needsAll && op.getTiedOpResult(&init).use_empty())
      continue;
    auto *set = llvm::find_if(sets, [&](ArrayRef<OpOperand *> others) {
      return others.size() < kMaxResults &&
             op.getMatchingIndexingMap(others.front()) ==
                 op.getMatchingIndexingMap(&init);
    });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(&init);
  }
  return sets;
}

GroupOp tc::createResults(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                          ArrayRef<OpOperand *> inits, ValueRange sizes,
                          ArrayRef<Mapped> inputs, MultiBodyBuilder body,
                          MutableArrayRef<Value> results) {
  SmallVector<OpFoldResult> mixed = getAsOpFoldResult(sizes);
  SmallVector<Type> types;
  for (OpOperand *init : inits) {
    types.push_back(init->get().getType());
    for (auto [size, known] : llvm::zip(mixed, op.getShape(init)))
      if (ShapedType::isStatic(known))
        size = b.getIndexAttr(known);
  }
  SmallVector<AffineMap> maps(inits.size(), whole(inits.front()->get()).map);
  GroupOp group = createGroup(b, types, {}, maps, mixed, inputs, body);
  for (auto [init, result] : llvm::zip(inits, group.getResults()))
    results[op.getTiedOpResult(init).getResultNumber()] = result;
  return group;
}

ScalarBody::ScalarBody(linalg::LinalgOp op, ValueRange wanted,
                       AffineMap toLoops)
    : wanted(wanted), toLoops(toLoops) {
  DenseSet<Value> used(wanted.begin(), wanted.end());
  for (Operation &nested : llvm::reverse(*op.getBlock())) {
    if (!isa<cf::AssertOp>(nested) &&
        llvm::none_of(nested.getResults(),
                      [&](Value result) { return used.contains(result); }))
      continue;
    needed.push_back(&nested);
    used.insert_range(nested.getOperands());
  }
  for (auto [operand, argument] :
       llvm::zip(op->getOpOperands(), op.getBlock()->getArguments())) {
    if (!isa<TensorType>(operand.get().getType())) {
      mapping.map(argument, operand.get());
    } else if (used.contains(argument)) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      inputs.push_back(
          {operand.get(), map.replaceDimsAndSymbols(toLoops.getResults(), {},
                                                    toLoops.getNumDims(), 0)});
      arguments.push_back(argument);
    }
  }
}

bool ScalarBody::usesIndex(AffineExpr dim) const {
  return llvm::any_of(needed, [&](Operation *op) {
    auto index = dyn_cast<linalg::IndexOp>(op);
    return index && toLoops.getResult(index.getDim()) == dim;
  });
}

SmallVector<Value> ScalarBody::emit(ImplicitLocOpBuilder &b,
                                    ValueRange elements) {
  mapping.map(arguments, elements);
  Location whole = b.getLoc();
  SmallVector<cf::AssertOp> checks;
  for (Operation *op : llvm::reverse(needed)) {
    b.setLoc(op->getLoc());
    if (auto check = dyn_cast<cf::AssertOp>(op))
      checks.push_back(check);
    else
      emit(b, op);
  }
  b.setLoc(whole);
  auto values =
      llvm::map_to_vector(wanted, [&](Value value) { return get(b, value); });
  for (cf::AssertOp check : checks)
    values[0] = createAssert(b, check, get(b, check.getArg()), values[0]);
  return values;
}

Value ScalarBody::get(ImplicitLocOpBuilder &b, Value scalar) {
  return lookupWithoutIndex(b, scalar, mapping);
}

void ScalarBody::emit(ImplicitLocOpBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    auto dim = dyn_cast<AffineDimExpr>(toLoops.getResult(index.getDim()));
    mapping.map(result, dim ? createIndex(b, dim.getPosition())
                            : Value(arith::ConstantIntOp::create(b, 0, 64)));
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    auto indices = llvm::map_to_vector(
        extract.getIndices(), [&](Value index) { return get(b, index); });
    mapping.map(result, createLookup(b, extract.getTensor(), indices));
  } else {
    cloneWithoutIndex(b, op, mapping);
  }
}
