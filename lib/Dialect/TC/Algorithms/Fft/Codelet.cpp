//===- Codelet.cpp - The straight-line code of a butterfly ----------------===//
//
// Nothing is ever multiplied by itself. A value carries its constant factor
// along, and the next sum absorbs it, as in Linzer and Feig's algorithms:
//
//     a·x + b·y  =  a·(x + b/a·y)
//
// The first input reaches every output with a factor of 1, so none is left at
// the end. Radix 16 then takes 144 instructions in place of 168.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/Codelet.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include <map>
#include <mutex>
#include <numbers>
#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

Root fft::computeRoot(int64_t power, int64_t order) {
  int64_t quarters = llvm::divideNearest(4 * (power % order), order);
  long double rest =
      static_cast<long double>(4 * (power % order) - quarters * order) /
      static_cast<long double>(order);
  Root root = std::polar(1.0L, -std::numbers::pi_v<long double> / 2 * rest);
  for (; quarters > 0; --quarters)
    root = {root.imag(), -root.real()};
  return root;
}

namespace {
/// A value times a constant.
struct Term {
  int value = 0;
  long double factor = 0;

  Term operator*(long double other) const { return {value, factor * other}; }
};

struct Point {
  Term re, im;

  Point operator*(long double other) const { return {re * other, im * other}; }
  Point timesI() const { return {im * -1, re}; }
};

using Points = SmallVector<Point, 0>;

class Generator {
public:
  Generator(int64_t radix, double mostFactor)
      : values(static_cast<int>(2 * radix)), mostFactor(mostFactor) {}

  Codelet run() {
    Points inputs;
    for (int value = 0; value < values; value += 2)
      inputs.push_back({{value, 1}, {value + 1, 1}});
    for (Point output : transform(inputs)) {
      assert(output.re.factor == 1 && output.im.factor == 1);
      codelet.outputs.insert(codelet.outputs.end(),
                             {output.re.value, output.im.value});
    }
    return codelet;
  }

private:
  /// The sum keeps a factor of 1. Otherwise it keeps the larger one, unless the
  /// smaller exceeds 1 / `mostFactor`.
  Term add(Term x, Term y) {
    auto rank = [](Term term) {
      return std::pair(std::abs(term.factor), term.factor);
    };
    if (rank(y) > rank(x))
      std::swap(x, y);
    if (y.factor == 0)
      return x;
    if (long double large = std::abs(x.factor), small = std::abs(y.factor);
        large < 1 && small < large && small * mostFactor > 1)
      std::swap(x, y);
    codelet.steps.push_back(
        {x.value, y.value, static_cast<double>(y.factor / x.factor)});
    return {values++, x.factor};
  }
  Point add(Point x, Point y) { return {add(x.re, y.re), add(x.im, y.im)}; }
  Point rotate(Point x, Root root) {
    return add(x * root.real(), x.timesI() * root.imag());
  }

  Points transform(const Points &inputs);
  Points transformPrime(const Points &inputs);
  Points transformInTwo(const Points &inputs, int64_t outer);

  Codelet codelet;
  int values;
  double mostFactor;
};
} // namespace

/// Mirrored points have the same cosines, and opposite sines.
Points Generator::transformPrime(const Points &inputs) {
  int64_t radix = std::ssize(inputs);
  if (radix == 2)
    return {add(inputs[0], inputs[1]), add(inputs[0], inputs[1] * -1)};
  Points sums, differences, outputs(radix, inputs[0]);
  for (int64_t j = 1; 2 * j < radix; ++j) {
    sums.push_back(add(inputs[j], inputs[radix - j]));
    differences.push_back(add(inputs[j], inputs[radix - j] * -1));
    outputs[0] = add(outputs[0], sums.back());
  }
  for (int64_t k = 1; 2 * k < radix; ++k) {
    Point even = inputs[0], odd;
    for (int64_t j = 1; 2 * j < radix; ++j) {
      Root root = computeRoot(j * k, radix);
      even = add(even, sums[j - 1] * root.real());
      odd = add(odd, differences[j - 1].timesI() * root.imag());
    }
    outputs[k] = add(even, odd);
    outputs[radix - k] = add(even, odd * -1);
  }
  return outputs;
}

/// `outer` transforms of the other factor, and then those of `outer` points.
/// Coprime factors need no twiddle factors between them, if the indices are
/// taken as Good and Thomas do. Any others follow Cooley and Tukey.
Points Generator::transformInTwo(const Points &inputs, int64_t outer) {
  int64_t radix = std::ssize(inputs), inner = radix / outer;
  bool areCoprime = std::gcd(inner, outer) == 1;
  SmallVector<Points> parts;
  for (int64_t part : llvm::seq(outer)) {
    Points own;
    for (int64_t j : llvm::seq(inner))
      own.push_back(
          inputs[(j * outer + part * (areCoprime ? inner : 1)) % radix]);
    parts.push_back(transform(own));
  }
  Points outputs(radix);
  for (int64_t low : llvm::seq(inner)) {
    Points across;
    for (int64_t part : llvm::seq(outer))
      across.push_back(rotate(parts[part][low],
                              computeRoot(areCoprime ? 0 : part * low, radix)));
    across = transform(across);
    for (int64_t k = low; k < radix; k += inner)
      outputs[k] = across[areCoprime ? k % outer : k / inner];
  }
  return outputs;
}

Points Generator::transform(const Points &inputs) {
  int64_t radix = std::ssize(inputs), prime = 2;
  while (radix % prime != 0)
    ++prime;
  if (prime == radix)
    return transformPrime(inputs);
  int64_t power = prime;
  while (radix / power % prime == 0)
    power *= prime;
  if (power < radix)
    return transformInTwo(inputs, power);
  // Quarter turns are free, so radix 4 has fewer rotations than radix 2.
  return transformInTwo(inputs, radix % 8 == 0 ? 4 : prime);
}

const Codelet &Codelet::get(int64_t radix) {
  static const std::vector<Codelet> codelets = [] {
    std::vector<Codelet> all(2);
    for (int64_t next : llvm::seq_inclusive<int64_t>(2, kMaxRadix))
      all.push_back(Generator(next, /*mostFactor=*/1).run());
    return all;
  }();
  return codelets[radix];
}

/// Sets the excess gain of `codelet`, and returns the squared error of the
/// matrix that it applies.
static double measureError(Codelet &codelet, ArrayRef<Root> roots) {
  size_t radix = roots.size();
  // Each value is a row, with its response to an impulse at each input.
  std::vector<double> values((2 * radix + codelet.steps.size()) * radix);
  auto getRow = [&](size_t value) { return &values[value * radix]; };
  for (size_t impulse : llvm::seq(radix))
    getRow(2 * impulse)[impulse] = 1;
  for (auto [index, step] : llvm::enumerate(codelet.steps)) {
    double *sum = getRow(2 * radix + index), *term = getRow(step.term),
           *scaled = getRow(step.scaled), factor = step.factor;
    for (size_t impulse = 0; impulse < radix; ++impulse)
      sum[impulse] = term[impulse] + factor * scaled[impulse];
  }
  double squares = 0, gain = 0;
  for (size_t impulse : llvm::seq(radix)) {
    for (size_t k : llvm::seq(radix)) {
      std::complex<double> exact(roots[impulse * k % radix]),
          actual(getRow(codelet.outputs[2 * k])[impulse],
                 getRow(codelet.outputs[2 * k + 1])[impulse]),
          error = actual - exact;
      squares += std::norm(error);
      gain += error.real() * exact.real() + error.imag() * exact.imag();
    }
  }
  codelet.excessGain = gain / static_cast<double>(radix * radix);
  return squares;
}

/// The squared error of `exact` in f32, and that codelet. A factor may be
/// rounded away from its nearest number, to make up for another.
static std::pair<double, Codelet> roundToF32(const Codelet &exact,
                                             ArrayRef<Root> roots) {
  Codelet best = exact;
  // The steps of each inexact factor, and the other f32 number beside it.
  std::map<float, SmallVector<size_t>> users;
  for (auto [index, step] : llvm::enumerate(best.steps)) {
    auto nearest = static_cast<float>(std::abs(step.factor));
    if (std::abs(nearest - std::abs(step.factor)) > 0x1p-40)
      users[std::nextafter(nearest,
                           nearest < std::abs(step.factor) ? HUGE_VALF : 0.0F)]
          .push_back(index);
    step.factor = std::copysign(nearest, step.factor);
  }
  double least = measureError(best, roots);
  for (const auto &[other, indices] : users) {
    Codelet tried = best;
    for (size_t index : indices)
      tried.steps[index].factor =
          std::copysign(other, exact.steps[index].factor);
    if (double error = measureError(tried, roots); error < least)
      std::tie(least, best) = std::pair(error, std::move(tried));
  }
  return {least, best};
}

static Codelet makeInF32(int64_t radix) {
  auto roots = llvm::map_to_vector(llvm::seq(radix), [&](int64_t power) {
    return computeRoot(power, radix);
  });
  // A cotangent may be nearer to an f32 than the tangent is. A large one would
  // cost range.
  auto [error, codelet] = roundToF32(Codelet::get(radix), roots);
  auto [otherError, other] =
      roundToF32(Generator(radix, /*mostFactor=*/2).run(), roots);
  return otherError < error ? other : codelet;
}

Codelet Codelet::getInF32(int64_t radix) {
  static std::array<Codelet, kMaxRadix + 1> codelets;
  static std::array<std::once_flag, kMaxRadix + 1> made;
  std::call_once(made[radix], [&] { codelets[radix] = makeInF32(radix); });
  return codelets[radix];
}
