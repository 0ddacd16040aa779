//===- Matmul.cpp - The algorithm of tc.matmul ----------------------------===//

#include "Matmul.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

namespace {
/// A or B, addressed as in the product whether or not it is stored transposed.
class Operand {
public:
  Operand(ImplicitLocOpBuilder &b, Value source, Coord shape, bool transposed)
      : b(b), transposed(transposed) {
    Type element = getTileElementType(source.getType());
    view = ViewOp::create(b,
                          ViewType::get(b.getContext(), shape[transposed],
                                        shape[!transposed], element),
                          source, Value());
  }

  Value getNumTiles(int dim) {
    return b.createOrFold<NumTilesOp>(view, dim ^ transposed);
  }

  /// Copies a tile to a buffer, and returns that.
  Value fetch(Value row, Value column) {
    auto [rows, columns] = view.getType().getShape();
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), rows, columns,
                           view.getType().getElementType(), {}));
    if (transposed)
      std::swap(row, column);
    CopyInOp::create(b, view, ValueRange{row, column}, buffer, Engine::Threads,
                     ArrayRef<int64_t>());
    return transposed ? TransposeOp::create(b, buffer) : buffer;
  }

private:
  ImplicitLocOpBuilder &b;
  bool transposed;
  ViewOp view;
};
} // namespace

KernelOp tc::buildMatmulKernel(MatmulOp op, StringRef name, TypeRange memrefs) {
  ScheduleAttr schedule = op.getScheduleAttr();
  int64_t m = schedule.getTile()[0], n = schedule.getTile()[1],
          k = schedule.getTile()[2];
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  auto kernel =
      KernelOp::create(b, name, schedule.getWarps(), *schedule.getStages(),
                       schedule.getCluster(),
                       /*persistent=*/false, /*shared_bytes=*/IntegerAttr());
  Block *body = b.createBlock(&kernel.getRegion(), {}, memrefs,
                              SmallVector(memrefs.size(), op.getLoc()));

  Operand lhs(b, body->getArgument(0), {m, k}, op.getTransposeA());
  Operand rhs(b, body->getArgument(1), {k, n}, op.getTransposeB());
  Type element = op.getType().getElementType();
  Value result = ViewOp::create(b, ViewType::get(b.getContext(), m, n, element),
                                body->getArgument(2), Value());

  auto work =
      ForWorkOp::create(b, ValueRange{lhs.getNumTiles(0), rhs.getNumTiles(1)},
                        *schedule.getBand());
  b.setInsertionPointToStart(work.getBody());
  Value row = work.getBody()->getArgument(0),
        column = work.getBody()->getArgument(1);

  auto accType = RankedTensorType::get({m, n}, b.getF32Type());
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(accType));
  auto loop = scf::ForOp::create(b, Int::i32(b, 0), lhs.getNumTiles(1),
                                 Int::i32(b, 1), zero);
  b.setInsertionPointToStart(loop.getBody());
  Value a = lhs.fetch(row, loop.getInductionVar());
  Value bTile = rhs.fetch(loop.getInductionVar(), column);
  scf::YieldOp::create(
      b,
      tile::MmaOp::create(b, a, bTile, loop.getRegionIterArg(0)).getResult());

  b.setInsertionPointAfter(loop);
  Value sum = loop.getResult(0);
  if (!element.isF32())
    sum = arith::TruncFOp::create(b, accType.clone(element), sum);
  StoreOp::create(b, sum, result, ValueRange{row, column});
  return kernel;
}
