//===- ShareLaunches.cpp - Horizontal fusion ------------------------------===//

#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/SharedLaunch.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSHARELAUNCHES
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// A group moves past at most this many launches, which keeps the time linear
/// in the program.
static constexpr size_t kMostPassed = 12;
/// A group that moves keeps its tensors alive for longer. So it must be one for
/// which a launch counts: it may take as long as this many.
static constexpr double kMostMovedLaunches = 8;

/// The allocation, table, flag or argument that `memref` lies in. A result
/// that may overwrite an argument counts as that. Null if a loop or a branch
/// picks one.
static Value getBuffer(Value memref) {
  while (Operation *op = memref.getDefiningOp()) {
    if (isa<memref::AllocOp, TableOp, AssertionFlagOp>(op))
      return memref;
    if (!isa<ViewLikeOpInterface, memref::ExtractStridedMetadataOp>(op))
      return {};
    memref = op->getOperand(0);
  }
  auto argument = cast<BlockArgument>(memref);
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  if (!function)
    return {};
  auto inPlace = function->getAttrOfType<DenseI64ArrayAttr>(kInPlaceAttrName);
  // The results are the last arguments.
  int64_t fromEnd = function.getNumArguments() - argument.getArgNumber();
  if (!inPlace || fromEnd > inPlace.size() ||
      inPlace[inPlace.size() - fromEnd] < 0)
    return argument;
  return function.getArgument(inPlace[inPlace.size() - fromEnd]);
}

namespace {
/// The buffers that some ops read and write. A null one stands for any.
struct Accesses {
  void add(Operation *root) {
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto declared = dyn_cast<MemoryEffectOpInterface>(op);
      if (!declared && !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
        written.insert(Value());
      if (!declared)
        return WalkResult::advance();
      // An effect without a value is a check.
      SmallVector<MemoryEffects::EffectInstance> effects;
      declared.getEffects(effects);
      for (const MemoryEffects::EffectInstance &effect : effects)
        if (Value memref = effect.getValue();
            memref && !isa<MemoryEffects::Allocate>(effect.getEffect()))
          (isa<MemoryEffects::Read>(effect.getEffect()) ? read : written)
              .insert(getBuffer(memref));
      return WalkResult::skip();
    });
  }
  void add(const Accesses &other) {
    read.insert_range(other.read);
    written.insert_range(other.written);
  }

  bool empty() const { return read.empty() && written.empty(); }
  bool conflictsWith(const Accesses &other) const {
    return meet(written, other.written) || meet(written, other.read) ||
           meet(read, other.written);
  }

private:
  using Buffers = llvm::SmallDenseSet<Value, 8>;

  static bool meet(const Buffers &first, const Buffers &second) {
    return !second.empty() && llvm::any_of(first, [&](Value buffer) {
      return !buffer || second.contains(buffer) || second.contains(Value());
    });
  }

  Buffers read, written;
};

/// A launch, or another op of the host that accesses memory.
struct Step {
  /// Empty unless they can share their launch.
  SmallVector<GroupOp> groups;
  Accesses accesses;
  size_t arrays = 0;
  int64_t length = 0;
  double bytes = 0;

  explicit Step(Operation *op) {
    accesses.add(op);
    auto group = dyn_cast<GroupOp>(op);
    if (!group || group->hasAttr(kLaunchAttrName) || !canShareLaunch(group))
      return;
    groups.push_back(group);
    arrays = countArrays(group);
    length = getLength(group);
    bytes = guessBytes(group);
  }

  /// Whether one kernel can hold both.
  bool fits(const Step &other) const {
    return !groups.empty() && !other.groups.empty() &&
           haveSameBlocks(groups.front(), other.groups.front()) &&
           arrays + other.arrays <= kMaxArrays &&
           length + other.length <= kMaxLength &&
           !accesses.conflictsWith(other.accesses);
  }

  /// Whether its groups may run on the other side of `passed`.
  bool canPass(ArrayRef<Step> passed) const {
    const Chip &chip = getChip(groups.front());
    bool isSmall = getMemoryClocks(chip, bytes) <=
                   kMostMovedLaunches * getLaunchClocks(chip);
    return llvm::all_of(passed, [&](const Step &other) {
      return isSmall && !accesses.conflictsWith(other.accesses);
    });
  }

  void append(const Step &other) {
    groups.append(other.groups);
    accesses.add(other.accesses);
    arrays += other.arrays;
    length += other.length;
    bytes += other.bytes;
  }
};
} // namespace

/// Adds to `ops` what must move with `op` to right after `place`, and then
/// `op`. Fails unless that is only arithmetic, views and allocations.
static bool findNeeded(Operation *op, Operation *place,
                       SetVector<Operation *> &ops) {
  SetVector<Value> operands(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), operands);
  for (Value operand : operands) {
    Operation *maker = operand.getDefiningOp();
    if (!maker || maker->getBlock() != place->getBlock() ||
        maker->isBeforeInBlock(place) || ops.contains(maker))
      continue;
    if (!(isa<memref::AllocOp>(maker) || isMemoryEffectFree(maker)) ||
        !findNeeded(maker, place, ops))
      return false;
  }
  ops.insert(op);
  return true;
}

/// Lets the last of `steps` join the nearest launch that it can. That launch
/// moves down to it, or else it moves up.
static void joinLast(SmallVectorImpl<Step> &steps) {
  Step &last = steps.back();
  for (size_t count = 0; count <= kMostPassed && count + 1 < steps.size();
       ++count) {
    Step *other = &last - 1 - count;
    ArrayRef<Step> passed(other + 1, count);
    if (!other->fits(last))
      continue;
    SetVector<Operation *> needed;
    if (other->canPass(passed)) {
      for (GroupOp group : other->groups)
        group->moveBefore(last.groups.front());
      other->append(last);
      last = std::move(*other);
      steps.erase(other);
      return;
    }
    if (Operation *place = other->groups.back();
        last.canPass(passed) &&
        findNeeded(last.groups.front(), place, needed)) {
      for (Operation *op : needed)
        op->moveAfter(std::exchange(place, op));
      other->append(last);
      steps.pop_back();
      return;
    }
  }
}

namespace {
struct ShareLaunches : tc::impl::TCShareLaunchesBase<ShareLaunches> {
  void runOnOperation() override {
    Builder b(&getContext());
    // A group that has its launch already keeps it.
    int64_t launches = 0;
    for (GroupOp group : getHostOps<GroupOp>(getOperation()))
      if (auto given = group->getAttrOfType<IntegerAttr>(kLaunchAttrName))
        launches = std::max(launches, given.getValue().getSExtValue() + 1);
    for (Block *block : getHostBlocks(getOperation())) {
      SmallVector<Step, 0> steps;
      for (Operation &op : llvm::make_early_inc_range(*block)) {
        if (Step step(&op); !step.accesses.empty()) {
          steps.push_back(std::move(step));
          joinLast(steps);
        }
      }
      for (const Step &step : steps) {
        if (step.groups.size() < 2)
          continue;
        for (GroupOp group : step.groups)
          group->setAttr(kLaunchAttrName, b.getI64IntegerAttr(launches));
        ++launches;
      }
    }
  }
};
} // namespace
