//===- Convolution.cpp - The loops over taps and channels -----------------===//
//
// A convolution is a matrix product whose A is the image seen through a window.
// Its K runs over blocks of channels and, inside each, over the filter's taps.
// That order reads the same pixels again soon, and leaves only constants to
// divide the step by.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Convolution.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Halo.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

/// The block of channels of `step`, and then its tap along each dimension.
static SmallVector<Value> splitStep(ImplicitLocOpBuilder &b, WindowAttr window,
                                    Value step) {
  auto sides = llvm::map_to_vector(window.getDims(), [&](const WindowDim &dim) {
    return Int::i32(b, dim.filter);
  });
  return llvm::to_vector_of<Value>(delinearize(Int(b, step), sides));
}

static SmallVector<Value> join(ValueRange groups, ValueRange taps,
                               ValueRange tile) {
  return llvm::to_vector(llvm::concat<Value>(groups, taps, tile));
}

ConvWork::ConvWork(TileScope &scope, const Gemm &gemm)
    : row(scope.getIndex(scope.axes[0])), column(scope.getIndex(scope.axes[1])),
      first(Int(scope.b, row) * scope.shape[0]),
      isPerImage(
          llvm::is_contained(scope.kernel.space.order, gemm.getImageDim())) {
  const KernelSpace &space = scope.kernel.space;
  for (unsigned dim : space.getBatches().drop_front(isPerImage))
    groups.push_back(scope.getIndex(dim));
  if (isPerImage)
    first = Int(scope.b, scope.getIndex(*gemm.getImageDim())) *
                scope.kernel.getSize(scope.b, space.sizes[scope.axes[0]]) +
            first;
}

namespace {
/// The pixels that one tile of positions reads, for one block of channels.
class HaloTile {
public:
  HaloTile(ImplicitLocOpBuilder &b, KernelOperand image, Coord shape,
           const ConvWork &work, Value channels, bool tf32)
      : b(b), type(RankedTensorType::get(shape, image.getElementType())),
        first(work.first) {
    Halo halo = *Halo::get(image.window, image.getShape().drop_back().take_back(
                                             image.window.getRank()));
    AffineExpr i, start, tap;
    bindDims(b.getContext(), i);
    bindSymbols(b.getContext(), start, tap);
    rows = AffineMap::get(1, 2,
                          halo.getOrigin(start + i) - halo.getOrigin(start) +
                              halo.getDistance(tap));

    image.window = halo.getPaddingWindow();
    ViewOp view = image.view(b, {halo.countRows(shape[0]), shape[1]});
    view.setSliding(true);
    SmallVector<Value> onlyTap(image.window.getRank(), Int::i32(b, 0));
    buffer = copyToBuffer(
        b, view,
        join(work.groups, onlyTap,
             {evaluate(b, halo.getOrigin(i), first, {}), channels}),
        tf32);
  }

  /// The pixel of each position at one tap.
  Value read(Value tap) const {
    return ReadOp::create(b, type, buffer, Coord{0, 0},
                          AffineMapAttr::get(rows), ValueRange{first, tap});
  }

private:
  ImplicitLocOpBuilder &b;
  RankedTensorType type;
  Value first, buffer;
  AffineMap rows;
};
} // namespace

Value tc::emitConvolution(ImplicitLocOpBuilder &b, const Summation &summation,
                          KernelOperand image, KernelOperand filter,
                          const ConvWork &work) {
  ArrayRef<int64_t> tile = summation.schedule.getTile();
  int64_t m = tile[0], k = tile[2];
  ValueRange groups = work.groups;
  bool tf32 = summation.roundsToTf32(image.getElementType());
  auto multiply = [&](Value pixels, Value channels, ValueRange tap,
                      ValueRange sums) {
    Value weights =
        summation.fetchB(b, filter, join(groups, tap, {channels, work.column}));
    return summation.emitStep(b, pixels, weights, sums);
  };
  auto sumOver = [&](Value steps, SumStep step) {
    return summation.emitLoop(b, steps, image.getElementType(), 1, step)
        .front();
  };

  ViewOp view = image.view(b, {m, k});
  Int blocks(b, b.createOrFold<NumTilesOp>(view, view.getRank() - 1));
  Int taps = Int::i32(b, image.window.getNumTaps());
  view.setSliding(work.isPerImage);
  Value row = work.isPerImage ? work.first : work.row;
  if (!summation.schedule.hasHalo())
    return sumOver(blocks * taps, [&](Value step, ValueRange sums) {
      SmallVector<Value> parts = splitStep(b, image.window, step);
      ValueRange tap = ValueRange(parts).drop_front();
      return multiply(
          copyToBuffer(b, view, join(groups, tap, {row, parts[0]}), tf32),
          parts[0], tap, sums);
    });

  return sumOver(blocks, [&](Value channels, ValueRange totals) {
    HaloTile pixels(b, image, {m, k}, work, channels, tf32);
    return accumulate(b, taps, totals, [&](Value tap, ValueRange sums) {
      return multiply(pixels.read(tap), channels,
                      ValueRange(splitStep(b, image.window, tap)).drop_front(),
                      sums);
    });
  });
}

Value tc::widenFactor(ImplicitLocOpBuilder &b, const Gemm &gemm, unsigned index,
                      Value factor) {
  ContractOp contraction = gemm.front();
  Type element = contraction.getType(), wide = withElements(factor, element);
  if (index == 0 ? contraction.getUnsignedLhs() : contraction.getUnsignedRhs())
    return arith::ExtUIOp::create(b, wide, factor);
  if (element.isInteger())
    return arith::ExtSIOp::create(b, wide, factor);
  if (factor.getType() != wide)
    return arith::ExtFOp::create(b, wide, factor);
  if (element.isF32() && !gemm.splitsF32())
    return RoundTf32Op::create(b, factor);
  return factor;
}

Value tc::multiplyAdd(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                      Value sum) {
  if (getElementTypeOrSelf(sum).isInteger())
    return arith::AddIOp::create(b, sum, arith::MulIOp::create(b, lhs, rhs));
  return math::FmaOp::create(b, lhs, rhs, sum);
}

/// `sum + pixels * weights`, elementwise, in the type of `sum`.
static Value addProduct(ImplicitLocOpBuilder &b, const Gemm &gemm, Value pixels,
                        Value weights, Value sum) {
  pixels = widenFactor(b, gemm, 0, pixels);
  return multiplyAdd(b, pixels, widenFactor(b, gemm, 1, weights), sum);
}

/// One element of `operand`. `indices` end with its row and column in the
/// product.
static Value loadElement(ImplicitLocOpBuilder &b, KernelOperand operand,
                         SmallVector<Value> indices) {
  if (operand.transposed)
    std::swap(indices.end()[-2], indices.end()[-1]);
  return LoadElementOp::create(b, operand.view(b, {1, 1}), indices);
}

/// Emits `sum = addTerm(index, sum)` for `count` indices from 0, on a scalar
/// that starts as zero. It stops at a NaN, which no later term would change.
static Value sumUntilNan(ImplicitLocOpBuilder &b, Type type, Int count,
                         function_ref<Value(Int index, Value sum)> addTerm) {
  SmallVector<Value> start{Int::i64(b, 0),
                           arith::ConstantOp::create(b, b.getZeroAttr(type))};
  auto loop = scf::WhileOp::create(b, ValueRange(start).getTypes(), start,
                                   /*beforeBuilder=*/nullptr,
                                   /*afterBuilder=*/nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  ValueRange state = loop.getBeforeArguments();
  Value isNumber =
      arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, state[1], state[1]);
  scf::ConditionOp::create(b, (Int(b, state[0]) < count) & isNumber, state);

  b.setInsertionPointToStart(loop.getAfterBody());
  Int index(b, loop.getAfterArguments()[0]);
  Value sum = addTerm(index, loop.getAfterArguments()[1]);
  scf::YieldOp::create(b, ValueRange{index + 1, sum});
  return loop.getResult(1);
}

Value tc::isolateDiagonalBlocks(ImplicitLocOpBuilder &b, const Gemm &gemm,
                                KernelOperand image, KernelOperand filter,
                                const ConvWork &work, Value sums) {
  // Zero times an infinity or a NaN is a NaN, and zero times anything else does
  // no harm. So only the sums that are NaN can be wrong.
  Type element = getTileElementType(sums.getType());
  if (element.isInteger())
    return sums;
  auto op = ReplaceNansOp::create(b, sums);
  OpBuilder::InsertionGuard guard(b);
  Block *body =
      b.createBlock(&op.getRegion(), {}, {b.getI32Type(), b.getI32Type()},
                    {b.getLoc(), b.getLoc()});

  Coord shape = getTileShape(sums.getType());
  ValueRange groups = work.groups;
  Int row = Int(b, work.first) + body->getArgument(0),
      column = Int(b, work.column) * shape[1] + body->getArgument(1);
  ArrayRef<int64_t> block = gemm.front().getDiagonalBlocks();
  int64_t filters = block[0], channels = block[1],
          packed = gemm.getGroup().getStaticSizes()[gemm.getDepthDim()];
  Int firstChannel = column / filters * channels;
  auto addTerm = [&](Int index, Value sum) {
    SmallVector<Value> parts =
        splitStep(b, image.window, (index / channels).toI32());
    ValueRange tap = ValueRange(parts).drop_front();
    Int channel = firstChannel + (index % channels).toI32();
    Value pixel = loadElement(b, image, join(groups, tap, {row, channel}));
    Value weight =
        loadElement(b, filter, join(groups, tap, {channel % packed, column}));
    return addProduct(b, gemm, pixel, weight, sum);
  };
  Int terms = Int::i64(b, image.window.getNumTaps() * channels);
  YieldElementOp::create(b, sumUntilNan(b, element, terms, addTerm));
  return op;
}

Value tc::emitDepthwise(ImplicitLocOpBuilder &b, const Summation &summation,
                        KernelOperand image, KernelOperand filter,
                        const ConvWork &work) {
  ScheduleAttr schedule = summation.schedule;
  Coord shape{schedule.getTile()[0], schedule.getTile()[1]};
  auto type = RankedTensorType::get(shape, image.getElementType());
  int64_t taps = image.window.getNumTaps(), tapsAtOnce = schedule.getTile()[2];
  Value channels = work.column, zero = Int::i32(b, 0);
  SmallVector<Value> onlyTap(image.window.getRank(), zero);

  std::optional<HaloTile> halo;
  if (schedule.hasHalo())
    halo.emplace(b, image, shape, work, channels, /*tf32=*/false);
  auto getPixels = [&](Value tap) -> Value {
    if (halo)
      return halo->read(tap);
    ViewOp view = image.view(b, shape);
    SmallVector<Value> place =
        join({}, ValueRange(splitStep(b, image.window, tap)).drop_front(),
             {work.isPerImage ? work.first : work.row, channels});
    if (!work.isPerImage)
      return LoadOp::create(b, type, view, place);
    // Only a copy can start at any position.
    view.setSliding(true);
    return readWhole(b, copyToBuffer(b, view, place, /*tf32=*/false));
  };

  filter.window = WindowAttr::get(
      b.getContext(), SmallVector<WindowDim>(image.window.getRank()));
  // The weights pass through a buffer, where a tap's are neighbours. Every
  // position reads the same row of it.
  auto sameRow =
      AffineMapAttr::get(AffineMap::get(1, 1, b.getAffineSymbolExpr(0)));
  return accumulate(
             b, Int::i32(b, taps).ceilDiv(tapsAtOnce),
             getZeroSum(b, shape, image.getElementType()),
             [&](Value block, ValueRange totals) {
               Value buffer = filter.fetch(b, {tapsAtOnce, shape[1]},
                                           join({}, onlyTap, {block, channels}),
                                           /*tf32=*/false);
               Int first = Int(b, block) * tapsAtOnce;
               return accumulate(
                   b, (Int::i32(b, taps) - first).minSigned(tapsAtOnce), totals,
                   [&](Value tap, ValueRange sums) -> SmallVector<Value> {
                     Value weights = ReadOp::create(b, type, buffer,
                                                    Coord{0, 0}, sameRow, tap);
                     return {addProduct(b, summation.gemm,
                                        getPixels(first + tap), weights,
                                        sums.front())};
                   });
             })
      .front();
}
