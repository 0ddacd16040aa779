//===- PatchProducts.cpp - The K loop of a patch --------------------------===//
//
// A step takes one column of the filter for one block of channels, or all the
// columns if the filter stays in registers. All its copies come before its
// MMAs, so that they share a slot of the ring, and the MMAs a wait.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/PatchProducts.h"
#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

Value tc::emitPatchProducts(TileScope &scope, const Summation &summation) {
  ImplicitLocOpBuilder &b = scope.b;
  const Gemm &gemm = summation.gemm;
  MatmulProblem problem = getMatmulProblem(gemm);
  Chip chip = getDeviceChip(gemm.getGroup());
  const WindowDim &down = problem.patches->down,
                  &across = problem.patches->across;
  int64_t columnsInStep =
      KernelMemory(problem, chip, Schedule::of(summation.schedule))
          .countTapsInStep() /
      down.filter;
  Coord shape{problem.patches->countRows(scope.shape[0]),
              summation.schedule.getTile()[2]};

  SmallVector<unsigned> filterDims = gemm.getWindowedDims(1);
  std::rotate(filterDims.begin(), filterDims.begin() + 1, filterDims.end());
  KernelOperand image = scope.kernel.getOperand(
                    gemm.getElement(0).getArgNumber(), gemm.getWindowedDims(0),
                    GroupKernel::Access::FetchImage),
                filter = scope.kernel.getOperand(
                    gemm.getElement(1).getArgNumber(), filterDims,
                    GroupKernel::Access::Fetch);
  auto place = llvm::map_to_vector(scope.kernel.space.order, [&](unsigned dim) {
    return Int(b, scope.getIndex(dim));
  });
  Int zero = Int::i32(b, 0),
      top = place[1] * (scope.shape[0] / kPatchWidth) - down.before,
      left = place[2] * kPatchWidth - across.before;

  struct Tap {
    Value weights, pixels;
    int64_t first;
  };
  int64_t stepsInBlock = across.filter / columnsInStep;
  auto emitStep = [&](Value step, ValueRange totals) -> SmallVector<Value> {
    Int channels = Int(b, step) / stepsInBlock;
    SmallVector<Tap> taps;
    for (int64_t index : llvm::seq(columnsInStep)) {
      Int column = Int(b, step) % stepsInBlock + index;
      SmallVector<Value> origin{zero, top, left + column * across.dilation,
                                zero};
      ViewOp view = image.view(b, shape);
      view.getOriginMutable().assign(origin);
      Value pixels = TransposeOp::create(
          b, copyToBuffer(b, view, {place[0], zero, zero, channels},
                          /*tf32=*/false));
      for (int64_t row : llvm::seq(down.filter)) {
        Value weights = summation.fetchB(
            b, filter, {Int::i32(b, row), column, channels, place[3]});
        if (isa<BufferType>(weights.getType()))
          weights = TransposeOp::create(b, weights);
        taps.push_back({weights, pixels, row * down.dilation * kPatchWidth});
      }
    }
    Value sum = totals.front();
    for (const Tap &tap : taps) {
      auto mma = MmaOp::create(b, tap.weights, tap.pixels, sum);
      mma->setAttr(kFirstColumnAttrName, b.getI64IntegerAttr(tap.first));
      sum = mma;
    }
    return {sum};
  };
  Int blocks(b, b.createOrFold<NumTilesOp>(image.view(b, shape), 3));
  return summation
      .emitLoop(b, blocks * stepsInBlock, problem.operand, 1, emitStep)
      .front();
}
