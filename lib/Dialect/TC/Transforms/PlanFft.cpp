//===- PlanFft.cpp - Complete an FFT's schedule ---------------------------===//

#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCPLANFFT
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static LogicalResult planTransforms(FusedOp op) {
  if (!op.getInto())
    return op.emitOpError("has no strides yet; run tc-bufferize first");
  ImplicitLocOpBuilder b(op.getLoc(), op);
  fft::Nest nest = fft::Nest::of(b, op);
  FailureOr<fft::Plan> plan = fft::planOrDiagnose(op, nest.problem);
  if (failed(plan))
    return failure();
  op.setScheduleAttr(fft::getSchedule(op, plan->getChoice()));
  if (plan->needsScratch() && !op.getScratch()) {
    Value points = nest.getScratch(b, *plan, Value()).second;
    op.getScratchMutable().assign(memref::AllocOp::create(
        b, ArrayRef(getAsOpFoldResult(points)), b.getI64Type()));
  }
  return success();
}

namespace {
struct PlanFft : tc::impl::TCPlanFftBase<PlanFft> {
  void runOnOperation() override {
    getOperation().walk([&](FusedOp op) {
      if (!op.getTransforms().empty() && failed(planTransforms(op)))
        signalPassFailure();
    });
  }
};
} // namespace
