//===- Derivative.h - Differentiating scalar code ---------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_ALGORITHMS_ATTENTION_DERIVATIVE_H
#define TC_DIALECT_TC_ALGORITHMS_ATTENTION_DERIVATIVE_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::tc {

/// Builds the derivative of `result` for `variable`, by forward-mode
/// differentiation of the scalar ops between them, which share the block of
/// `b`. It fails, with an error at the op, if one has no known derivative.
FailureOr<Value> differentiate(ImplicitLocOpBuilder &b, Value result,
                               Value variable);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_ATTENTION_DERIVATIVE_H
