//===- Products.cpp - The K loop of a matrix product ----------------------===//

#include "Products.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

namespace {
/// A or B, addressed as in the product whether or not it is stored transposed.
class Operand {
public:
  Operand(ImplicitLocOpBuilder &b, ProductOperand operand, Coord shape,
          ValueRange batch)
      : b(b), transposed(operand.transposed) {
    Type element = getTileElementType(operand.memref.getType());
    view = ViewOp::create(b,
                          ViewType::get(b.getContext(), shape[transposed],
                                        shape[!transposed], element),
                          operand.memref, Value(), operand.alignment);
    // A batch of one matrix serves every index.
    for (auto [dim, index] :
         llvm::enumerate(batch.take_back(view.getRank() - 2))) {
      int64_t size = view.getSourceType().getDimSize(dim);
      Value clamped = index;
      if (size == 1)
        clamped = Int::i32(b, 0);
      else if (ShapedType::isDynamic(size))
        clamped =
            (Int(b, NumTilesOp::create(b, view, dim)) - 1).minSigned(index);
      indices.push_back(clamped);
    }
  }

  Value getNumTiles(int dim) {
    return b.createOrFold<NumTilesOp>(view,
                                      indices.size() + (dim ^ transposed));
  }

  /// Copies a tile to a buffer, and returns that.
  Value fetch(Value row, Value column, bool tf32) {
    auto [rows, columns] = view.getType().getShape();
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), rows, columns,
                           view.getType().getElementType(), {}));
    if (transposed)
      std::swap(row, column);
    SmallVector<Value> position(indices);
    position.append({row, column});
    CopyInOp::create(b, view, position, buffer, Engine::Threads,
                     ArrayRef<int64_t>(), tf32);
    return transposed ? TransposeOp::create(b, buffer) : buffer;
  }

private:
  ImplicitLocOpBuilder &b;
  bool transposed;
  ViewOp view;
  SmallVector<Value> indices;
};
} // namespace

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

/// What Tensor Cores ignore of the f32 elements in `buffer`.
static Value getLowPart(ImplicitLocOpBuilder &b, Value buffer) {
  constexpr int32_t tf32Bits = -(1 << 13);
  Value whole = readWhole(b, buffer);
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

SmallVector<Value> tc::emitProducts(ImplicitLocOpBuilder &b,
                                    ScheduleAttr schedule, bool splitF32,
                                    ProductOperand lhs,
                                    ArrayRef<ProductOperand> rhs,
                                    ValueRange work) {
  int64_t m = schedule.getTile()[0], n = schedule.getTile()[1],
          k = schedule.getTile()[2];
  auto stored = cast<MemRefType>(lhs.memref.getType());
  Type element = stored.getElementType();
  auto accType = RankedTensorType::get({m, n}, getAccumulatorType(element));
  SmallVector<Value> sums(rhs.size(),
                          arith::ConstantOp::create(b, b.getZeroAttr(accType)));
  if (stored.getShape().take_back(2)[!lhs.transposed] == 0)
    return sums;

  Value row = work[work.size() - 2], column = work.back();
  Operand a(b, lhs, {m, k}, work.drop_back(2));
  auto others = llvm::map_to_vector<2>(rhs, [&](ProductOperand operand) {
    return Operand(b, operand, {k, n}, work.drop_back(2));
  });
  auto loop = scf::ForOp::create(b, Int::i32(b, 0), a.getNumTiles(1),
                                 Int::i32(b, 1), sums);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  bool tf32 = element.isF32() && !splitF32;
  Value left = a.fetch(row, loop.getInductionVar(), tf32);
  auto rights = llvm::map_to_vector(others, [&](Operand &other) {
    return other.fetch(loop.getInductionVar(), column, tf32);
  });
  if (element.isF32() && splitF32) {
    // The three products start from zero, and are added in true f32.
    multiplyLowParts(b, left, rights, sums);
    multiply(b, left, rights, sums);
    for (auto [sum, total] : llvm::zip(sums, loop.getRegionIterArgs()))
      sum = arith::AddFOp::create(b, total, sum);
  } else {
    llvm::copy(loop.getRegionIterArgs(), sums.begin());
    multiply(b, left, rights, sums, needsPartialSums(element, splitF32));
  }
  scf::YieldOp::create(b, sums);
  return SmallVector<Value>(loop.getResults());
}
