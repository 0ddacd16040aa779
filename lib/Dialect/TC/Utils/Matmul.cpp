//===- Matmul.cpp - What all forms of tc.matmul share ---------------------===//

#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/Math/IR/Math.h"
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

Mapped tc::mapAddend(MatmulOp op) {
  return broadcasting(
      {op.getC(), AffineMap::getMinorIdentityMap(op.getType().getRank(),
                                                 op.getC().getType().getRank(),
                                                 op.getContext())});
}

/// Alpha or beta as a value of `type`, or null if it is 1.
static Value getFactor(ImplicitLocOpBuilder &b, Type type, Value dynamic,
                       const APFloat &constant) {
  if (dynamic)
    return convertScalar(b, dynamic, type);
  if (constant.isExactlyValue(1))
    return nullptr;
  if (type.isInteger())
    return arith::ConstantIntOp::create(b, type, *getWholeNumber(constant));
  return convertScalar(
      b, arith::ConstantFloatOp::create(b, b.getF32Type(), constant), type);
}

static Value scale(ImplicitLocOpBuilder &b, Value value, Value factor) {
  if (!factor)
    return value;
  if (value.getType().isInteger())
    return arith::MulIOp::create(b, value, factor);
  return arith::MulFOp::create(b, value, factor);
}

/// value * factor + term, which for floats is one FMA.
static Value scaleAndAdd(ImplicitLocOpBuilder &b, Value value, Value factor,
                         Value term) {
  if (factor && !value.getType().isInteger())
    return math::FmaOp::create(b, value, factor, term);
  return tile::createSum(b, scale(b, value, factor), term);
}

Value tc::buildEpilogue(ImplicitLocOpBuilder &b, MatmulOp op,
                        ValueRange elements) {
  Type result = op.getType().getElementType(), type = elements[0].getType();
  if (auto complex = dyn_cast<ComplexType>(result))
    result = complex.getElementType();
  if (result.isF64())
    type = result;
  Value sum = convertScalar(b, elements[0], type);
  Value alpha = getFactor(b, type, op.getDynamicAlpha(), op.getAlpha());
  if (elements.size() == 1)
    return convertScalar(b, scale(b, sum, alpha), result);

  Value addend = convertScalar(b, elements[1], type);
  Value beta = getFactor(b, type, op.getDynamicBeta(), op.getBeta());
  if (!beta)
    return convertScalar(b, scaleAndAdd(b, sum, alpha, addend), result);
  sum = scale(b, sum, alpha);
  Value total = scaleAndAdd(b, addend, beta, sum);
  // Under a condition that the host knows, C is not even read.
  if (Value given = op.getDynamicBeta()) {
    ImplicitLocOpBuilder host(op.getLoc(),
                              b.getInsertionBlock()->getParentOp());
    Value zero = arith::ConstantOp::create(host, host.getF32FloatAttr(0));
    Value usesC =
        arith::CmpFOp::create(host, arith::CmpFPredicate::UNE, given, zero);
    total = arith::SelectOp::create(b, usesC, total, sum);
  }
  return convertScalar(b, total, result);
}

SmallVector<Value> tc::getMatmulSizes(ImplicitLocOpBuilder &b, MatmulOp op) {
  auto getSize = [&](TypedValue<RankedTensorType> tensor,
                     int64_t fromEnd) -> tile::Int {
    int64_t dim = tensor.getType().getRank() - fromEnd;
    return {b, dim < 0 ? arith::ConstantIndexOp::create(b, 1)
                       : b.createOrFold<tensor::DimOp>(tensor, dim)};
  };
  SmallVector<Value> sizes;
  for (int64_t fromEnd = op.getType().getRank(); fromEnd > 2; --fromEnd) {
    tile::Int lhs = getSize(op.getA(), fromEnd),
              rhs = getSize(op.getB(), fromEnd);
    sizes.push_back(matchPattern(Value(rhs), m_One())
                        ? lhs
                        : lhs.equals(1).select(rhs, lhs));
  }
  sizes.append({getSize(op.getA(), op.getTransposeA() ? 1 : 2),
                getSize(op.getB(), op.getTransposeB() ? 2 : 1)});
  return sizes;
}

SmallVector<Value> tc::getConvSizes(ImplicitLocOpBuilder &b, ConvOp op) {
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  auto getSize = [&](Value tensor, int64_t dim) {
    return tile::Int(b, b.createOrFold<tensor::DimOp>(tensor, dim));
  };
  SmallVector<Value> sizes{getSize(op.getInput(), 0)};
  for (auto [dim, own] :
       llvm::zip(op.getWindow().getDims(), llvm::drop_begin(order)))
    sizes.push_back(dim.countPositions(getSize(op.getInput(), own)));
  sizes.push_back(getSize(op.getFilter(), 0));
  return sizes;
}
