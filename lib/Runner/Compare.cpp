//===- Compare.cpp - Is a result right? -----------------------------------===//

#include "tc/Runner/Compare.h"

#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::tc;

static double rootMeanSquare(ArrayRef<double> values) {
  double sum = 0;
  for (double value : values)
    if (std::isfinite(value))
      sum += value * value;
  return values.empty() ? 0 : std::sqrt(sum / values.size());
}

void tc::applyTolerances(ReferenceTensor &expected, const NumberFormat &format,
                         std::optional<double> relative,
                         std::optional<double> absolute) {
  if (!relative)
    relative = 2 * format.getEpsilon();
  if (!absolute)
    absolute = format.isInteger() ? 0 : 1e-4 * rootMeanSquare(expected.values);
  expected.bounds.resize(expected.values.size());
  for (auto [value, bound] : llvm::zip_equal(expected.values, expected.bounds))
    bound = std::isfinite(value) ? *absolute + *relative * std::abs(value) : 0;
}

Comparison tc::compare(const Tensor &actual, const ReferenceTensor &expected) {
  Comparison result;
  // The share of its bound that an error takes; among equals, its size.
  std::pair<double, double> worst;
  for (int64_t i = 0, size = actual.size(); i < size; ++i) {
    double got = actual.get(i), wanted = expected.values[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted)))
      continue;
    double error = std::abs(got - wanted), bound = expected.getBound(i);
    result.mismatches += !(error <= bound);
    std::pair badness(std::isinf(bound) ? 0 : error / bound, error);
    if (std::isnan(error))
      badness = {HUGE_VAL, HUGE_VAL};
    if (result.worst < 0 || badness > worst) {
      result.worst = i;
      worst = badness;
    }
  }

  llvm::raw_string_ostream stream(result.summary);
  if (result.worst < 0) {
    stream << "all " << actual.size() << " elements are equal";
    return result;
  }
  if (result.mismatches > 0)
    stream << result.mismatches << " of " << actual.size()
           << " elements are out of bounds";
  else
    stream << "all " << actual.size() << " elements are within bounds";
  double got = actual.get(result.worst), wanted = expected.values[result.worst];
  stream << "; the worst is " << actual.describeValue(got) << " for "
         << actual.describeValue(wanted) << " at "
         << actual.describeIndex(result.worst)
         << llvm::format(" (error %.3g, bound %.3g)", std::abs(got - wanted),
                         expected.getBound(result.worst));
  return result;
}
