//===- ReferenceOps.h - The reference of each op ----------------*- C++ -*-===//
//
// To add an op, write an overload of `evaluate` in a file of its own, and name
// the op in the switch of Reference.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_RUNNER_REFERENCEOPS_H
#define TC_LIB_RUNNER_REFERENCEOPS_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Runner/Reference.h"

namespace mlir::tc {

/// The values computed so far.
using ReferenceValues = function_ref<const ReferenceTensor &(Value)>;

FailureOr<ReferenceTensor> evaluate(MatmulOp op, ReferenceValues values);

/// Turns exact values, and the bounds of a kernel's values before it rounds
/// them, into the values and bounds after rounding to `format`.
void roundTo(const NumberFormat &format, ReferenceTensor &tensor);

/// The index in a tensor of shape `from` of the element that NumPy's
/// broadcasting puts at `index` in a tensor of shape `to`.
int64_t getBroadcastIndex(int64_t index, ArrayRef<int64_t> from,
                          ArrayRef<int64_t> to);

} // namespace mlir::tc

#endif // TC_LIB_RUNNER_REFERENCEOPS_H
