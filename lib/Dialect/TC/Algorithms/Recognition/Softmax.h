//===- Softmax.h - A softmax in a formula -----------------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SOFTMAX_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SOFTMAX_H

#include "mlir/IR/Value.h"

namespace mlir::tc {

struct Softmax {
  /// Succeeds if `weight` is exp(x - max x) / Σ exp(x - max x), apart from its
  /// roundings and from guards for a row in which each x is -∞.
  static std::optional<Softmax> match(Value weight);

  /// That x.
  Value score;
  /// Whether such a row has weights of 0. Otherwise they are NaN.
  bool isSafe = false;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_SOFTMAX_H
