//===- Matchers.h - Small patterns of scalar code ---------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_MATCHERS_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_MATCHERS_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::tc {

/// Whether `type` is f16, bf16 or f32.
bool isAttentionType(Type type);
/// `value` before any conversions among those three.
Value skipCasts(Value value);
/// `value` before any `arith.extf`.
Value skipExtensions(Value value);
std::optional<double> getFloatConstant(Value value);
/// The `c` of `not c`, or null.
Value getNegated(Value condition);
/// The least finite number of a float type.
double getLeastFloat(Type type);

/// The operand and the constant of `value`, if it is one of `OpTs`.
template <typename... OpTs>
std::optional<std::pair<Value, double>> matchWithConstant(Value value) {
  Operation *op = skipCasts(value).getDefiningOp();
  if (isa_and_present<OpTs...>(op))
    for (unsigned side : {1, 0})
      if (std::optional<double> number = getFloatConstant(op->getOperand(side)))
        return std::pair(op->getOperand(1 - side), *number);
  return std::nullopt;
}

/// `value`, except for `constant` where `condition` is `holds`.
struct Override {
  static std::optional<Override> match(Value result);

  Value value;
  double constant;
  Value condition;
  bool holds;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_MATCHERS_H
