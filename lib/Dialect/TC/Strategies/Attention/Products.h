//===- Products.h - The MMAs of an attention step ---------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_PRODUCTS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_PRODUCTS_H

#include "tc/Dialect/TC/Scheduling/AttentionSchedule.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::tc {

/// A tile of f32 weights in the form that `multiply` takes as its `lhs`.
Value prepareWeights(ImplicitLocOpBuilder &b, const AttentionProblem &problem,
                     Value weights);

/// `sum`, plus `lhs` times those columns of the buffer `rhs` that start at
/// `column`. `lhs` is a buffer too, or prepared weights.
Value multiply(ImplicitLocOpBuilder &b, const AttentionProblem &problem,
               Value lhs, Value rhs, Value sum, int64_t column = 0);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_PRODUCTS_H
