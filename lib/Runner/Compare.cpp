//===- Compare.cpp - Is a result right? -----------------------------------===//

#include "tc/Runner/Compare.h"

#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::tc;

static Interval<Number> getInterval(const ReferenceTensor &tensor,
                                    int64_t index) {
  auto widen = [](auto interval) {
    return Interval<Number>{Number(interval.value), Number(interval.low),
                            Number(interval.high)};
  };
  Element element = tensor[index];
  return tensor.getFormat().isInteger() ? widen(element.integer)
                                        : widen(element.real);
}

static double rootMeanSquare(const ReferenceTensor &tensor) {
  double sum = 0;
  int64_t size = tensor.size();
  for (int64_t i = 0; i < size; ++i)
    if (double value = tensor[i].real.value; std::isfinite(value))
      sum += value * value;
  return size == 0 ? 0 : std::sqrt(sum / size);
}

static void fillInDefaults(Tolerance &tolerance,
                           const ReferenceTensor &expected) {
  const NumberFormat &format = expected.getFormat();
  if (!tolerance.relative)
    tolerance.relative = 2 * format.getEpsilon();
  if (!tolerance.absolute)
    tolerance.absolute =
        format.isInteger() ? 0 : 1e-4 * rootMeanSquare(expected);
}

Comparison tc::compare(const Tensor &actual, const ReferenceTensor &expected,
                       std::optional<Tolerance> tolerance) {
  if (tolerance)
    fillInDefaults(*tolerance, expected);
  Comparison result;
  int64_t unbounded = 0;
  // The share of its bound that an error takes; among equals, its size.
  std::pair<Number, Number> worst;
  Number worstBound = 0;
  for (int64_t i = 0, size = actual.size(); i < size; ++i) {
    Number got = actual.get(i);
    Interval<Number> interval = getInterval(expected, i);
    auto [wanted, low, high] = interval;
    if (interval.isUnbounded() && (!tolerance || std::isnan(wanted))) {
      ++unbounded;
      continue;
    }
    if (got == wanted || (std::isnan(got) && std::isnan(wanted)))
      continue;

    Number error = std::abs(got - wanted);
    Number bound = got < wanted ? wanted - low : high - wanted;
    bool passes = low <= got && got <= high;
    if (tolerance) {
      bound = *tolerance->absolute + *tolerance->relative * std::abs(wanted);
      passes = std::isfinite(wanted) && error <= bound;
    }
    result.mismatches += !passes;
    std::pair badness(error / bound, error);
    if (std::isnan(badness.first))
      badness = {passes ? 1 : HUGE_VAL, HUGE_VAL};
    if (result.worst < 0 || badness > worst) {
      result.worst = i;
      worst = badness;
      worstBound = bound;
    }
  }

  llvm::raw_string_ostream stream(result.summary);
  if (result.mismatches > 0)
    stream << result.mismatches << " of " << actual.size()
           << " elements are out of bounds";
  else if (unbounded > 0)
    stream << unbounded << " elements may have any value, and the other "
           << actual.size() - unbounded << " are within bounds";
  else
    stream << "all " << actual.size() << " elements are "
           << (result.worst < 0 ? "equal" : "within bounds");
  if (result.worst < 0)
    return result;
  Number got = actual.get(result.worst);
  Number wanted = getInterval(expected, result.worst).value;
  stream << "; the worst is " << actual.describeValue(got) << " for "
         << actual.describeValue(wanted) << " at "
         << actual.describeIndex(result.worst)
         << llvm::format(" (error %.3Lg, bound %.3Lg)", std::abs(got - wanted),
                         worstBound);
  return result;
}
