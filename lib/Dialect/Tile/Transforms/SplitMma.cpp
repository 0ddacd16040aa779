//===- SplitMma.cpp - Products as steps along K ---------------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/IR/RegisterHints.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/Pieces.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESPLITMMA
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Products that can all move down to the last of them.
using ProductGroup = SmallVector<MmaOp>;

static bool canJoin(const ProductGroup &group, MmaOp next) {
  auto isUsedLater = [&](MmaOp mma) {
    return llvm::all_of(mma->getUsers(), [&](Operation *user) {
      return next->isBeforeInBlock(
          next->getBlock()->findAncestorOpInBlock(*user));
    });
  };
  MmaOp last = group.back();
  return last.getK() == next.getK() && last.getStepK() == next.getStepK() &&
         keepsBuffers(last, next) && llvm::all_of(group, isUsedLater);
}

/// The piece of an operand that the step at `k` multiplies, in registers.
static Value getFragment(ImplicitLocOpBuilder &b, MmaOp mma, int index,
                         int64_t k) {
  Value operand = mma->getOperand(index);
  Coord shape = getTileShape(operand.getType()), offsets{0, 0};
  shape[1 - index] = mma.getStepK();
  offsets[1 - index] = k;
  if (!isa<BufferType>(operand.getType()))
    return PieceBuilder(b, offsets, shape).get(operand);
  auto type = RankedTensorType::get(shape, mma.getOperandElementType(index));
  bool isKMajor =
      cast<BufferType>(operand.getType()).getLayout().getMinor() != index;
  return ReadOp::create(b,
                        type.cloneWithEncoding(WarpTiling(mma).getOperandLayout(
                            index, type, isKMajor)),
                        operand, offsets);
}

/// The MMAs are interleaved, so that a piece which they share is soon dead.
static void split(ProductGroup &group) {
  MmaOp last = group.back();
  ImplicitLocOpBuilder b(last.getLoc(), last);
  auto sums = llvm::map_to_vector(group, [&](MmaOp mma) -> Value {
    if (mma.getPromote())
      return arith::ConstantOp::create(b, b.getZeroAttr(mma.getType()));
    return mma.getAcc();
  });
  for (int64_t k = 0; k < last.getK(); k += last.getStepK()) {
    for (auto [mma, sum] : llvm::zip(group, sums)) {
      Value lhs = getFragment(b, mma, 0, k);
      Value rhs = getFragment(b, mma, 1, k);
      sum = MmaOp::create(b, lhs, rhs, sum, /*async=*/false, /*promote=*/false,
                          mma.getPerWarp(), mma.getNibbles(),
                          mma.getUnsignedA(), mma.getUnsignedB());
      if (Attribute barrier = mma->getAttr(kScheduleBarrierAttrName);
          barrier && k == 0)
        sum.getDefiningOp()->setAttr(kScheduleBarrierAttrName, barrier);
    }
  }
  for (auto [mma, sum] : llvm::zip(group, sums)) {
    if (mma.getPromote())
      sum = arith::AddFOp::create(b, mma.getAcc(), sum);
    mma.replaceAllUsesWith(sum);
    mma.erase();
  }
}

namespace {
struct SplitMma : tile::impl::TileSplitMmaBase<SplitMma> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (failed(requireLayouts(kernel)))
      return signalPassFailure();
    SmallVector<ProductGroup> groups;
    WalkResult walk = kernel.walk([&](MmaOp mma) -> WalkResult {
      if (usesWgmma(mma))
        return success();
      if (getStage(mma) != 0)
        return mma.emitOpError("cannot run a trip late: that needs wgmma, but "
                               "it is an mma.sync on ")
               << tc::getChip(kernel).name;
      if (getFirstColumn(mma))
        return mma.emitOpError(
                   "cannot have a tile.first_column: that needs wgmma, "
                   "but it is an mma.sync on ")
               << tc::getChip(kernel).name;
      if (groups.empty() || !canJoin(groups.back(), mma))
        groups.emplace_back();
      groups.back().push_back(mma);
      return success();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();
    if (groups.empty())
      return markAllAnalysesPreserved();
    llvm::for_each(groups, split);

    // Drop the whole operands, and read each piece once.
    IRRewriter rewriter(&getContext());
    kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if ((isa<ReadOp, LoadOp, BroadcastOp>(op) ||
           op->hasTrait<OpTrait::Elementwise>()) &&
          op->use_empty())
        op->erase();
    });
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(),
                                  kernel);
  }
};
} // namespace
