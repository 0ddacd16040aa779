//===- Decompose.cpp - tc.matmul as tc.fused ------------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/Matmul.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void decompose(MatmulOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  unsigned rank = op.getType().getRank();
  AffineExpr m = b.getAffineDimExpr(rank - 2), n = b.getAffineDimExpr(rank - 1),
             k = b.getAffineDimExpr(rank);
  auto mapFactor = [&](TypedValue<RankedTensorType> factor, AffineExpr rows,
                       AffineExpr columns, bool transposed) {
    SmallVector<AffineExpr> results;
    for (unsigned batch = rank - factor.getType().getRank(); batch < rank - 2;
         ++batch)
      results.push_back(b.getAffineDimExpr(batch));
    results.append({transposed ? columns : rows, transposed ? rows : columns});
    return Mapped{factor, AffineMap::get(rank + 1, 0, results, b.getContext())};
  };
  SmallVector<Mapped> inputs;
  if (readsC(op))
    inputs.push_back(
        {op.getC(), AffineMap::getMinorIdentityMap(
                        rank, op.getC().getType().getRank(), b.getContext())});

  FusedOp fused =
      createFused(b, op.getType(), getAsOpFoldResult(getMatmulSizes(b, op)),
                  {mapFactor(op.getA(), m, k, op.getTransposeA()),
                   mapFactor(op.getB(), k, n, op.getTransposeB())},
                  inputs, [&](ValueRange elements) {
                    return buildEpilogue(b, op, elements);
                  });
  fused.setTf32(op.getPrecision() == "tf32" &&
                op.getA().getType().getElementType().isF32());
  fused.setScheduleAttr(op.getScheduleAttr());
  op.replaceAllUsesWith(fused.getResult());
  op.erase();
}

namespace {
struct Decompose : tc::impl::TCDecomposeBase<Decompose> {
  void runOnOperation() override {
    getOperation().walk([&](MatmulOp op) {
      if (op.getAlgorithm() == "strassen") {
        op.emitOpError("cannot be decomposed yet; run tc-strassen first");
        return signalPassFailure();
      }
      if (failed(checkSupported(op)))
        return signalPassFailure();
      decompose(op);
    });
  }
};
} // namespace
