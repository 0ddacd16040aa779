//===- Fuse.cpp - Merge groups into their users ---------------------------===//

#include "tc/Dialect/TC/Fusion/Collapse.h"
#include "tc/Dialect/TC/Fusion/Lookups.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Elements.h"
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
          refuse(producer, "a reshape or a slice lies between the two");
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

struct Fuse : tc::impl::TCFuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    Overheads overheads;
    SmallVector<Block *> blocks = getHostBlocks(getOperation());
    do {
      for (FusionPhase phase : {FusionPhase::Free, FusionPhase::Paying})
        for (Block *block : llvm::reverse(blocks))
          fuse(*block, phase, /*explains=*/false, overheads);
    } while (fuseByIndexing(getOperation(), overheads));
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
