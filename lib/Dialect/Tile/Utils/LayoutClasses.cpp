//===- LayoutClasses.cpp - Solving the ops' layout rules ------------------===//

#include "tc/Dialect/Tile/Utils/LayoutClasses.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

LayoutClasses::LayoutClasses(KernelOp kernel) {
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { collect(op); });
}

void LayoutClasses::add(Value tile) {
  tiles.insert(tile);
  classes.insert(tile.getImpl());
}

void LayoutClasses::collect(Operation *op) {
  auto results = llvm::filter_to_vector(SmallVector<Value>(op->getResults()),
                                        isRegisterTile);
  for (Value result : results)
    add(result);
  auto tie = [&](OpOperand &use, Value tile) {
    if (!isRegisterTile(use.get()))
      return;
    add(use.get());
    ties.push_back({&use, tile});
  };

  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (auto [init, argument, result] :
         llvm::zip(loop.getInitArgsMutable(), loop.getRegionIterArgs(),
                   loop.getResults())) {
      if (!isRegisterTile(argument))
        continue;
      add(argument);
      join(argument, result);
      tie(init, argument);
    }
    return;
  }
  if (isa<scf::YieldOp>(op)) {
    for (auto [use, result] :
         llvm::zip(op->getOpOperands(), op->getParentOp()->getResults()))
      tie(use, result);
    return;
  }

  auto rule = dyn_cast<LayoutRuleOpInterface>(op);
  if (!rule && !op->hasTrait<OpTrait::Elementwise>())
    return;
  for (Value result : results)
    join(results.front(), result);
  bool keepsLayout = !rule || rule.keepsLayout();
  if (!keepsLayout)
    links.push_back(rule);
  Value leader = keepsLayout && !results.empty() ? results.front() : Value();
  for (OpOperand &use : rule ? rule.getTiedOperands() : op->getOpOperands()) {
    if (leader)
      tie(use, leader);
    else if (isRegisterTile(use.get()))
      leader = use.get();
  }
}

LayoutAttr LayoutClasses::propose(Value tile, LayoutAttr layout) {
  return layouts.try_emplace(classes.getLeaderValue(tile.getImpl()), layout)
      .first->second;
}

LayoutAttr LayoutClasses::find(Value tile) const {
  return layouts.lookup(classes.getLeaderValue(tile.getImpl()));
}

SmallVector<Value> LayoutClasses::getClass(Value tile) const {
  return llvm::to_vector_of<Value>(classes.members(tile.getImpl()));
}

void LayoutClasses::join(Value first, Value second) {
  LayoutAttr one = find(first), other = find(second);
  if (one && other && one != other)
    return;
  classes.unionSets(first.getImpl(), second.getImpl());
  if (one || other)
    propose(first, one ? one : other);
}

void LayoutClasses::joinUses() {
  // An accumulator keeps its layout all the way round its loop. What is
  // combined with it gives way.
  for (Tie tie : ties)
    if (isa<MmaOp, scf::YieldOp>(tie.use->getOwner()))
      join(tie.tile, tie.use->get());
  for (Tie tie : ties)
    join(tie.tile, tie.use->get());
}

void LayoutClasses::propagate() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (LayoutRuleOpInterface link : links) {
      Value operand = link.getTiedOperands().front().get(),
            result = link->getResult(0);
      LayoutAttr from = find(operand), to = find(result);
      if (!from == !to)
        continue;
      if (LayoutAttr inferred = from ? link.inferResultLayout(from)
                                     : link.inferOperandLayout(to)) {
        propose(from ? result : operand, inferred);
        changed = true;
      }
    }
  }
}

static void setLayout(Value tile, LayoutAttr layout) {
  RankedTensorType type =
      getRegisterType(layout, getTileElementType(tile.getType()));
  tile.setType(type);
  if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
    constant.setValueAttr(
        cast<SplatElementsAttr>(constant.getValue()).resizeSplat(type));
}

/// `tile` in `layout`. A relayout follows the definition, so that it stays
/// outside the loops that only use the tile.
static RelayoutOp createRelayout(Value tile, LayoutAttr layout) {
  ImplicitLocOpBuilder b(tile.getLoc(), tile.getContext());
  b.setInsertionPointAfterValue(tile);
  return RelayoutOp::create(b, layout, tile);
}

static void requireLayout(OpOperand &use, LayoutAttr layout) {
  Value tile = use.get();
  if (getLayout(tile.getType()) == layout)
    return;
  for (Operation *user : tile.getUsers())
    if (auto earlier = dyn_cast<RelayoutOp>(user);
        earlier && !earlier.getTransposed() &&
        getLayout(earlier.getType()) == layout &&
        earlier->getBlock() == tile.getParentBlock() &&
        earlier->isBeforeInBlock(
            earlier->getBlock()->findAncestorOpInBlock(*use.getOwner())))
      return use.set(earlier);
  use.set(createRelayout(tile, layout));
}

/// Makes an op that changes the layout obey its rule.
static LogicalResult repairLink(LayoutRuleOpInterface link) {
  Value result = link->getResult(0);
  LayoutAttr from = getLayout(link.getTiedOperands().front().get().getType()),
             to = getLayout(result.getType());
  if (LayoutAttr wanted = link.inferOperandLayout(to)) {
    for (OpOperand &use : link.getTiedOperands())
      requireLayout(use, wanted);
  } else if (LayoutAttr given = link.inferResultLayout(from)) {
    if (given == to)
      return success();
    setLayout(result, given);
    RelayoutOp relayout = createRelayout(result, to);
    result.replaceAllUsesExcept(relayout, relayout);
  } else if (!isa<RelayoutOp>(link)) {
    return link.emitOpError(
        "would move elements between threads; pass its operands through a "
        "buffer");
  }
  return success();
}

LogicalResult LayoutClasses::apply() {
  for (Value tile : tiles)
    setLayout(tile, find(tile));
  for (Tie tie : ties)
    requireLayout(*tie.use, find(tie.tile));
  return success(llvm::all_of(links, [](LayoutRuleOpInterface link) {
    return succeeded(repairLink(link));
  }));
}
