//===- Products.cpp - The K loop of a matrix product ----------------------===//

#include "Products.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Real.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

ViewOp ProductOperand::view(ImplicitLocOpBuilder &b, Coord shape) const {
  auto type = ViewType::get(b.getContext(), shape[transposed],
                            shape[!transposed], getElementType());
  auto view = ViewOp::create(b, type, memref, Value(), alignment);
  view.setWindowAttr(window);
  return view;
}

Value ProductOperand::fetch(ImplicitLocOpBuilder &b, Coord shape,
                            SmallVector<Value> indices, bool tf32) const {
  if (transposed)
    std::swap(indices.end()[-2], indices.end()[-1]);
  Value buffer = copyToBuffer(b, view(b, shape), indices, tf32);
  return transposed ? TransposeOp::create(b, buffer) : buffer;
}

Value tc::copyToBuffer(ImplicitLocOpBuilder &b, ViewOp view, ValueRange indices,
                       bool tf32) {
  auto [rows, columns] = view.getType().getShape();
  Value buffer =
      AllocOp::create(b, BufferType::get(b.getContext(), rows, columns,
                                         view.getType().getElementType(), {}));
  CopyInOp::create(b, view, indices, buffer, Engine::Threads,
                   ArrayRef<int64_t>(), tf32);
  return buffer;
}

Value tc::getZeroSum(ImplicitLocOpBuilder &b, Coord shape, Type operand) {
  return arith::ConstantOp::create(b, b.getZeroAttr(RankedTensorType::get(
                                          shape, getAccumulatorType(operand))));
}

/// The indices of a view's batches. A batch of one matrix serves every index.
static SmallVector<Value> clampBatches(ImplicitLocOpBuilder &b, ViewOp view,
                                       ValueRange batch) {
  SmallVector<Value> indices(batch.take_back(view.getNumBatches()));
  for (auto [dim, index] : llvm::enumerate(indices)) {
    int64_t size = view.getSourceType().getDimSize(dim);
    if (size == 1)
      index = Int::i32(b, 0);
    else if (ShapedType::isDynamic(size))
      index = (Int(b, NumTilesOp::create(b, view, dim)) - 1).minSigned(index);
  }
  return indices;
}

static constexpr double kLargestF32 = std::numeric_limits<float>::max();

namespace {
/// What Tensor Cores read of an f32, and what they ignore. An infinity is all
/// in the low part. A NaN is in both, and quiet, so that Tensor Cores see it.
struct Parts {
  Value high, low;
};
} // namespace

static Parts splitForTf32(ImplicitLocOpBuilder &b, Value operand) {
  constexpr int32_t kSignAndLowBits = INT32_MIN | ((1 << 13) - 1);
  Real whole(b, isa<BufferType>(operand.getType()) ? readWhole(b, operand)
                                                   : operand);
  // One LOP3 both restores the sign and clears the low bits.
  Int size = whole.abs().atMost(kLargestF32).getBits();
  Real high = whole.withBits(size ^ (whole.getBits() & kSignAndLowBits));
  return {high, whole - high};
}

SmallVector<Value> tc::accumulate(ImplicitLocOpBuilder &b, Value count,
                                  ValueRange sums, SumStep step) {
  auto loop =
      scf::ForOp::create(b, Int::i32(b, 0), count, Int::i32(b, 1), sums);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b,
                       step(loop.getInductionVar(), loop.getRegionIterArgs()));
  return SmallVector<Value>(loop.getResults());
}

SmallVector<Value> Summation::emitLoop(ImplicitLocOpBuilder &b, Value steps,
                                       Type operand, size_t products,
                                       SumStep step) const {
  Coord shape{schedule.getTile()[0], schedule.getTile()[1]};
  if (matchPattern(steps, m_Zero()))
    return SmallVector<Value>(products, getZeroSum(b, shape, operand));

  // With a swap the sums are those of the transposed product, until the end.
  bool swap = schedule.isSwapped();
  Int length = Int(b, steps).ceilDiv(part ? schedule.getNumPartials() : 1);
  Int first = part ? length * part : Int::i32(b, 0);
  SmallVector<Value> sums = accumulate(
      b, length,
      SmallVector<Value>(products,
                         getZeroSum(b, {shape[swap], shape[!swap]}, operand)),
      [&](Value index, ValueRange totals) {
        return step(first + index, totals);
      });
  if (swap)
    for (Value &sum : sums)
      sum = SwapDimsOp::create(
          b, RankedTensorType::get(shape, getAccumulatorType(operand)), sum);
  return sums;
}

SmallVector<Value> Summation::emitStep(ImplicitLocOpBuilder &b, Value lhs,
                                       ValueRange rhs,
                                       ValueRange totals) const {
  bool swap = schedule.isSwapped();
  auto orient = [&](Value buffer) -> Value {
    return swap ? TransposeOp::create(b, buffer) : buffer;
  };
  Value left = orient(lhs);
  SmallVector<Value> rights = llvm::map_to_vector(rhs, orient), sums(totals);
  auto multiply = [&](Value first, ValueRange others, bool promote = false) {
    for (auto [other, sum] : llvm::zip_equal(others, sums))
      sum = tile::MmaOp::create(b, swap ? other : first, swap ? first : other,
                                sum, /*async=*/false, promote);
  };

  Type element = getTileElementType(lhs.getType()),
       type = totals.front().getType();
  if (!element.isF32() || !splitF32) {
    multiply(left, rights, needsPartialSums(element, splitF32));
    return sums;
  }

  // The three products of high and low parts start from zero, and are added in
  // true f32. The small ones come first: beside the large one, Tensor Cores
  // would cut them off.
  llvm::fill(sums, getZeroSum(b, getTileShape(type), element));
  Parts parts = splitForTf32(b, left);
  multiply(parts.low, rights);
  // An infinity on the right makes a NaN with a low part of zero. Any finite
  // number will do in its place, because the large product is then infinite or
  // NaN, as it should be.
  for (Value &sum : sums)
    sum = arith::MaxNumFOp::create(b, sum, Real(b, sum).like(-kLargestF32));
  // This product makes no such NaN, and carries the real ones of both sides.
  // The large one cannot: it reads a NaN with only low bits as an infinity.
  multiply(parts.high, llvm::map_to_vector(rights, [&](Value right) {
             return splitForTf32(b, right).low;
           }));
  multiply(left, rights);
  for (auto [sum, total] : llvm::zip(sums, totals))
    sum = arith::AddFOp::create(b, total, sum);
  return sums;
}

SmallVector<Value> tc::emitProducts(ImplicitLocOpBuilder &b,
                                    const Summation &summation,
                                    ProductOperand lhs,
                                    ArrayRef<ProductOperand> rhs,
                                    ValueRange work) {
  ArrayRef<int64_t> tile = summation.schedule.getTile();
  Coord left{tile[0], tile[2]}, right{tile[2], tile[1]};
  auto getBatches = [&](ProductOperand operand, Coord shape) {
    return clampBatches(b, operand.view(b, shape), work.drop_back(2));
  };
  SmallVector<Value> leftBatches = getBatches(lhs, left);
  auto rightBatches = llvm::map_to_vector(
      rhs, [&](ProductOperand operand) { return getBatches(operand, right); });
  auto fetch = [&](ProductOperand operand, Coord shape,
                   SmallVector<Value> indices, Value row, Value column) {
    indices.append({row, column});
    return operand.fetch(b, shape, indices,
                         summation.roundsToTf32(operand.getElementType()));
  };

  size_t depth = lhs.getShape().size() - 1 - lhs.transposed;
  return summation.emitLoop(
      b, b.createOrFold<NumTilesOp>(lhs.view(b, left), depth),
      lhs.getElementType(), rhs.size(), [&](Value step, ValueRange sums) {
        Value a = fetch(lhs, left, leftBatches, work.end()[-2], step);
        SmallVector<Value> bs;
        for (auto [operand, batches] : llvm::zip(rhs, rightBatches))
          bs.push_back(fetch(operand, right, batches, step, work.back()));
        return summation.emitStep(b, a, bs, sums);
      });
}
