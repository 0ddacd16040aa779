//===- Products.cpp - The K loop of a matrix product ----------------------===//

#include "Products.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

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
  Value fetch(Value row, Value column) {
    auto [rows, columns] = view.getType().getShape();
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), rows, columns,
                           view.getType().getElementType(), {}));
    if (transposed)
      std::swap(row, column);
    SmallVector<Value> position(indices);
    position.append({row, column});
    CopyInOp::create(b, view, position, buffer, Engine::Threads,
                     ArrayRef<int64_t>());
    return transposed ? TransposeOp::create(b, buffer) : buffer;
  }

private:
  ImplicitLocOpBuilder &b;
  bool transposed;
  ViewOp view;
  SmallVector<Value> indices;
};
} // namespace

SmallVector<Value> tc::emitProducts(ImplicitLocOpBuilder &b,
                                    ScheduleAttr schedule, bool /*splitF32*/,
                                    ProductOperand lhs,
                                    ArrayRef<ProductOperand> rhs,
                                    ValueRange work) {
  int64_t m = schedule.getTile()[0], n = schedule.getTile()[1],
          k = schedule.getTile()[2];
  auto stored = cast<MemRefType>(lhs.memref.getType());
  auto accType = RankedTensorType::get(
      {m, n}, getAccumulatorType(stored.getElementType()));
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
  Value left = a.fetch(row, loop.getInductionVar());
  auto rights = llvm::map_to_vector(others, [&](Operand &other) {
    return other.fetch(loop.getInductionVar(), column);
  });
  for (auto [index, right] : llvm::enumerate(rights))
    sums[index] =
        tile::MmaOp::create(b, left, right, loop.getRegionIterArg(index));
  scf::YieldOp::create(b, sums);
  return SmallVector<Value>(loop.getResults());
}
