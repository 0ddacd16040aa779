//===- Scalars.h - Scalar code in the region of a group ---------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_SCALARS_H
#define TC_DIALECT_TC_UTILS_SCALARS_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::tc {

/// `sum`, plus `addend` if that is not null, rounded once to `type`.
Value finishSum(ImplicitLocOpBuilder &b, Value sum, Value addend, Type type);

/// Converts a float to a float, or a signed integer to an integer.
Value convertScalar(ImplicitLocOpBuilder &b, Value value, Type type);

/// Copies the scalar `op` into a region, where an `index` is an `i64`.
void cloneWithoutIndex(ImplicitLocOpBuilder &b, Operation *op,
                       IRMapping &mapping);

/// What `mapping` has for `scalar`, as an `i64` if that is an `index`.
Value lookupWithoutIndex(ImplicitLocOpBuilder &b, Value scalar,
                         const IRMapping &mapping);

/// Gives `value` in the region that `b` is in, and fails as `source` would
/// wherever `condition` is false.
Value createAssert(ImplicitLocOpBuilder &b, cf::AssertOp source,
                   Value condition, Value value);

/// The type in which a reduction combines elements of `type`.
Type getCombiningType(Type type);

/// The position along `dim`, as an `i64`.
Value createIndex(ImplicitLocOpBuilder &b, unsigned dim);
/// Reads `table` at `indices`, which are `i64`, in the region that `b` is in.
Value createLookup(ImplicitLocOpBuilder &b, Value table, ValueRange indices);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_SCALARS_H
