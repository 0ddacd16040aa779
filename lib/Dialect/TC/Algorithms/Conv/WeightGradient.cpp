//===- WeightGradient.cpp - Sums along the positions of a window ----------===//
//
// A weight gradient is the GEMM dYᵀ · im2col(X). M counts the filters, N the
// channels of all taps, and K the positions, so it is a small result with a
// long K, which the schedule splits. Groups are its batch.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::WindowDim;

namespace {
class WeightGradient {
public:
  WeightGradient(ImplicitLocOpBuilder &b, ConvWeightGradOp op)
      : b(b), op(op), window(op.getWindow()),
        groups(static_cast<int64_t>(op.getGroups())),
        element(op.getType().getElementType()), sizes(getConvSizes(b, op)) {}

  /// The result is channels last.
  Value run() {
    if (llvm::is_contained(op.getInput().getType().getShape(), 0) ||
        llvm::is_contained(op.getGradient().getType().getShape(), 0))
      return createTensor(b, sizes, element, {}, [&](ValueRange) {
        return arith::ConstantOp::create(b, b.getZeroAttr(element));
      });
    image = arrange(op.getInput());
    gradient = arrange(op.getGradient());
    outputSizes = getSizes(b, gradient);
    gradient = collapse(b, gradient, {window.getRank() + 1, 1});
    bool isDepthwise = groups > 1 && getStaticValue(sizes.front()) == groups &&
                       getStaticValue(sizes.back()) == 1;
    return isDepthwise ? reduce() : multiply();
  }

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Int getIndex(int64_t dim) {
    return {b, IndexOp::create(b, b.getI32Type(), ArrayRef(dim))};
  }

  /// An operand with its channels last. The neighbours in a sum are different
  /// pixels, so no byte could hold a pair of i4.
  Value arrange(Value operand) {
    operand = permute(b, operand, op.getChannelsLastOrder());
    if (!getElementTypeOrSelf(operand).isInteger(4))
      return operand;
    return createLike(b, operand, b.getI8Type(), whole(operand),
                      [&](ValueRange elements) {
                        return convertScalar(b, elements[0], b.getI8Type());
                      });
  }

  //===--------------------------------------------------------------------===//
  // On Tensor Cores
  //===--------------------------------------------------------------------===//

  /// How many groups to multiply as one, so that they fill a tile. The products
  /// of different groups are dropped afterwards.
  int64_t choosePacking() {
    if (ShapedType::isDynamic(getStaticValue(sizes.front())))
      return 1;
    int64_t side = getChip(op).hasWgmma ? 64 : 32,
            widest = std::max(getStaticValue(sizes.front()) / groups,
                              getStaticValue(sizes.back()));
    int64_t count = std::max<int64_t>(side / widest, 1);
    while (groups % count != 0)
      --count;
    return count;
  }

  /// The channels to pad each pixel to. No copy reaches from one tap into the
  /// next, so they set the width of the copies.
  int64_t choosePitch(int64_t channels) {
    constexpr int64_t kNarrowBytes = 8;
    int64_t bytes = tile::getElementBytes(getElementTypeOrSelf(image));
    int64_t unit =
        (channels * bytes <= kNarrowBytes ? kNarrowBytes : kVectorBytes) /
        bytes;
    return llvm::divideCeilSigned(channels, unit) * unit;
  }

  /// The image as [images, pixels..., batch, pitch], without a batch of 1.
  Value splitImage(int64_t batch, int64_t channels, int64_t pitch) {
    SmallVector<Value> all = getSizes(b, image);
    SmallVector<int64_t> counts(all.size(), 1);
    all.back() = constant(channels);
    if (batch > 1) {
      all.insert(all.end() - 1, constant(batch));
      counts.back() = 2;
    }
    Value split = expand(b, image, counts, all);
    if (pitch == channels)
      return split;
    all.back() = constant(pitch);
    return createTensor(
        b, all, getElementTypeOrSelf(image), {}, [&](ValueRange) {
          return createLookup(
              b, split,
              llvm::map_to_vector(
                  llvm::seq<unsigned>(all.size()),
                  [&](unsigned dim) { return createIndex(b, dim); }));
        });
  }

  /// [batch, filters, taps * pitch], without a batch of 1.
  Value createProduct(int64_t batch, int64_t channels, int64_t pitch) {
    Value positions = flattenPixels(b, outputSizes).front();
    SmallVector<Value> all{Int(b, sizes.front()) / batch,
                           constant(window.getNumTaps() * pitch)};
    if (batch > 1)
      all.insert(all.begin(), constant(batch));
    auto k = static_cast<unsigned>(all.size());
    SmallVector<Value> lhsSizes{positions};
    SmallVector<int64_t> lhsDims{k};
    lhsSizes.append(all.begin(), all.end() - 1);
    llvm::append_range(lhsDims, llvm::seq<int64_t>(k - 1));
    Value lhs = expand(b, gradient, {1, k - 1}, lhsSizes),
          rhs = splitImage(batch, channels, pitch);
    if (window.isPointwise())
      rhs = batch > 1 ? collapse(b, rhs, {window.getRank() + 1, 1, 1})
                      : collapse(b, rhs, {window.getRank() + 1, 1});

    RankedTensorType type = getTensorType(all, element);
    all.push_back(positions);
    GroupOp product = createGroup(
        b, type, getAsOpFoldResult(all),
        Mapped{lhs, pickDims(b.getContext(), k + 1, lhsDims)},
        [&](ValueRange filters) {
          lhsDims.back() = k - 1;
          Value pixels =
              window.isPointwise()
                  ? Value(addInput(
                        getEnclosingGroup(b),
                        {rhs, pickDims(b.getContext(), k + 1, lhsDims)}))
                  : createWindowOfAllTaps(b, rhs, window, k, k - 1,
                                          batch > 1 ? std::optional(0U)
                                                    : std::nullopt);
          auto sum =
              ContractOp::create(b, getAccumulatorType(pixels.getType()),
                                 filters.front(), pixels, ArrayRef<int64_t>(k));
          sum.setTf32(pixels.getType().isF32() && op.getPrecision() == "tf32");
          return finishSum(b, sum, Value(), element);
        });
    product.setScheduleAttr(op.getScheduleAttr());
    return product.getResult(0);
  }

  Value multiply() {
    int64_t count = choosePacking(), batch = groups / count,
            channels = getStaticValue(sizes.back()), packed = count * channels,
            pitch = window.isPointwise() ? packed : choosePitch(packed);
    Value sums = createProduct(batch, packed, pitch);
    if (batch > 1)
      sums = collapse(b, sums, {2, 1});
    if (pitch == channels)
      return expand(b, sums, {1, window.getRank() + 1}, sizes);

    return createTensor(b, sizes, element, {}, [&](ValueRange) {
      Int column = Int::i32(b, 0);
      for (auto [index, dim] : llvm::enumerate(window.getDims()))
        column =
            column * dim.filter + getIndex(static_cast<int64_t>(index) + 1);
      column = column * pitch;
      if (count > 1)
        column = column + getIndex(0) /
                              (getStaticValue(sizes.front()) / groups) % count *
                              channels;
      return createLookup(b, sums,
                          {createIndex(b, 0),
                           (column + getIndex(window.getRank() + 1)).toI64()});
    });
  }

  //===--------------------------------------------------------------------===//
  // Depthwise, on ordinary cores
  //===--------------------------------------------------------------------===//

  /// How many taps one thread sums side by side. They share a load of the
  /// gradient, and find each other's pixels in the L1 cache.
  int64_t countTapsAtOnce() const {
    constexpr int64_t kMostSums = 9;
    int64_t taps = 1;
    for (const WindowDim &dim : llvm::reverse(window.getDims())) {
      if (taps * dim.filter > kMostSums)
        break;
      taps *= dim.filter;
    }
    return taps;
  }

  /// In a group along [runs of taps, channels, positions]: the sums of one run.
  SmallVector<Value> sumTaps(Value factor, ArrayRef<Value> sides) {
    Type wide = getAccumulatorType(factor.getType());
    auto toInts = [&](auto values) {
      return llvm::map_to_vector(values,
                                 [&](Value each) { return Int(b, each); });
    };
    SmallVector<Int> position = tile::delinearize(getIndex(2), toInts(sides));
    int64_t atOnce = countTapsAtOnce();
    factor = convertScalar(b, factor, wide);
    return llvm::map_to_vector(llvm::seq(atOnce), [&](int64_t inRun) -> Value {
      SmallVector<Value> indices(window.getRank() + 2);
      indices.front() = position.front().toI64();
      indices.back() = createIndex(b, 1);
      Int run = getIndex(0);
      for (int64_t dim = window.getRank(), left = atOnce; dim > 0; --dim) {
        const WindowDim &own = window.getDims()[dim - 1];
        Int tap = left > 1 ? Int::i32(b, inRun % own.filter) : run % own.filter;
        if (left > 1) {
          left /= own.filter;
          inRun /= own.filter;
        } else {
          run = run / own.filter;
        }
        // A pixel before the image becomes one far behind it.
        indices[dim] =
            (position[dim] * own.stride + (tap * own.dilation - own.before))
                .toI64();
      }
      Value pixel = convertScalar(b, createLookup(b, image, indices), wide);
      Value term = wide.isInteger()
                       ? Value(Int(b, factor) * pixel)
                       : arith::MulFOp::create(b, factor, pixel,
                                               arith::FastMathFlags::contract);
      return ReduceOp::create(
          b, wide.isInteger() ? tile::Combiner::AddI : tile::Combiner::AddF,
          term, ArrayRef<int64_t>(2));
    });
  }

  Value reduce() {
    int64_t atOnce = countTapsAtOnce();
    SmallVector<Value> all{constant(window.getNumTaps() / atOnce),
                           constant(groups)};
    SmallVector<Type> types(
        atOnce,
        getTensorType(all, getAccumulatorType(getElementTypeOrSelf(gradient))));
    all.push_back(flattenPixels(b, outputSizes).front());
    auto sides = llvm::map_to_vector(
        ArrayRef(outputSizes).drop_front().drop_back(),
        [&](Value size) -> Value { return Int(b, size).toI32(); });
    MLIRContext *context = b.getContext();
    GroupOp sums = createGroup(
        b, types, /*into=*/{},
        SmallVector<AffineMap>(atOnce, pickDims(context, 3, {0, 1})),
        getAsOpFoldResult(all), Mapped{gradient, pickDims(context, 3, {2, 1})},
        [&](ValueRange factors) { return sumTaps(factors.front(), sides); });

    auto inputs = llvm::map_to_vector(sums.getResults(), [&](Value each) {
      return Mapped{each, pickDims(context, 3, {1, 0})};
    });
    Value stacked =
        createTensor(b, {all[1], all[0], constant(atOnce)}, element, inputs,
                     [&](ValueRange totals) {
                       Value total = totals.front();
                       for (int64_t tap : llvm::seq<int64_t>(1, atOnce))
                         total = arith::SelectOp::create(
                             b, getIndex(2).equals(tap), totals[tap], total);
                       return convertScalar(b, total, element);
                     });
    return expand(b, collapse(b, stacked, {1, 2}), {1, window.getRank() + 1},
                  sizes);
  }

  ImplicitLocOpBuilder &b;
  ConvWeightGradOp op;
  tile::WindowAttr window;
  int64_t groups;
  Type element;
  /// Those of the result and of the gradient, channels last.
  SmallVector<Value> sizes, outputSizes;
  /// The image is channels last, and the gradient has a row for each position.
  Value image, gradient;
};
} // namespace

SmallVector<Value> tc::getConvSizes(ImplicitLocOpBuilder &b,
                                    ConvWeightGradOp op) {
  int64_t channels = op.getChannelsLastOrder().back();
  SmallVector<Value> sizes{getSizes(b, op.getGradient())[channels]};
  for (const WindowDim &dim : op.getWindow().getDims())
    sizes.push_back(arith::ConstantIndexOp::create(b, dim.filter));
  sizes.push_back(Int(b, getSizes(b, op.getInput())[channels]) /
                  static_cast<int64_t>(op.getGroups()));
  return sizes;
}

Value tc::emitWeightGradient(ImplicitLocOpBuilder &b, ConvWeightGradOp op) {
  return permute(b, WeightGradient(b, op).run(),
                 invertPermutationVector(op.getChannelsLastOrder()));
}
