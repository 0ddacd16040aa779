//===- Compare.h - Is a result right? ---------------------------*- C++ -*-===//

#ifndef TC_RUNNER_COMPARE_H
#define TC_RUNNER_COMPARE_H

#include "tc/Runner/Reference.h"

namespace mlir::tc {

/// Replaces the bounds of `expected` by `absolute + relative * |value|`. By
/// default `relative` is twice the epsilon of `format`, and `absolute` is 1e-4
/// of the values' root mean square. For integers both are 0.
void applyTolerances(ReferenceTensor &expected, const NumberFormat &format,
                     std::optional<double> relative,
                     std::optional<double> absolute);

struct Comparison {
  /// How many elements are outside their bounds.
  int64_t mismatches = 0;
  /// The element whose error is largest beside its bound, or -1 if all are
  /// equal to the expected ones.
  int64_t worst = -1;
  /// One line that gives both, with the worst element's values.
  std::string summary;
};

/// NaN matches NaN, and nothing else.
Comparison compare(const Tensor &actual, const ReferenceTensor &expected);

} // namespace mlir::tc

#endif // TC_RUNNER_COMPARE_H
