//===- Reference.h - What a program should compute --------------*- C++ -*-===//
//
// An interpreter of source programs on the CPU, in f64. It knows the ops'
// definitions and nothing of how they are lowered.
//
// Each op's exact result is rounded to its type, as the op defines. Beside that
// value goes a bound on how far a correct kernel can be from it, given the
// bounds of the operands. docs/tools.md derives it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNNER_REFERENCE_H
#define TC_RUNNER_REFERENCE_H

#include "tc/Runner/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

struct ReferenceTensor {
  SmallVector<int64_t> shape;
  std::vector<double> values;
  /// One for each value, or none if all are exact.
  std::vector<double> bounds;

  /// The elements of `tensor`, exactly.
  static ReferenceTensor from(const Tensor &tensor);

  double getBound(int64_t index) const {
    return bounds.empty() ? 0 : bounds[index];
  }
};

/// The results of `function`. An op without a reference gets a diagnostic.
FailureOr<SmallVector<ReferenceTensor, 1>>
computeReference(func::FuncOp function, ArrayRef<Tensor> arguments);

/// The useful floating-point operations of one call of `function`, or 0 if it
/// is not made of ops whose count is known.
double countFlops(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_RUNNER_REFERENCE_H
