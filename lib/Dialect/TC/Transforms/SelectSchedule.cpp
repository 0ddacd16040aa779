//===- SelectSchedule.cpp - A schedule for each op ------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Transforms/Schedule.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSELECTSCHEDULE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static MatmulProblem getProblem(FusedOp op) {
  // Only the constants of the nest matter, so its arithmetic is thrown away.
  Block scratch;
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  b.setInsertionPointToStart(&scratch);
  LoopNest nest = LoopNest::of(b, op);
  auto sizes = llvm::map_to_vector(nest.output.sizes, [](Value size) {
    return std::min(guessSize(size), tile::kMaxExtent);
  });
  int64_t n = sizes.pop_back_val(), m = sizes.pop_back_val(), batch = 1;
  for (int64_t size : sizes)
    batch = std::min(batch * size, tile::kMaxExtent);
  Type operand = nest.factors[0].getElementType();
  MatmulProblem problem{batch,
                        m,
                        n,
                        guessSize(nest.factors[0].sizes.back()),
                        operand,
                        operand.isF32() && !op.getTf32(),
                        op.getNumProducts(),
                        !op.getOutputType().hasStaticShape()};
  if (tile::WindowAttr window = op.getWindowAttr()) {
    problem.taps = window.getNumTaps();
    problem.halo = Halo::get(
        window,
        ArrayRef<int64_t>(op.getWindowedShape(0)).drop_front().drop_back());
  }
  return problem;
}

static LogicalResult selectSchedule(FusedOp op) {
  if (!op.getInto())
    return op.emitOpError("has no strides yet; run tc-bufferize first");
  MatmulProblem problem = getProblem(op);
  Schedule given = getGivenSchedule(op);
  if (given.halo.value_or(false) && !problem.halo)
    return emitError(op.getLoc(), "impossible schedule: a halo needs an image "
                                  "of static spatial sizes, with at most ")
           << tile::kMaxWindowExtent << " pixels";
  llvm::Expected<Schedule> chosen =
      (op.isDepthwise() ? completeDepthwiseSchedule
                        : completeSchedule)(problem, getChip(op), given);
  if (!chosen)
    return emitError(op.getLoc(), "impossible schedule: ")
           << llvm::toString(chosen.takeError());
  op.setScheduleAttr(ScheduleAttr::get(
      op.getContext(), *chosen->tile, chosen->stages, *chosen->warps,
      *chosen->cluster, chosen->band, /*passes=*/{}, /*radices=*/{},
      /*strip=*/std::nullopt,
      op.getWindow() ? BoolAttr::get(op.getContext(), *chosen->halo)
                     : nullptr));
  return success();
}

namespace {
struct SelectSchedule : tc::impl::TCSelectScheduleBase<SelectSchedule> {
  void runOnOperation() override {
    getOperation().walk([&](FusedOp op) {
      if (op.getNumProducts() && failed(selectSchedule(op)))
        signalPassFailure();
    });
  }
};
} // namespace
