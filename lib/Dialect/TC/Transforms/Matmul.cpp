//===- Matmul.cpp - What all forms of tc.matmul share ---------------------===//

#include "Matmul.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "llvm/ADT/APSInt.h"

using namespace mlir;
using namespace mlir::tc;

static std::optional<int64_t> getWholeNumber(const APFloat &value) {
  llvm::APSInt whole(32, /*isUnsigned=*/false);
  bool isExact = false;
  value.convertToInteger(whole, APFloat::rmTowardZero, &isExact);
  return isExact || value.isZero() ? std::optional(whole.getExtValue())
                                   : std::nullopt;
}

LogicalResult tc::checkSupported(MatmulOp op) {
  if (llvm::Error error =
          tile::checkOperands(getChip(op), op.getA().getType().getElementType(),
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

bool tc::readsC(MatmulOp op) { return op.getC() && !op.getBeta().isZero(); }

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

Value tc::buildEpilogue(ImplicitLocOpBuilder &b, MatmulOp op,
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
