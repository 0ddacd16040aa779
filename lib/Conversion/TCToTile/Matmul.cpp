//===- Matmul.cpp - The algorithm of tc.matmul ----------------------------===//

#include "Matmul.h"
#include "Products.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tile;

KernelOp tc::buildMatmulKernel(MatmulOp op, StringRef name, TypeRange memrefs) {
  ScheduleAttr schedule = op.getScheduleAttr();
  int64_t m = schedule.getTile()[0], n = schedule.getTile()[1];
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  auto kernel =
      KernelOp::create(b, name, schedule.getWarps(), *schedule.getStages(),
                       schedule.getCluster(),
                       /*persistent=*/false, /*shared_bytes=*/IntegerAttr());
  Block *body = b.createBlock(&kernel.getRegion(), {}, memrefs,
                              SmallVector(memrefs.size(), op.getLoc()));

  Type element = op.getType().getElementType();
  Value result = ViewOp::create(b, ViewType::get(b.getContext(), m, n, element),
                                body->getArgument(2), Value());

  auto work =
      ForWorkOp::create(b,
                        ValueRange{b.createOrFold<NumTilesOp>(result, 0),
                                   b.createOrFold<NumTilesOp>(result, 1)},
                        *schedule.getBand());
  b.setInsertionPointToStart(work.getBody());
  ValueRange indices = work.getBody()->getArguments();
  Value sum =
      emitProducts(b, schedule, op.getPrecision() == "f32",
                   {body->getArgument(0), op.getTransposeA(), kVectorBytes},
                   {{body->getArgument(1), op.getTransposeB(), kVectorBytes}},
                   indices)
          .front();
  if (getTileElementType(sum.getType()) != element)
    sum =
        arith::TruncFOp::create(b, RankedTensorType::get({m, n}, element), sum);
  StoreOp::create(b, sum, result, indices);
  return kernel;
}
