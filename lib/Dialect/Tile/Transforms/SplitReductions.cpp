//===- SplitReductions.cpp - Reductions across warps ----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESPLITREDUCTIONS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// The layout of the source of `op`, with `digits` along the reduced dimension.
static LayoutAttr replaceDigits(ReduceOp op, ArrayRef<Digit> digits) {
  std::array<SmallVector<Digit>, 2> all;
  size_t dim = op.getDim();
  all[dim].assign(digits);
  all[1 - dim].assign(
      getLayout(op.getSource().getType()).getDigits(dim == 0 ? 1 : 0));
  int64_t stride = 1;
  for (size_t next : {dim, 1 - dim})
    for (Digit &digit : llvm::reverse(all[next]))
      if (digit.owner == Owner::Register)
        digit.stride = std::exchange(stride, stride * digit.size);
  return LayoutAttr::getNormalized(op.getContext(), all[0], all[1]);
}

/// Numbers a tile's elements, with neighbours along `dim` next to each other.
static Value getOffsets(ImplicitLocOpBuilder &b, LayoutAttr layout,
                        size_t dim) {
  Type type = getRegisterType(layout, b.getI32Type());
  Int inner(b, IotaOp::create(b, type, dim));
  return Int(b, IotaOp::create(b, type, 1 - dim)) * layout.getShape()[dim] +
         inner;
}

static Value allocateUnswizzled(ImplicitLocOpBuilder &b, int64_t count,
                                Type element) {
  int64_t unit = tc::kVectorBytes / getElementBytes(element);
  auto type =
      BufferType::get(b.getContext(), 1,
                      llvm::divideCeilSigned(count, unit) * unit, element, {});
  int64_t bytes = getUnswizzledPanelWidth(type) * getElementBytes(element);
  return AllocOp::create(
      b, type.withLayout(SharedAttr::get(b.getContext(), 1, bytes, bytes)));
}

static void split(ReduceOp op) {
  SmallVector<Digit> warps = op.getReducedDigits(Owner::Warp);
  if (warps.empty() || op.getPerWarp())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type element = op.getType().getElementType();
  size_t dim = op.getDim();
  LayoutAttr spread = replaceDigits(op, warps);
  Coord shape = spread.getShape();
  LayoutAttr whole = replaceDigits(op, Digit{shape[dim], Owner::Register, 1});

  Value partial = ReduceOp::create(b, getRegisterType(spread, element),
                                   op.getCombiner(), op.getSource(), dim,
                                   /*per_warp=*/true);
  Value buffer = allocateUnswizzled(b, shape[0] * shape[1], element);
  ScatterOp::create(b, partial, buffer, getOffsets(b, spread, dim), Value());
  op.getSourceMutable().set(GatherOp::create(b, getRegisterType(whole, element),
                                             buffer, getOffsets(b, whole, dim),
                                             Value(), Value())
                                .getResult(0));
}

namespace {
struct SplitReductions : tile::impl::TileSplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    if (failed(requireLayouts(getOperation())))
      return signalPassFailure();
    getOperation().walk(split);
  }
};
} // namespace
