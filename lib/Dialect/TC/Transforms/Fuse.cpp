//===- Fuse.cpp - Merge groups into their users ---------------------------===//

#include "tc/Dialect/TC/Fusion/Collapse.h"
#include "tc/Dialect/TC/Fusion/Lookups.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/Fusion/Views.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Groups.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCFUSE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Grows one group upwards, as far as it goes.
class Grower {
public:
  Grower(GroupOp group, FusionPhase phase, bool explains, Overheads &overheads)
      : group(group), phase(phase), explains(explains), overheads(overheads) {}

  /// Returns the op from which to go on upwards.
  Operation *run() {
    // Any op after the group may move, so this one marks the place.
    OpBuilder after(group->getNextNode());
    Operation *mark = UnrealizedConversionCastOp::create(
        after, group.getLoc(), TypeRange(), ValueRange());
    // Use counts decide, so what a step leaves unused must go before the next.
    for (bool changed = true; changed;) {
      SmallVector<Value> before(group.getIns());
      simplify(group);
      changed = before.size() != group.getIns().size();
      if (!changed && mergeProducer()) {
        changed = true;
        continue;
      }
      changed = changed || moveReshape(group);
      eraseUnused(before);
    }
    for (auto &[producer, why] : refusals)
      emitRemark(group.getLoc(), "this op is not fused with a producer: ")
              .append(why)
              .attachNote(producer)
          << "the producer is here";
    // Users that have moved behind the group are still to be visited.
    Operation *last = mark->getPrevNode();
    mark->erase();
    return last == group ? group->getPrevNode() : last;
  }

private:
  bool mergeProducer() {
    refusals.clear();
    // A GEMM's operands come last, so that two GEMMs still show the same A.
    for (bool fetched : {false, true}) {
      for (auto [edge, input] : llvm::enumerate(group.getIns())) {
        auto producer = skipViews(input).getDefiningOp<GroupOp>();
        if (!producer ||
            isFetched(group.getBody()->getArgument(edge)) != fetched)
          continue;
        if (producer != input.getDefiningOp()) {
          refuse(producer, "it sees the producer's result in another shape");
          continue;
        }
        llvm::Expected<Merged> merged =
            tryFusion(group, edge, phase, overheads);
        if (merged) {
          commitFusion(*merged, group, producer);
          group = merged->group;
          return true;
        }
        refuse(producer, llvm::toString(merged.takeError()));
      }
    }
    for (Value table : getTables(group))
      if (auto producer = skipViews(table).getDefiningOp<GroupOp>())
        refuse(producer, "it reads the producer at computed indices, where "
                         "that cannot be computed again or would not pay");
    return false;
  }

  void refuse(GroupOp producer, const Twine &why) {
    if (explains)
      refusals.emplace_back(producer.getLoc(), why.str());
  }

  GroupOp group;
  FusionPhase phase;
  bool explains;
  Overheads &overheads;
  SmallVector<std::pair<Location, std::string>> refusals;
};
} // namespace

/// Whether `group` would gain by sharing `input` with a sibling: it is all that
/// a reduction sweeps, or the A of a GEMM.
static bool wantsSibling(GroupOp group, unsigned input) {
  BlockArgument element = group.getBody()->getArgument(input);
  if (Gemm gemm(group); gemm)
    return !gemm.getWindow() && element == gemm.getElement(0);
  GroupDims dims(group);
  return sweeps(group) && !fetches(group) &&
         dims.of(element).contains(dims.getSwept());
}

/// Merges `group` with an earlier group of its kind that reads one of its
/// inputs. Returns the merged group, or null.
static GroupOp mergeSibling(GroupOp group, Overheads &overheads) {
  auto isAlike = [&](GroupOp other) {
    return other && !other.isOnMemory() && sweeps(other) == sweeps(group) &&
           fetches(other) == fetches(group);
  };
  if (group.isOnMemory())
    return nullptr;
  for (auto [index, input] : llvm::enumerate(group.getIns())) {
    if (!wantsSibling(group, index))
      continue;
    size_t tries = 0;
    for (Operation *user : input.getUsers()) {
      auto other = dyn_cast<GroupOp>(user);
      if (!isAlike(other) || other->getBlock() != group->getBlock() ||
          !other->isBeforeInBlock(group))
        continue;
      if (++tries > kMaxArrays)
        break;
      if (std::optional<Merged> merged = llvm::expectedToOptional(
              trySiblingFusion(group, other, index, overheads))) {
        commitFusion(*merged, group, other);
        return merged->group;
      }
    }
  }
  return nullptr;
}

/// Lets reductions of one tensor share its loads, and products of one A their
/// launch. Returns whether any did.
static bool fuseSiblings(Operation *function, Overheads &overheads) {
  bool changed = false;
  // A merge erases only the group itself and earlier ops.
  for (GroupOp group : getHostOps<GroupOp>(function))
    while ((group = mergeSibling(group, overheads)))
      changed = true;
  return changed;
}

namespace {
struct Fuse : tc::impl::TCFuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    Overheads overheads;
    SmallVector<Block *> blocks = getHostBlocks(getOperation());
    for (Block *block : blocks)
      bypassViews(*block);
    do {
      for (FusionPhase phase : {FusionPhase::Free, FusionPhase::Paying})
        for (Block *block : llvm::reverse(blocks))
          fuse(*block, phase, /*explains=*/false, overheads);
    } while (fuseByIndexing(getOperation(), overheads) ||
             fuseSiblings(getOperation(), overheads));
    // Only the refusals that are left at the end are worth a remark.
    if (explain)
      for (Block *block : llvm::reverse(blocks))
        fuse(*block, FusionPhase::Paying, /*explains=*/true, overheads);
  }

  /// Users come first, so that the branches of a diamond merge before its top.
  static void fuse(Block &block, FusionPhase phase, bool explains,
                   Overheads &overheads) {
    for (Operation *op = &block.back(); op;) {
      auto group = dyn_cast<GroupOp>(op);
      op = group && !group.isOnMemory()
               ? Grower(group, phase, explains, overheads).run()
               : op->getPrevNode();
    }
  }
};
} // namespace
