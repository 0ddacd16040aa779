//===- Compare.cpp - Is a result right? -----------------------------------===//

#include "tc/Runner/Compare.h"

#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::tc;

using Complex = std::complex<Number>;

static Complex getValue(const ReferenceTensor &tensor, int64_t index) {
  Element element = tensor[index];
  if (tensor.getFormat().isComplex())
    return element.complex.getValue();
  return tensor.getFormat().isInteger() ? Number(element.integer.value)
                                        : Number(element.real.value);
}

static bool isFinite(Complex x) {
  return std::isfinite(x.real()) && std::isfinite(x.imag());
}

static bool isSame(Complex a, Complex b) {
  auto same = [](Number x, Number y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

/// Number has the range for the squares, and hypot is slow.
static Number modulus(Complex x) {
  return x.imag() == 0 ? std::abs(x.real())
                       : std::sqrt(x.real() * x.real() + x.imag() * x.imag());
}

namespace {
/// What the reference allows an element, seen from the value that it has.
struct Verdict {
  Number bound;
  bool passes, isUnbounded;
};
} // namespace

static Verdict judge(const ReferenceTensor &tensor, int64_t index,
                     Complex got) {
  Element element = tensor[index];
  if (tensor.getFormat().isComplex()) {
    Disc disc = element.complex;
    return {disc.radius, modulus(got - Complex(disc.getValue())) <= disc.radius,
            disc.isUnbounded()};
  }
  auto within = [x = got.real()](auto given) -> Verdict {
    Interval<Number> range{Number(given.value), Number(given.low),
                           Number(given.high)};
    return {x < range.value ? range.value - range.low
                            : range.high - range.value,
            range.low <= x && x <= range.high, range.isUnbounded()};
  };
  return tensor.getFormat().isInteger() ? within(element.integer)
                                        : within(element.real);
}

double tc::rootMeanSquare(const ReferenceTensor &tensor) {
  Number sum = 0;
  int64_t size = tensor.size();
  for (int64_t i = 0; i < size; ++i)
    if (Complex value = getValue(tensor, i); isFinite(value))
      sum += std::norm(value);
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
    Complex got = actual.get(i), wanted = getValue(expected, i);
    auto [bound, passes, isUnbounded] = judge(expected, i, got);
    if (isUnbounded && (!tolerance || std::isnan(modulus(wanted)))) {
      ++unbounded;
      continue;
    }
    if (isSame(got, wanted))
      continue;

    Number error = modulus(got - wanted);
    if (tolerance) {
      bound = *tolerance->absolute + *tolerance->relative * modulus(wanted);
      passes = isFinite(wanted) && error <= bound;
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
  Complex got = actual.get(result.worst);
  Complex wanted = getValue(expected, result.worst);
  stream << "; the worst is " << actual.describeValue(got) << " for "
         << actual.describeValue(wanted) << " at "
         << actual.describeIndex(result.worst)
         << llvm::format(" (error %.3Lg, bound %.3Lg)", modulus(got - wanted),
                         worstBound);
  return result;
}
