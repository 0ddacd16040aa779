//===- Pointwise.h - A producer at other indices ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_FUSION_POINTWISE_H
#define TC_DIALECT_TC_FUSION_POINTWISE_H

#include "tc/Dialect/TC/Utils/Elements.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::tc {

/// The group of which `tensor` is a view, if each of its elements can be
/// computed by itself.
GroupOp getPointwiseProducer(Value tensor);

/// Computes one element of `tensor`, which has a pointwise producer. Out of
/// range it gives any value. `mapping` may have some of the producer's inputs.
Value computeElement(ImplicitLocOpBuilder &b, Value tensor, Indices indices,
                     IRMapping mapping = {});

/// Merges the equal members of `group`, and simplifies it.
void tidy(GroupOp group);

/// The elements of a tensor of `sizes`, with a guess for each dynamic one.
double guessCount(ArrayRef<OpFoldResult> sizes);

/// The clocks that are gained if `producer` has no kernel, and other kernels
/// compute `count` of its elements. Recomputing them may make that a loss.
double estimateGain(GroupOp producer, double count);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_POINTWISE_H
