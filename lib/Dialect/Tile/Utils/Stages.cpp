//===- Stages.cpp - Software pipelining as attributes ---------------------===//

#include "tc/Dialect/Tile/Utils/Stages.h"

#include "tc/Dialect/Tile/Utils/Roles.h"

#include "mlir/Transforms/RegionUtils.h"

#include <map>

using namespace mlir;
using namespace mlir::tile;

static std::optional<int64_t> getNumber(Operation *op, StringRef name) {
  auto number = op->getAttrOfType<IntegerAttr>(name);
  return number ? std::optional(number.getValue().getSExtValue())
                : std::nullopt;
}

std::optional<int64_t> tile::getPresetStage(Operation *op) {
  return getNumber(op, kStageAttrName);
}

int64_t tile::getStage(Operation *op) { return getPresetStage(op).value_or(0); }

bool tile::hasLateOps(scf::ForOp loop) {
  return llvm::any_of(*loop.getBody(),
                      [](Operation &op) { return getStage(&op) > 0; });
}

bool tile::dropStages(scf::ForOp loop) {
  bool changed = false;
  for (Operation &op : *loop.getBody())
    changed |= op.removeAttr(kStageAttrName) != nullptr;
  return changed;
}

void tile::setStage(Operation *op, int64_t stage) {
  op->setAttr(kStageAttrName, Builder(op).getI64IntegerAttr(stage));
}

bool tile::isRepeatable(Operation *op) {
  return !op->hasAttr(kStageAttrName) && op->getNumRegions() == 0 &&
         op->getNumResults() > 0 && isMemoryEffectFree(op) &&
         (op->hasTrait<OpTrait::ConstantLike>() ||
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>));
}

/// Whether `op` counts for `tile.order`. One with a role will leave the loop.
static bool isLandmark(Operation &op) {
  return getStage(&op) == 0 && !isRepeatable(&op) &&
         !op.hasAttr(kOrderAttrName) && getRoleNumber(&op) == 0;
}

void tile::runBefore(Operation *op, Operation *anchor) {
  op->setAttr(kOrderAttrName,
              Builder(op).getI64IntegerAttr(std::count_if(
                  op->getBlock()->begin(), anchor->getIterator(), isLandmark)));
}

SmallVector<Operation *> tile::getTrip(Block &body) {
  // Ops with one key stay in the order in which they were inserted.
  std::multimap<std::pair<int64_t, bool>, Operation *> placed;
  int64_t passed = 0;
  for (Operation &op : body.without_terminator()) {
    if (isRepeatable(&op))
      continue;
    placed.emplace(std::pair(getNumber(&op, kOrderAttrName).value_or(passed),
                             isLandmark(op)),
                   &op);
    passed += isLandmark(op);
  }
  return llvm::to_vector(llvm::make_second_range(placed));
}

scf::ForOp tile::getContinuedLoop(scf::ForOp loop) {
  auto isOutermost = [](Operation *op) {
    return isa<KernelOp, RolesOp>(op->getParentOp());
  };
  if (!loop->getParentOfType<KernelOp>().getPersistent())
    return nullptr;
  if (isOutermost(loop))
    return loop;
  auto work = dyn_cast<scf::ForOp>(loop->getParentOp());
  return work && isOutermost(work) && isZeroInteger(loop.getLowerBound()) &&
                 isOneInteger(loop.getStep()) &&
                 getConstantIntValue(loop.getUpperBound()).value_or(0) > 0
             ? work
             : nullptr;
}

SetVector<Value> tile::getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

bool tile::canRunEarly(Operation *op, scf::ForOp outer, scf::ForOp inner,
                       function_ref<bool(Operation *)> isSafe) {
  SetVector<Value> needed = getInputs(op);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (isa<RingType, TensorType>(value.getType()) ||
        outer.isDefinedOutsideOfLoop(value) ||
        value == outer.getInductionVar() || value == inner.getInductionVar())
      continue;
    Operation *maker = value.getDefiningOp();
    if (!maker || !isRepeatable(maker) || !isSafe(maker))
      return false;
    needed.insert_range(maker->getOperands());
  }
  return true;
}

bool tile::hasRoomToOverlap(const tc::Chip &chip, int64_t warps,
                            int64_t registers) {
  constexpr int64_t kSpareRegisters = 32;
  return registers + kSpareRegisters <=
         RolePlan::get(chip, warps).computeRegisters;
}
