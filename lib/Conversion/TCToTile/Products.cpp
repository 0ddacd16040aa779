//===- Products.cpp - The K loop of a matrix product ----------------------===//

#include "Products.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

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

static Value getSplat(ImplicitLocOpBuilder &b, Type tile, Attribute value) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(cast<ShapedType>(tile), value));
}

/// Adds `lhs` times each of `rhs` to its sum.
static void multiply(ImplicitLocOpBuilder &b, Value lhs, ValueRange rhs,
                     MutableArrayRef<Value> sums, bool promote = false) {
  for (auto [right, sum] : llvm::zip_equal(rhs, sums))
    sum = tile::MmaOp::create(b, lhs, right, sum, /*async=*/false, promote);
}

/// What Tensor Cores ignore of the f32 elements in `operand`.
static Value getLowPart(ImplicitLocOpBuilder &b, Value operand) {
  constexpr int32_t tf32Bits = -(1 << 13);
  Value whole =
      isa<BufferType>(operand.getType()) ? readWhole(b, operand) : operand;
  auto type = cast<RankedTensorType>(whole.getType());
  Value bits = arith::BitcastOp::create(b, type.clone(b.getI32Type()), whole);
  bits = arith::AndIOp::create(
      b, bits, getSplat(b, bits.getType(), b.getI32IntegerAttr(tf32Bits)));
  return arith::SubFOp::create(b, whole,
                               arith::BitcastOp::create(b, type, bits));
}

/// Adds the two small products of a split into high and low parts. They come
/// before the large one, beside which Tensor Cores would cut them off.
static void multiplyLowParts(ImplicitLocOpBuilder &b, Value lhs, ValueRange rhs,
                             MutableArrayRef<Value> sums) {
  multiply(b, getLowPart(b, lhs), rhs, sums);
  multiply(b, lhs,
           llvm::map_to_vector(
               rhs, [&](Value right) { return getLowPart(b, right); }),
           sums);
  // An infinite operand makes a NaN here. Any finite number will do in its
  // place, because the large product is then infinite or NaN, as it should be.
  for (Value &sum : sums)
    sum = arith::MaxNumFOp::create(
        b, sum,
        getSplat(b, sum.getType(),
                 b.getF32FloatAttr(std::numeric_limits<float>::lowest())));
}

SmallVector<Value> tc::emitProductStep(ImplicitLocOpBuilder &b, bool splitF32,
                                       Value lhs, ValueRange rhs,
                                       ValueRange totals) {
  Type element = getTileElementType(lhs.getType());
  SmallVector<Value> sums(totals);
  if (!element.isF32() || !splitF32) {
    multiply(b, lhs, rhs, sums, needsPartialSums(element, splitF32));
    return sums;
  }
  // The three products start from zero, and are added in true f32.
  llvm::fill(sums,
             getZeroSum(b, getTileShape(totals.front().getType()), element));
  multiplyLowParts(b, lhs, rhs, sums);
  multiply(b, lhs, rhs, sums);
  for (auto [sum, total] : llvm::zip(sums, totals))
    sum = arith::AddFOp::create(b, total, sum);
  return sums;
}

SmallVector<Value> tc::emitProducts(ImplicitLocOpBuilder &b,
                                    ScheduleAttr schedule, bool splitF32,
                                    ProductOperand lhs,
                                    ArrayRef<ProductOperand> rhs,
                                    ValueRange work) {
  int64_t m = schedule.getTile()[0], n = schedule.getTile()[1],
          k = schedule.getTile()[2];
  SmallVector<Value> sums(rhs.size(),
                          getZeroSum(b, {m, n}, lhs.getElementType()));
  size_t depth = lhs.getShape().size() - 1 - lhs.transposed;
  if (lhs.getShape()[depth] == 0)
    return sums;

  Value steps = b.createOrFold<NumTilesOp>(lhs.view(b, {m, k}), depth);
  auto loop =
      scf::ForOp::create(b, Int::i32(b, 0), steps, Int::i32(b, 1), sums);
  auto fetch = [&](ProductOperand operand, Coord shape, Value row,
                   Value column) {
    b.setInsertionPoint(loop);
    SmallVector<Value> indices =
        clampBatches(b, operand.view(b, shape), work.drop_back(2));
    indices.append({row, column});
    b.setInsertionPointToEnd(loop.getBody());
    return operand.fetch(b, shape, indices,
                         operand.getElementType().isF32() && !splitF32);
  };
  OpBuilder::InsertionGuard guard(b);
  Value left = fetch(lhs, {m, k}, work.end()[-2], loop.getInductionVar());
  auto rights = llvm::map_to_vector(rhs, [&](ProductOperand operand) {
    return fetch(operand, {k, n}, loop.getInductionVar(), work.back());
  });
  scf::YieldOp::create(
      b, emitProductStep(b, splitF32, left, rights, loop.getRegionIterArgs()));
  return SmallVector<Value>(loop.getResults());
}
