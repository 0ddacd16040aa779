//===- OrientProducts.cpp - Row-major results -----------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCORIENTPRODUCTS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static bool hasColumnMajorResult(FusedOp op) {
  ScratchBuilder b(op);
  Strided output = LoopNest::of(b, op).output;
  return getStaticValue(output.strides.back()) != 1 &&
         output.getContiguousDim() == output.getRank() - 2;
}

namespace {
struct OrientProducts : tc::impl::TCOrientProductsBase<OrientProducts> {
  void runOnOperation() override {
    getOperation().walk([](FusedOp op) {
      if (!op.getInto() || op.getNumProducts() != 1 || op.getWindow() ||
          op.getSchedule() || !hasColumnMajorResult(op))
        return;
      SmallVector<Mapped> factors = getFactors(op);
      setOperands(op, {factors[1], factors[0]}, getInputs(op));
    });
  }
};
} // namespace
