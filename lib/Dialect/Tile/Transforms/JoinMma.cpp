//===- JoinMma.cpp - One wgmma for two that share A -----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEJOINMMA
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool canJoin(MmaOp left, MmaOp right, scf::ForOp loop) {
  auto isSimple = [&](MmaOp mma) {
    return usesWgmma(mma) && !mma.getAsync() && !mma.getPromote() &&
           !getFirstColumn(mma) && getStage(mma) == 0 &&
           accumulatesIn(mma, loop);
  };
  // Warpgroups side by side would each need a part of both Bs.
  return isSimple(left) && isSimple(right) && left.getA() == right.getA() &&
         JoinOp::canJoin(left.getB(), right.getB()) &&
         getLayout(left.getType()) &&
         loop->getParentOfType<KernelOp>().getWarpGrid()[1] == 1 &&
         2 * getTileShape(left.getType())[1] <= kMaxWgmmaColumns;
}

/// A constant stays one, so that the first step need not read a zero.
static Value concatenate(ImplicitLocOpBuilder &b, RankedTensorType type,
                         Value left, Value right) {
  if (SplatElementsAttr splat;
      left == right && matchPattern(left, m_Constant(&splat)))
    return arith::ConstantOp::create(b, splat.resizeSplat(type));
  return ConcatOp::create(b, type, left, right);
}

/// Gives the loop one more value. The two that it replaces pass through
/// unchanged, until the canonicaliser drops them.
static scf::ForOp join(MmaOp left, MmaOp right, scf::ForOp loop) {
  auto [rows, columns] = getTileShape(left.getType());
  RankedTensorType type =
      getRegisterType(WarpTiling(left).getAccumulatorLayout(
                          loop.getContext(), {rows, 2 * columns}),
                      getTileElementType(left.getType()));
  auto getAcc = [](MmaOp mma) { return cast<BlockArgument>(mma.getAcc()); };
  auto getInit = [&](MmaOp mma) {
    return loop.getTiedLoopInit(getAcc(mma))->get();
  };
  ImplicitLocOpBuilder b(left.getLoc(), loop);
  IRRewriter rewriter(b);
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, concatenate(b, type, getInit(left), getInit(right)),
      /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> acc) {
        b.setInsertionPoint(left->isBeforeInBlock(right) ? right : left);
        Value both = JoinOp::create(b, left.getB(), right.getB());
        auto mma = cast<MmaOp>(b.clone(*left));
        mma.getBMutable().assign(both);
        mma.getAccMutable().assign(acc.front());
        mma.getResult().setType(type);
        return SmallVector<Value>{mma};
      }));

  b.setInsertionPointAfter(loop);
  for (auto [index, mma] : llvm::enumerate(std::array{left, right})) {
    MmaOp half = mma;
    loop.getTiedLoopResult(getAcc(half))
        .replaceAllUsesWith(
            SliceOp::create(b, loop.getResults().back(),
                            Coord{0, static_cast<int64_t>(index) * columns},
                            Coord{rows, columns}));
    rewriter.replaceOp(half, half.getAcc());
  }
  return loop;
}

static void joinAll(scf::ForOp loop) {
  for (MmaOp left : loop.getOps<MmaOp>())
    for (MmaOp right : loop.getOps<MmaOp>())
      if (canJoin(left, right, loop))
        return joinAll(join(left, right, loop));
}

namespace {
struct JoinMma : tile::impl::TileJoinMmaBase<JoinMma> {
  void runOnOperation() override { getOperation().walk(joinAll); }
};
} // namespace
