//===- Matchers.cpp - Small patterns of scalar code -----------------------===//

#include "Matchers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isAttentionType(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type>(type);
}

Value tc::skipCasts(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<arith::ExtFOp, arith::TruncFOp>(op) &&
                 isAttentionType(value.getType()) &&
                 isAttentionType(op->getOperand(0).getType())
             ? skipCasts(op->getOperand(0))
             : value;
}

Value tc::skipExtensions(Value value) {
  auto extension = value.getDefiningOp<arith::ExtFOp>();
  return extension ? skipExtensions(extension.getIn()) : value;
}

std::optional<double> tc::getFloatConstant(Value value) {
  FloatAttr number;
  return matchPattern(value, m_Constant(&number))
             ? std::optional(number.getValueAsDouble())
             : std::nullopt;
}

Value tc::getNegated(Value condition) {
  auto flip = condition.getDefiningOp<arith::XOrIOp>();
  return flip && flip.getType().isInteger(1) &&
                 matchPattern(flip.getRhs(), m_One())
             ? flip.getLhs()
             : Value();
}

double tc::getLeastFloat(Type type) {
  return APFloat::getLargest(cast<FloatType>(type).getFloatSemantics(),
                             /*Negative=*/true)
      .convertToDouble();
}

std::optional<Override> Override::match(Value result) {
  auto select = skipCasts(result).getDefiningOp<arith::SelectOp>();
  if (!select)
    return std::nullopt;
  for (bool holds : {false, true})
    if (auto constant = getFloatConstant(select.getOperand(2 - holds)))
      return Override{select.getOperand(1 + holds), *constant,
                      select.getCondition(), holds};
  return std::nullopt;
}
