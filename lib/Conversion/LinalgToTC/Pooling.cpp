//===- Pooling.cpp - Reductions over windows ------------------------------===//

#include "Pooling.h"
#include "Reductions.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// If the only window covers the whole image, as in global pooling, a map that
/// reads `image` as a plain reduction would. Otherwise null.
static AffineMap matchWholeImage(linalg::LinalgOp op, OpOperand *image) {
  Builder b(op);
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  SmallVector<AffineExpr> loops, indices;
  for (auto [loop, size] : llvm::enumerate(ranges))
    loops.push_back(size == 1 ? b.getAffineConstantExpr(0)
                              : b.getAffineDimExpr(loop));
  for (auto [index, size] : llvm::zip(
           op.getMatchingIndexingMap(image).getResults(), op.getShape(image))) {
    if (isa<AffineDimExpr>(indices.emplace_back(index)))
      continue;
    indices.back() = index.replaceDims(loops);
    auto tap = dyn_cast<AffineDimExpr>(indices.back());
    if (ShapedType::isDynamic(size) ||
        size != (tap ? ranges[tap.getPosition()] : 1))
      return {};
  }
  auto map = AffineMap::get(ranges.size(), 0, indices, b.getContext());
  return isProjection(map) ? map : AffineMap();
}

/// In the body of a `linalg` op, the element of `image` that `map` gives.
static Value readPixel(ImplicitLocOpBuilder &b, Value image, AffineMap map) {
  SmallVector<Value> loops;
  for (unsigned loop : llvm::seq(map.getNumDims()))
    loops.push_back(linalg::IndexOp::create(b, loop));
  auto indices = llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
    return affine::expandAffineExpr(b, b.getLoc(), index, loops, {});
  });
  auto pad = image.getDefiningOp<tensor::PadOp>();
  Value padding = pad ? pad.getConstantPaddingValue() : nullptr;
  if (!padding)
    return tensor::ExtractOp::create(b, image, indices);

  Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
  for (auto [dim, low, high] :
       llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
    if (isZeroInteger(low) && isZeroInteger(high))
      continue;
    Int index = Int(b, indices[dim]) -
                getValueOrCreateConstantIndexOp(b, b.getLoc(), low);
    indices[dim] = index;
    isInside = isInside &
               (index < b.createOrFold<tensor::DimOp>(pad.getSource(), dim));
  }
  Value pixel = tensor::ExtractOp::create(b, pad.getSource(), indices);
  // A look-up outside its table gives zero by itself.
  if (matchPattern(padding, m_PosZeroFloat()) ||
      matchPattern(padding, m_Zero()))
    return pixel;
  if (padding.getParentBlock() == pad.getBody())
    padding = b.clone(*padding.getDefiningOp())->getResult(0);
  return arith::SelectOp::create(b, isInside, pixel, padding);
}

/// A stand-in for `image` that only gives the loops their sizes.
static Mapped createLoopSizes(ImplicitLocOpBuilder &b, Mapped image) {
  SmallVector<OpFoldResult> sizes;
  SetVector<AffineExpr> loops;
  for (auto [dim, index] : llvm::enumerate(image.map.getResults()))
    if (isa<AffineDimExpr>(index) && loops.insert(index))
      sizes.push_back(tensor::getMixedSize(b, b.getLoc(), image.value,
                                           static_cast<int64_t>(dim)));
  return {tensor::EmptyOp::create(b, sizes, image.getType().getElementType()),
          AffineMap::get(image.map.getNumDims(), 0, loops.getArrayRef(),
                         b.getContext())};
}

static void rewrite(linalg::LinalgOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto inBody = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBlock());
  SmallVector<Value> inputs = op.getDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [operand, input, map] :
       llvm::zip(op.getDpsInputOperands(), inputs, maps)) {
    if (isProjection(map))
      continue;
    if (AffineMap plain = matchWholeImage(op, operand)) {
      map = plain;
      continue;
    }
    op.getMatchingBlockArgument(operand).replaceAllUsesWith(
        readPixel(inBody, input, map));
    Mapped sizes = createLoopSizes(b, {input, map});
    input = sizes.value;
    map = sizes.map;
  }

  auto generic = linalg::GenericOp::create(b, op->getResultTypes(), inputs,
                                           op.getDpsInits(), maps,
                                           op.getIteratorTypesArray());
  generic.getRegion().takeBody(op->getRegion(0));
  if (Attribute schedule = op->getAttr(kScheduleAttrName))
    generic->setAttr(kScheduleAttrName, schedule);
  op->replaceAllUsesWith(generic);
  op.erase();
}

void tc::lookUpWindows(func::FuncOp function) {
  for (linalg::LinalgOp op : getHostOps<linalg::LinalgOp>(function))
    if (op.hasPureTensorSemantics() && op.getNumReductionLoops() > 0 &&
        !llvm::all_of(op.getIndexingMapsArray(), isProjection) &&
        !isProduct(op))
      rewrite(op);
}
