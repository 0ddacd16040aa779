//===- OrientProducts.cpp - Row-major results -----------------------------===//

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCORIENTPRODUCTS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static bool hasColumnMajorResult(const Gemm &gemm) {
  ScratchBuilder b(gemm.getGroup());
  return GemmSpace(b, gemm).hasColumnMajorResult();
}

namespace {
struct OrientProducts : tc::impl::TCOrientProductsBase<OrientProducts> {
  void runOnOperation() override {
    getOperation().walk([](GroupOp op) {
      Gemm gemm(op);
      if (!op.isOnMemory() || gemm.getContractions().size() != 1 ||
          gemm.getWindow() || gemm.getWindowOf(1) || op.getSchedule() ||
          !hasColumnMajorResult(gemm))
        return;
      ContractOp sum = gemm.front();
      bool isLhsUnsigned = sum.getUnsignedLhs();
      sum->setOperands({sum.getRhs(), sum.getLhs()});
      sum.setUnsignedLhs(sum.getUnsignedRhs());
      sum.setUnsignedRhs(isLhsUnsigned);
    });
  }
};
} // namespace
