//===- SplitMma.cpp - Products as steps along K ---------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESPLITMMA
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// The piece of an operand that the step at `k` multiplies, in registers.
static Value getFragment(ImplicitLocOpBuilder &b, const WarpTiling &tiling,
                         MmaOp mma, int index, int64_t k) {
  Value operand = mma->getOperand(index);
  Coord shape = getTileShape(operand.getType()), offsets{0, 0};
  shape[1 - index] = mma.getStepK();
  offsets[1 - index] = k;
  if (!isa<BufferType>(operand.getType()))
    return b.createOrFold<SliceOp>(operand, offsets, shape);
  auto type =
      RankedTensorType::get(shape, getTileElementType(operand.getType()));
  return ReadOp::create(
      b, type.cloneWithEncoding(tiling.getOperandLayout(index, type)), operand,
      offsets);
}

static void splitMma(MmaOp mma, const WarpTiling &tiling) {
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  Value acc = mma.getAcc();
  for (int64_t k = 0; k < mma.getK(); k += mma.getStepK()) {
    Value lhs = getFragment(b, tiling, mma, 0, k);
    Value rhs = getFragment(b, tiling, mma, 1, k);
    acc = MmaOp::create(b, lhs, rhs, acc);
  }
  mma.replaceAllUsesWith(acc);
  mma.erase();
}

namespace {
struct SplitMma : tile::impl::TileSplitMmaBase<SplitMma> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (failed(requireLayouts(kernel)))
      return signalPassFailure();
    if (!tc::getChip(kernel).hasWgmma)
      kernel.walk([&](MmaOp mma) { splitMma(mma, WarpTiling(kernel)); });
  }
};
} // namespace
