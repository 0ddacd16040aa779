//===- SelectSchedule.cpp - Complete the schedule of each group -----------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Strategies/Problem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Rehearsal.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSELECTSCHEDULE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

namespace {
/// One copy of a group, and the first and the last size of each of its ranges.
struct Branch {
  ScheduleAttr schedule;
  SmallVector<std::pair<int64_t, int64_t>> ranges;

  bool isOpenEnded() const { return ranges.back().second == INT64_MAX; }
};
} // namespace

/// Ranges with one schedule share a branch. The open-ended one comes last.
static SmallVector<Branch> getBranches(const Variants &variants) {
  SmallVector<Branch> branches;
  int64_t before = -1;
  for (auto [last, schedule] : variants.ranges) {
    Branch *branch = llvm::find_if(branches, [&](const Branch &other) {
      return schedule && other.schedule == schedule;
    });
    if (branch == branches.end())
      branch = &branches.emplace_back(Branch{schedule});
    branch->ranges.emplace_back(std::exchange(before, last) + 1, last);
  }
  Branch *open = llvm::find_if(branches, std::mem_fn(&Branch::isOpenEnded));
  std::rotate(open, open + 1, branches.end());
  return branches;
}

/// Puts a copy of `group` in an `scf.if` for each branch but the last, which
/// `group` itself takes.
static SmallVector<GroupOp> createBranches(GroupOp group, unsigned dim,
                                           ArrayRef<Branch> branches) {
  SmallVector<GroupOp> copies;
  ImplicitLocOpBuilder b(group.getLoc(), group);
  for (const Branch &branch : branches.drop_back()) {
    SmallVector<OpFoldResult> sizes = group.getMixedSizes();
    Int size(b, getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[dim]));
    // The bound then shows in the definition of the size, for the schedule.
    if (!branch.schedule)
      sizes[dim] = Value(size.minSigned(branch.ranges.back().second));
    std::optional<Int> isTaken;
    for (auto [first, last] : branch.ranges) {
      // An earlier branch has taken the sizes below a range with no schedule.
      int64_t start = branch.schedule ? first : 0;
      Int isInside = size - start < last - start + 1;
      isTaken = isTaken ? *isTaken | isInside : isInside;
    }
    auto fork = scf::IfOp::create(b, *isTaken, /*withElseRegion=*/true);
    b.setInsertionPointToStart(fork.thenBlock());
    setMixedSizes(copies.emplace_back(cast<GroupOp>(b.clone(*group))), sizes);
    group->moveBefore(fork.elseYield());
    b.setInsertionPoint(group);
  }
  copies.push_back(group);
  return copies;
}

static void explainBranch(GroupOp copy, const Branch &branch) {
  InFlightDiagnostic remark = emitRemark(copy.getLoc(), "chose ")
                              << branch.schedule << " for a dynamic size of ";
  llvm::ListSeparator separator;
  for (auto [first, last] : branch.ranges) {
    remark << StringRef(separator) << first;
    if (last == INT64_MAX)
      remark << " or more";
    else if (last > first)
      remark << " to " << last;
  }
}

namespace {
/// What the pass keeps for one function.
struct Memory {
  /// A model's layers repeat a few problems, which are searched once each.
  llvm::StringMap<ScheduleAttr> chosen;
  llvm::StringMap<Variants> variants;
  /// No workspace can be planned for a size among these.
  DenseSet<Value> late;
};

struct SelectSchedule : tc::impl::TCSelectScheduleBase<SelectSchedule> {
  using Base::Base;

  LogicalResult choose(GroupOp group, Memory &memory, bool isVariant) const {
    std::optional<std::string> problem = describeProblem(group);
    if (ScheduleAttr known =
            problem ? memory.chosen.lookup(*problem) : nullptr) {
      group.setScheduleAttr(known);
      return success();
    }
    const KernelStrategy &strategy = getStrategy(group);
    FailureOr<SmallVector<ScheduleAttr>> ranked =
        strategy.rankSchedules(group, /*count=*/1);
    if (failed(ranked))
      return failure();
    ScheduleAttr given = group.getScheduleAttr();
    group.setScheduleAttr(ranked->front());
    if (problem)
      memory.chosen[*problem] = ranked->front();
    if (!isVariant &&
        (explainGiven || (explain && !(given && !given.getTile().empty()))))
      strategy.explain(group);
    return success();
  }

  /// The variants of `group`, and whether no group has had them before.
  static std::pair<Variants, bool> findVariants(GroupOp group, Memory &memory) {
    if (group.getSizes().empty())
      return {};
    const KernelStrategy &strategy = getStrategy(group);
    std::optional<std::string> problem = describeProblem(group);
    if (!problem)
      return {strategy.specialize(group), true};
    if (llvm::any_of(group.getSizes(),
                     [&](Value size) { return memory.late.contains(size); }))
      return {};
    // The problem has neither the numbers of the dimensions nor their bounds.
    for (OpFoldResult size : group.getMixedSizes())
      if (auto value = dyn_cast<Value>(size))
        *problem +=
            llvm::formatv(" {0}:{1}", guessSize(value), getUpperBound(value));
      else
        *problem += " static";
    auto [entry, isNew] = memory.variants.try_emplace(*problem);
    if (isNew)
      entry->second = strategy.specialize(group);
    return {entry->second, isNew};
  }

  LogicalResult select(GroupOp group, Memory &memory) const {
    if (failed(verifyLowerable(group)))
      return failure();
    const KernelStrategy &strategy = getStrategy(group);
    auto [variants, isNew] = findVariants(group, memory);
    if (variants.ranges.empty())
      variants.ranges.push_back({INT64_MAX, nullptr});
    SmallVector<Branch> branches = getBranches(variants);
    for (auto [copy, branch] : llvm::zip_equal(
             createBranches(group, variants.dim, branches), branches)) {
      if (branch.schedule)
        copy.setScheduleAttr(branch.schedule);
      if (branch.schedule && isNew && (explain || explainGiven))
        explainBranch(copy, branch);
      if (failed(choose(copy, memory, branch.schedule != nullptr)))
        return failure();
      if (GroupOp next = strategy.prepare(copy);
          next && failed(select(next, memory)))
        return failure();
    }
    return success();
  }

  void runOnOperation() override {
    Memory memory{.late = findLateValues(getOperation())};
    for (GroupOp group : getHostOps<GroupOp>(getOperation()))
      if (failed(select(group, memory)))
        signalPassFailure();
  }
};
} // namespace
