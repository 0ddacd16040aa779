//===- Convolutions.cpp - linalg's convolutions as tc.conv ----------------===//
//
// The named ops differ only in their maps, so the maps decide, and a generic op
// with the same maps is imported too.
//
//===----------------------------------------------------------------------===//

#include "Convolutions.h"
#include "Contractions.h"
#include "ZeroPoints.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
using Loops = SmallVector<AffineExpr>;

/// What each loop of a convolution does.
struct ConvLoops {
  Loops batch, groups, inputChannels, outputChannels;
  /// For each spatial dimension, the image's index is `position * stride + tap
  /// * dilation`.
  Loops pixels, positions, taps;
  SmallVector<int64_t> strides, dilations;
};
} // namespace

/// Matches `loop * factor`. The loop is null for anything else.
static std::pair<AffineExpr, int64_t> matchTerm(AffineExpr term) {
  if (isa<AffineDimExpr>(term))
    return {term, 1};
  auto product = dyn_cast<AffineBinaryOpExpr>(term);
  if (term.getKind() != AffineExprKind::Mul ||
      !isa<AffineDimExpr>(product.getLHS()) ||
      !isa<AffineConstantExpr>(product.getRHS()))
    return {};
  return {product.getLHS(),
          cast<AffineConstantExpr>(product.getRHS()).getValue()};
}

static std::optional<ConvLoops> matchConvolution(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumDpsInits() != 1 ||
      !matchSumOfProducts(op))
    return std::nullopt;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!maps[1].isProjectedPermutation() ||
      !maps.back().isProjectedPermutation())
    return std::nullopt;
  auto inFilter = [&](AffineExpr loop) {
    return maps[1].getResultPosition(loop).has_value();
  };
  auto inResult = [&](AffineExpr loop) {
    return maps.back().getResultPosition(loop).has_value();
  };

  ConvLoops loops;
  SetVector<AffineExpr> inImage;
  for (AffineExpr index : maps[0].getResults()) {
    if (isa<AffineDimExpr>(index) && (inFilter(index) || inResult(index)) &&
        inImage.insert(index)) {
      (!inFilter(index)  ? loops.batch
       : inResult(index) ? loops.groups
                         : loops.inputChannels)
          .push_back(index);
      continue;
    }
    if (index.getKind() != AffineExprKind::Add)
      return std::nullopt;
    auto position = matchTerm(cast<AffineBinaryOpExpr>(index).getLHS()),
         tap = matchTerm(cast<AffineBinaryOpExpr>(index).getRHS());
    if (!position.first || !tap.first)
      return std::nullopt;
    if (inResult(tap.first))
      std::swap(position, tap);
    if (!inResult(position.first) || inFilter(position.first) ||
        inResult(tap.first) || !inFilter(tap.first) ||
        !inImage.insert(position.first) || !inImage.insert(tap.first))
      return std::nullopt;
    loops.pixels.push_back(index);
    loops.positions.push_back(position.first);
    loops.strides.push_back(position.second);
    loops.taps.push_back(tap.first);
    loops.dilations.push_back(tap.second);
  }
  for (AffineExpr loop : maps[1].getResults())
    if (inResult(loop) && !inImage.contains(loop))
      loops.outputChannels.push_back(loop);
  if (loops.pixels.empty() ||
      inImage.size() + loops.outputChannels.size() != op.getNumLoops())
    return std::nullopt;
  return loops;
}

namespace {
/// How an operand's dimensions become those of a channels-last `tc.conv`.
struct Arrangement {
  Arrangement(AffineMap map, const Loops &first, const Loops &spatial,
              const Loops &last) {
    for (AffineExpr index :
         llvm::concat<const AffineExpr>(first, spatial, last))
      order.push_back(llvm::find(map.getResults(), index) -
                      map.getResults().begin());
    counts.assign(spatial.size() + 2, 1);
    counts.front() = std::ssize(first);
    counts.back() = std::ssize(last);
  }
  Value apply(ImplicitLocOpBuilder &b, Value tensor) const {
    return collapse(b, permute(b, tensor, order), counts);
  }

  SmallVector<int64_t> order, counts;
};
} // namespace

/// If `image` is another tensor with zeros around its `spatial` dimensions,
/// adds those to `padding` and returns that tensor.
static Value foldPads(Value image, ArrayRef<int64_t> spatial,
                      MutableArrayRef<int64_t> padding) {
  auto pad = image.getDefiningOp<tensor::PadOp>();
  Value filler = pad ? pad.getConstantPaddingValue() : nullptr;
  if (!filler || !(matchPattern(filler, m_AnyZeroFloat()) ||
                   matchPattern(filler, m_Zero())))
    return image;
  SmallVector<int64_t> total(padding);
  for (auto [dim, low, high] :
       llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
    const int64_t *found = llvm::find(spatial, dim);
    for (auto [side, mixed] : llvm::enumerate(std::array{low, high})) {
      int64_t amount = getConstantIntValue(mixed).value_or(-1);
      if (amount == 0)
        continue;
      if (amount < 0 || amount > tile::kMaxWindowExtent ||
          found == spatial.end() || pad.getSourceType().getDimSize(dim) == 0)
        return image;
      total[2 * (found - spatial.begin()) + side] += amount;
    }
  }
  if (*llvm::max_element(total) > tile::kMaxWindowExtent)
    return image;
  llvm::copy(total, padding.begin());
  return foldPads(pad.getSource(), spatial, padding);
}

static void foldPads(ConvOp op) {
  SmallVector<int64_t> order = op.getChannelsLastOrder(),
                       padding(2 * (order.size() - 2));
  llvm::copy(op.getPadding().value_or(ArrayRef<int64_t>()), padding.begin());
  Value image = foldPads(op.getInput(),
                         ArrayRef(order).drop_front().drop_back(), padding);
  if (image == op.getInput())
    return;
  op.getInputMutable().set(image);
  op.setPadding(ArrayRef(padding));
}

/// What `conv` would give if it took unsigned operands and zero points. `sizes`
/// are those of its result.
static Value emitQuantised(ImplicitLocOpBuilder &b, ConvOp conv,
                           ValueRange sizes, const ProductOperands &operands) {
  tile::WindowAttr window = conv.getWindow();
  auto groups = static_cast<int64_t>(conv.getGroups());
  SmallVector<Value> flat = flattenPixels(b, sizes);
  auto convolve = [&](const ProductOperands &pair) {
    return createGroup(b, getTensorType(flat, b.getI32Type()),
                       getAsOpFoldResult(flat), {},
                       [&](ValueRange) {
                         return setSigns(createConvolution(b, pair[0].tensor,
                                                           pair[1].tensor,
                                                           window, groups),
                                         pair);
                       })
        .getResult(0);
  };

  auto sum = [&](unsigned index) -> Mapped {
    Value filter = conv.getFilter();
    AffineMap along = pickDims(b.getContext(), 2, index);
    if (index == 1)
      return {sumOperand(
                  b, operands, 1,
                  llvm::to_vector(llvm::seq(int64_t{1}, window.getRank() + 2))),
              along};
    // Each group has sums of its own, which a filter of ones gives.
    if (groups > 1)
      return whole(
          convolve({operands[0],
                    {createLike(b, filter, b.getI8Type(), {}, [&](ValueRange) {
                      return arith::ConstantIntOp::create(b, 1, 8);
                    })}}));
    auto sumWindow = [&](ValueRange) {
      WindowOp pixel = createWindow(b, conv.getInput(), window, 0, 1);
      return ReduceOp::create(b, tile::Combiner::AddI,
                              getSummand(b, operands, 0, pixel),
                              pixel.getOnto().drop_front());
    };
    return {createGroup(b, getTensorType(flat.front(), b.getI32Type()),
                        {flat.front(), getSizes(b, filter).back()}, {},
                        sumWindow)
                .getResult(0),
            along};
  };
  return expand(b, subtractZeroPoints(b, convolve(operands), operands, sum),
                {window.getRank() + 1, 1}, sizes);
}

/// The sums of `op`, in the shape and order of its result.
static FailureOr<Value> emitSums(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                                 const ConvLoops &loops, Type element) {
  auto join = [](Loops first, const Loops &second) {
    first.append(second);
    return first;
  };
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  Loops filters = join(loops.groups, loops.outputChannels);
  Arrangement image(maps[0], loops.batch, loops.pixels,
                    join(loops.groups, loops.inputChannels)),
      filter(maps[1], filters, loops.taps, loops.inputChannels),
      result(maps.back(), loops.batch, loops.positions, filters);

  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  int64_t groups = 1;
  for (AffineExpr loop : join(loops.groups, loops.taps)) {
    int64_t size = ranges[cast<AffineDimExpr>(loop).getPosition()];
    if (size < 1)
      return refuse(op,
                    "its groups and its filter's spatial sizes must be static, "
                    "and not 0",
                    "give the filter those sizes with tensor.cast");
    groups *= llvm::is_contained(loops.groups, loop) ? size : 1;
  }

  SmallVector<int64_t> padding(2 * loops.pixels.size());
  op->setOperand(
      0,
      foldPads(
          op->getOperand(0),
          ArrayRef(image.order).slice(loops.batch.size(), loops.pixels.size()),
          padding));
  FailureOr<ProductOperands> operands = getOperandsOf(b, op);
  if (failed(operands))
    return failure();
  Value &x = (*operands)[0].tensor, &w = (*operands)[1].tensor;
  x = image.apply(b, x);
  w = filter.apply(b, w);
  auto open = RankedTensorType::get(
      SmallVector<int64_t>(result.counts.size(), ShapedType::kDynamic),
      element);
  auto conv = ConvOp::create(
      b, open, x, w, /*bias=*/Value(), b.getDenseI64ArrayAttr(loops.strides),
      b.getDenseI64ArrayAttr(loops.dilations), b.getDenseI64ArrayAttr(padding),
      groups, "channels_last", "implicit_gemm", "f32", ScheduleAttr());
  if (failed(conv.verify()))
    return failure();
  SmallVector<Value> sizes = getConvSizes(b, conv);
  conv.getResult().setType(getTensorType(sizes, element));

  Value sums = conv;
  if (llvm::any_of(*operands, [](const ProductOperand &operand) {
        return operand.isUnsigned || operand.zeroPoint;
      })) {
    sums = emitQuantised(b, conv, sizes, *operands);
    conv.erase();
  }

  // linalg allows an image that is larger than the result needs.
  SmallVector<Value> wanted =
      applyPermutation(getSizes(b, op.getDpsInits()[0]), result.order);
  llvm::copy(ArrayRef(wanted).slice(loops.batch.size(), loops.pixels.size()),
             sizes.begin() + 1);
  auto type = cast<RankedTensorType>(sums.getType());
  if (ShapedType::isDynamicShape(type.getShape().drop_front().drop_back()) ||
      getTensorType(sizes, element) != type)
    sums = tensor::ExtractSliceOp::create(
        b, sums, SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(0)),
        getAsOpFoldResult(sizes),
        SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1)));
  return permute(b, expand(b, sums, result.counts, wanted),
                 invertPermutationVector(result.order));
}

static LogicalResult import(linalg::LinalgOp op, const ConvLoops &loops) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value init = op.getDpsInits()[0];
  auto type = cast<RankedTensorType>(init.getType());
  Type element = type.getElementType();
  // With a start to add, the sum stays wide until then, so that it is rounded
  // once.
  bool addsInit = !isZeroOrUndefined(init);
  FailureOr<Value> sums =
      emitSums(b, op, loops, addsInit ? getAccumulatorType(element) : element);
  if (failed(sums))
    return failure();
  Value result = castTo(b, *sums, type.clone(getElementTypeOrSelf(*sums)));
  if (addsInit) {
    AffineMap whole = b.getMultiDimIdentityMap(type.getRank());
    result =
        createGroup(b, type, tensor::getMixedSizes(b, b.getLoc(), init),
                    {{result, whole}, {init, whole}},
                    [&](ValueRange elements) {
                      return finishSum(b, elements[0], elements[1], element);
                    })
            .getResult(0);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op.erase();
  return success();
}

LogicalResult tc::importConvolutions(func::FuncOp function) {
  SmallVector<Operation *> ops = getHostOps(function);
  for (Operation &op : llvm::make_pointee_range(ops)) {
    if (auto conv = dyn_cast<ConvOp>(op))
      foldPads(conv);
    else if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      if (std::optional<ConvLoops> loops = matchConvolution(structured);
          loops && failed(import(structured, *loops)))
        return failure();
  }
  return success();
}
