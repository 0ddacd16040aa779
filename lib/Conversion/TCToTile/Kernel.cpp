//===- Kernel.cpp - The kernel of a tc.fused ------------------------------===//
//
// Each piece of work is one tile of the output: its products, if the op has
// any, then the op's region on whole tiles, then a store.
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "Convolution.h"
#include "Products.h"
#include "Region.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

/// The schedule of a kernel without products. Each thread gets 16 elements, so
/// that it has several loads in flight.
static ScheduleAttr getElementwiseSchedule(ArrayRef<KernelOperand> operands) {
  auto output = cast<MemRefType>(operands.back().memref.getType());
  auto schedule = [&](int64_t rows, int64_t columns, int64_t warps) {
    return ScheduleAttr::get(output.getContext(), {rows, columns, 1}, 1,
                             {warps, 1}, {1, 1}, 1);
  };
  // Both sides of a transpose then move whole cache lines.
  if (llvm::any_of(operands, [](const KernelOperand &operand) {
        return operand.transposed;
      }))
    return schedule(64, 64, 8);
  constexpr int64_t kElements = 1024;
  auto cover = [&](int dim, int64_t most) {
    int64_t size = output.getShape().take_back(2)[dim];
    return ShapedType::isDynamic(size)
               ? most
               : std::min<int64_t>(llvm::PowerOf2Ceil(size), most);
  };
  int64_t rows = cover(0, kElements / cover(1, 256));
  return schedule(rows, cover(1, kElements / rows), 2);
}

namespace {
class KernelBuilder {
public:
  KernelBuilder(FusedOp op, ArrayRef<KernelOperand> operands)
      : op(op), operands(operands), b(op.getLoc(), op.getContext()),
        schedule(op.getNumProducts() ? op.getScheduleAttr()
                                     : getElementwiseSchedule(operands)),
        shape{schedule.getTile()[0], schedule.getTile()[1]} {}

  KernelOp build(StringRef name, ValueRange scalars) {
    auto kernel =
        KernelOp::create(b, name, schedule.getWarps(), *schedule.getStages(),
                         schedule.getCluster(),
                         /*persistent=*/false, /*shared_bytes=*/IntegerAttr());
    body = b.createBlock(&kernel.getRegion());
    for (const KernelOperand &operand : operands)
      body->addArgument(operand.memref.getType(), op.getLoc());
    ViewOp output = view(operands.size() - 1);
    auto extents =
        llvm::map_to_vector(llvm::seq(output.getRank()), [&](int64_t dim) {
          return b.createOrFold<NumTilesOp>(output, dim);
        });
    auto work = ForWorkOp::create(b, extents, *schedule.getBand());
    b.setInsertionPointToStart(work.getBody());
    ValueRange indices = work.getBody()->getArguments();

    SmallVector<Value> arguments = multiply(indices);
    for (size_t index : llvm::seq(op.getFactors().size(), operands.size() - 1))
      arguments.push_back(load(index, indices));
    RegionTiles region(b, shape, indices);
    for (auto [element, tile] :
         llvm::zip(op.getBody()->getArguments(), arguments))
      region.bind(element, region.fromStorage(tile, element.getType()));
    for (Value scalar : scalars)
      region.bindScalar(scalar,
                        body->addArgument(scalar.getType(), scalar.getLoc()));
    StoreOp::create(b, region.toStorage(region.get(op.getYielded())), output,
                    indices);
    return kernel;
  }

private:
  RankedTensorType getTileType(Type element) {
    return RankedTensorType::get(shape, element);
  }

  ViewOp view(size_t index) {
    const KernelOperand &operand = operands[index];
    auto type = ViewType::get(b.getContext(), shape[operand.transposed],
                              shape[!operand.transposed],
                              getTileElementType(operand.memref.getType()));
    return ViewOp::create(b, type, body->getArgument(index), Value(),
                          operand.alignment, operand.rowAlignment);
  }

  SmallVector<Value> multiply(ValueRange indices) {
    SmallVector<ProductOperand> factors;
    for (auto [operand, argument] : llvm::zip(
             operands.take_front(op.getFactors().size()), body->getArguments()))
      factors.push_back({argument, operand.transposed, operand.alignment});
    if (factors.empty())
      return {};
    bool splitF32 = getTileElementType(factors[0].memref.getType()).isF32() &&
                    !op.getTf32();
    if (!op.getWindow())
      return emitProducts(b, schedule, splitF32, factors[0],
                          ArrayRef(factors).drop_front(), indices);

    factors[0].window = op.getWindowAttr();
    return {(op.isDepthwise() ? emitDepthwise : emitConvolution)(
        b, schedule, splitF32, factors[0], factors[1], indices)};
  }

  Value load(size_t index, SmallVector<Value> indices) {
    ViewOp source = view(index);
    Type element = source.getType().getElementType();
    if (index < op.getNumWindowed()) {
      source.setWindowAttr(op.getWindowAttr());
      indices.insert(indices.begin(), op.getWindow()->getRank(),
                     arith::ConstantIntOp::create(b, 0, 32));
    }
    if (!operands[index].transposed)
      return LoadOp::create(b, getTileType(element), source, indices);
    std::swap(indices.end()[-2], indices.end()[-1]);
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), shape[1], shape[0], element, {}));
    CopyInOp::create(b, source, indices, buffer, Engine::Threads,
                     ArrayRef<int64_t>());
    return ReadOp::create(b, getTileType(element),
                          TransposeOp::create(b, buffer), Coord{0, 0});
  }

  FusedOp op;
  ArrayRef<KernelOperand> operands;
  ImplicitLocOpBuilder b;
  ScheduleAttr schedule;
  Coord shape;
  Block *body = nullptr;
};
} // namespace

KernelOp tc::buildKernel(FusedOp op, StringRef name,
                         ArrayRef<KernelOperand> operands, ValueRange scalars) {
  return KernelBuilder(op, operands).build(name, scalars);
}
