//===- Decompose.cpp - tc.matmul as tc.fused ------------------------------===//

#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Fused.h"

#include "llvm/ADT/APSInt.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static std::optional<int64_t> getWholeNumber(const APFloat &value) {
  llvm::APSInt whole(32, /*isUnsigned=*/false);
  bool isExact = false;
  value.convertToInteger(whole, APFloat::rmTowardZero, &isExact);
  return isExact || value.isZero() ? std::optional(whole.getExtValue())
                                   : std::nullopt;
}

static LogicalResult checkSupported(MatmulOp op) {
  if (op.getAlgorithm() != "auto")
    return op.emitOpError("does not support the algorithm \"")
           << op.getAlgorithm() << "\" yet";
  if (llvm::Error error =
          checkFormat(getChip(op), op.getA().getType().getElementType(),
                      op.getB().getType().getElementType()))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  if (op.getType().getElementType().isInteger() &&
      (op.getDynamicAlpha() || op.getDynamicBeta() ||
       !getWholeNumber(op.getAlpha()) || !getWholeNumber(op.getBeta())))
    return op.emitOpError(
        "on integers needs alpha and beta to be attributes and whole numbers; "
        "to requantise, convert the result and scale that");
  return success();
}

static Value scale(ImplicitLocOpBuilder &b, Value value, Value dynamic,
                   const APFloat &constant) {
  Type type = value.getType();
  if (!dynamic && constant.isExactlyValue(1))
    return value;
  if (type.isInteger())
    return arith::MulIOp::create(
        b, value,
        arith::ConstantIntOp::create(b, type, *getWholeNumber(constant)));
  Value factor =
      dynamic ? dynamic
              : arith::ConstantFloatOp::create(b, b.getF32Type(), constant);
  return arith::MulFOp::create(b, value, convertScalar(b, factor, type));
}

/// `elements` are the sum and, if it is read, C.
static Value buildEpilogue(ImplicitLocOpBuilder &b, MatmulOp op,
                           ValueRange elements) {
  Type result = op.getType().getElementType(), type = elements[0].getType();
  if (result.isF64())
    type = result;
  Value sum = scale(b, convertScalar(b, elements[0], type),
                    op.getDynamicAlpha(), op.getAlpha());
  if (elements.size() == 1)
    return convertScalar(b, sum, result);

  Value addend = scale(b, convertScalar(b, elements[1], type),
                       op.getDynamicBeta(), op.getBeta());
  if (type.isInteger())
    return convertScalar(b, arith::AddIOp::create(b, sum, addend), result);
  Value total = arith::AddFOp::create(b, sum, addend);
  // Under a condition that the host knows, C is not even read.
  if (Value beta = op.getDynamicBeta()) {
    ImplicitLocOpBuilder host(op.getLoc(),
                              b.getInsertionBlock()->getParentOp());
    Value zero = arith::ConstantOp::create(host, host.getF32FloatAttr(0));
    Value usesC =
        arith::CmpFOp::create(host, arith::CmpFPredicate::UNE, beta, zero);
    total = arith::SelectOp::create(b, usesC, total, sum);
  }
  return convertScalar(b, total, result);
}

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
  if (op.getC() && !op.getBeta().isZero())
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
      if (failed(checkSupported(op)))
        return signalPassFailure();
      decompose(op);
    });
  }
};
} // namespace
