//===- AllocateParts.cpp - Memory for a split K ---------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Split.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCALLOCATEPARTS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void allocateParts(FusedOp op) {
  ScheduleAttr schedule = op.getScheduleAttr();
  if (!op.getInto() || op.getScratch() || !op.getNumProducts() || !schedule ||
      !schedule.isComplete() ||
      !addsInScratch(getChip(op), schedule.getNumPartials()))
    return;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.getScratchMutable().assign(memref::AllocOp::create(
      b, getPartsSizes(b, op), getPartsType(op).getElementType()));
}

namespace {
struct AllocateParts : tc::impl::TCAllocatePartsBase<AllocateParts> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<FusedOp>(), allocateParts);
  }
};
} // namespace
