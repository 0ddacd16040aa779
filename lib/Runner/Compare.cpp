//===- Compare.cpp - Is a result right? -----------------------------------===//

#include "tc/Runner/Compare.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/ThreadPool.h"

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

/// What `compute` makes of each run of `size` elements, in order. The runs are
/// the same on any number of cores.
template <typename T>
static std::vector<T>
mapRuns(int64_t size, function_ref<T(int64_t first, int64_t end)> compute) {
  constexpr int64_t kRun = 1 << 18;
  if (size <= kRun)
    return {compute(0, size)};
  std::vector<T> results(llvm::divideCeil(size, kRun));
  llvm::DefaultThreadPool pool;
  for (int64_t first = 0; first < size; first += kRun)
    pool.async([&, first] {
      results[first / kRun] = compute(first, std::min(first + kRun, size));
    });
  pool.wait();
  return results;
}

double tc::rootMeanSquare(const ReferenceTensor &tensor) {
  int64_t size = tensor.size();
  auto sumSquares = [&](int64_t first, int64_t end) {
    Number sum = 0;
    for (int64_t i = first; i < end; ++i)
      if (Complex value = getValue(tensor, i); isFinite(value))
        sum += std::norm(value);
    return sum;
  };
  return size == 0 ? 0
                   : std::sqrt(llvm::sum_of(mapRuns<Number>(size, sumSquares)) /
                               size);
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

namespace {
/// What some elements showed.
struct Findings {
  int64_t mismatches = 0, unbounded = 0;
  int64_t worst = -1;
  /// The share of its bound that the worst error takes; among equals, its size.
  std::pair<Number, Number> badness;
  Number bound = 0;

  void add(const Findings &later) {
    mismatches += later.mismatches;
    unbounded += later.unbounded;
    if (later.worst >= 0 && (worst < 0 || later.badness > badness))
      std::tie(worst, badness, bound) =
          std::tie(later.worst, later.badness, later.bound);
  }
};
} // namespace

static Findings examine(const Tensor &actual, const ReferenceTensor &expected,
                        std::optional<Tolerance> tolerance, int64_t first,
                        int64_t end) {
  Findings found;
  for (int64_t i = first; i < end; ++i) {
    Complex got = actual.get(i), wanted = getValue(expected, i);
    auto [bound, passes, isUnbounded] = judge(expected, i, got);
    if (isUnbounded && (!tolerance || std::isnan(modulus(wanted)))) {
      ++found.unbounded;
      continue;
    }
    if (isSame(got, wanted))
      continue;

    Number error = modulus(got - wanted);
    if (tolerance) {
      bound = *tolerance->absolute + *tolerance->relative * modulus(wanted);
      passes = isFinite(wanted) && error <= bound;
    }

    std::pair badness(error / bound, error);
    if (std::isnan(badness.first))
      badness = {passes ? 1 : HUGE_VAL, HUGE_VAL};
    found.add({.mismatches = !passes,
               .worst = i,
               .badness = badness,
               .bound = bound});
  }
  return found;
}

Comparison tc::compare(const Tensor &actual, const ReferenceTensor &expected,
                       std::optional<Tolerance> tolerance) {
  if (tolerance)
    fillInDefaults(*tolerance, expected);
  Findings found;
  for (const Findings &run :
       mapRuns<Findings>(actual.size(), [&](int64_t first, int64_t end) {
         return examine(actual, expected, tolerance, first, end);
       }))
    found.add(run);

  Comparison result{found.mismatches, found.worst,
                    tolerance ? found.unbounded
                              : expected.countLoose(kUselessShare)};
  llvm::raw_string_ostream stream(result.summary);
  if (result.mismatches > 0)
    stream << result.mismatches << " of " << actual.size()
           << " elements are out of bounds";
  else if (result.unjudged > 0)
    stream << result.unjudged
           << " elements have no useful bound, and the other "
           << actual.size() - result.unjudged << " are within bounds";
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
                         found.bound);
  return result;
}
