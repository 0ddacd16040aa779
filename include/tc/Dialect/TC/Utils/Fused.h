//===- Fused.h - Building tc.fused ------------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_FUSED_H
#define TC_DIALECT_TC_UTILS_FUSED_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Builders.h"

namespace mlir::tc {

/// An operand of `tc.fused` with its map.
struct Mapped {
  Value value;
  AffineMap map;

  bool operator==(const Mapped &) const = default;
};

/// `array` with the identity as its map.
Mapped whole(Value array);

SmallVector<Mapped> getFactors(FusedOp op);
SmallVector<Mapped> getInputs(FusedOp op);
void setOperands(FusedOp op, ArrayRef<Mapped> factors, ArrayRef<Mapped> inputs);

/// Whether `op` only rearranges an input, repeats a scalar, or makes a pattern
/// such as a causal mask from its positions.
bool isFree(FusedOp op);

/// Computes an element from the sums and the inputs' elements.
using BodyBuilder = function_ref<Value(ValueRange)>;

/// A `tc.fused` on tensors. `sizes` has all the sizes of `type`.
FusedOp createFused(ImplicitLocOpBuilder &b, RankedTensorType type,
                    ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> factors,
                    ArrayRef<Mapped> inputs, BodyBuilder body);

/// The same on all of `like`, with a result of `element`s.
Value createLike(ImplicitLocOpBuilder &b, Value like, Type element,
                 ArrayRef<Mapped> factors, ArrayRef<Mapped> inputs,
                 BodyBuilder body);

/// An elementwise `tc.fused` on memrefs.
FusedOp createFusedInto(ImplicitLocOpBuilder &b, Value into,
                        ArrayRef<Mapped> inputs, BodyBuilder body);

/// A `tc.fused` that copies one memref to another of the same sizes.
void createCopy(ImplicitLocOpBuilder &b, Value from, Value to);

/// The sizes of the result of `op`, as its operands give them.
SmallVector<Value> getMatmulSizes(ImplicitLocOpBuilder &b, MatmulOp op);

/// The same for a convolution, channels last.
SmallVector<Value> getConvSizes(ImplicitLocOpBuilder &b, ConvOp op);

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

/// `problem`, after the name and the place of `op`: a message for run time.
std::string describeFailure(Operation *op, const Twine &problem);

/// Gives `value` in the region that `b` is in, and fails as `source` would
/// wherever `condition` is false.
Value createAssert(ImplicitLocOpBuilder &b, cf::AssertOp source,
                   Value condition, Value value);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_FUSED_H
