//===- Compare.h - Is a result right? ---------------------------*- C++ -*-===//

#ifndef TC_RUNNER_COMPARE_H
#define TC_RUNNER_COMPARE_H

#include "tc/Runner/ReferenceTensor.h"

namespace mlir::tc {

/// Allows errors up to `absolute + relative * |expected|`. By default
/// `relative` is twice the format's epsilon, and `absolute` is 1e-4 of the
/// expected values' root mean square. For integers both are 0.
struct Tolerance {
  std::optional<double> relative, absolute;
};

struct Comparison {
  /// How many elements are outside their bounds.
  int64_t mismatches = 0;
  /// The element whose error is largest beside its bound, or -1 if all are
  /// equal to the expected ones.
  int64_t worst = -1;
  /// How many have bounds so wide that passing says nothing.
  int64_t unjudged = 0;
  /// One line that gives these, with the worst element's values.
  std::string summary;
};

/// Elements that are not finite count as zero.
double rootMeanSquare(const ReferenceTensor &tensor);

/// A tolerance replaces the intervals of `expected`. NaN matches NaN.
Comparison compare(const Tensor &actual, const ReferenceTensor &expected,
                   std::optional<Tolerance> tolerance = std::nullopt);

} // namespace mlir::tc

#endif // TC_RUNNER_COMPARE_H
