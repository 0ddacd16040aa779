//===- Radices.cpp - Cutting a length into factors ------------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/Radices.h"
#include "tc/Dialect/TC/Algorithms/Fft/Codelet.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include <cmath>
#include <map>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static bool hasPrimesUpTo(int64_t length, int64_t largest) {
  for (int64_t factor = 2; factor <= largest; ++factor)
    while (length % factor == 0)
      length /= factor;
  return length == 1;
}

bool fft::isSmooth(int64_t length) { return hasPrimesUpTo(length, kMaxRadix); }

bool fft::hasModeratePrimes(int64_t length) {
  constexpr double kAlwaysModerate = 200;
  return hasPrimesUpTo(
      length, static_cast<int64_t>(std::max(
                  kAlwaysModerate, std::sqrt(static_cast<double>(length)))));
}

int64_t fft::getPaddedRadix(int64_t radix) { return llvm::alignTo(radix, 8); }

/// Calls `visit` for each ascending list of at most `count` factors up to
/// `largest` that completes `chosen` by `rest`.
static void forEachFactoring(Factors &chosen, int64_t rest, int count,
                             int64_t largest,
                             function_ref<void(const Factors &)> visit) {
  int64_t least = chosen.empty() ? 2 : chosen.back();
  auto take = [&](int64_t factor) {
    chosen.push_back(factor);
    if (factor == rest)
      visit(chosen);
    else
      forEachFactoring(chosen, rest / factor, count - 1, largest, visit);
    chosen.pop_back();
  };
  if (least <= rest && rest <= largest)
    take(rest);
  for (int64_t factor = least;
       count > 1 && factor <= largest && factor * factor <= rest; ++factor)
    if (rest % factor == 0)
      take(factor);
}

/// A stage costs a trip through shared memory, and its arithmetic. Both are per
/// point, and in the same rough unit.
static double estimateWork(const Factors &radices, bool tensorCores) {
  double work = 0;
  for (int64_t radix : radices) {
    int64_t side = getPaddedRadix(radix);
    work +=
        static_cast<double>(
            tensorCores
                ? 24 * llvm::divideCeilSigned(radix, 4) * 4 + side * side + 64
                : 24 + 12 * radix + std::ssize(Codelet::get(radix).steps)) /
        static_cast<double>(radix);
  }
  return work;
}

SmallVector<Factors> fft::getRadixSets(int64_t length, bool tensorCores) {
  constexpr int kMaxStages = 8;
  constexpr size_t kKept = 2;
  std::map<int64_t, std::multimap<double, Factors>> byLargest;
  Factors chosen;
  forEachFactoring(chosen, length, kMaxStages, kMaxRadix,
                   [&](const Factors &radices) {
                     auto &sets = byLargest[llvm::divideCeilSigned(
                         radices.back(), tensorCores ? 8 : 4)];
                     sets.emplace(estimateWork(radices, tensorCores), radices);
                     if (sets.size() > kKept)
                       sets.erase(std::prev(sets.end()));
                   });
  // Two stages more than the fewest never pay.
  size_t fewest = kMaxStages;
  for (auto &sets : llvm::make_second_range(byLargest))
    fewest = std::min(fewest, sets.begin()->second.size());
  SmallVector<Factors> result;
  for (auto &sets : llvm::make_second_range(byLargest))
    for (const Factors &radices : llvm::make_second_range(sets))
      if (radices.size() <= fewest + 1)
        result.push_back(radices);
  return result;
}

SmallVector<Factors> fft::getOrders(Factors radices) {
  std::map<std::pair<int64_t, int64_t>, Factors> byEnds;
  do
    byEnds.try_emplace({radices.front(), radices.back()}, radices);
  while (std::next_permutation(radices.begin(), radices.end()));
  return llvm::to_vector(llvm::make_second_range(byEnds));
}

Factors fft::getPaddedLengths(int64_t length) {
  // The spacing of numbers with primes up to 5 is a few per cent.
  constexpr size_t kKept = 4;
  int64_t least = 2 * length - 1;
  Factors lengths;
  for (int64_t fives = 1; fives < 2 * least; fives *= 5)
    for (int64_t odd = fives; odd < 2 * least; odd *= 3)
      lengths.push_back(odd * llvm::PowerOf2Ceil(llvm::divideCeil(least, odd)));
  llvm::sort(lengths);
  lengths.truncate(std::min(lengths.size(), kKept));
  if (int64_t power = llvm::PowerOf2Ceil(least); power > lengths.back())
    lengths.push_back(power);
  return lengths;
}

SmallVector<Factors> fft::getEvenFactors(int64_t length, int count) {
  constexpr size_t kKept = 3;
  std::multimap<int64_t, Factors> bySum;
  Factors chosen;
  forEachFactoring(chosen, length, count, length, [&](const Factors &factors) {
    if (std::ssize(factors) == count)
      bySum.emplace(llvm::sum_of(factors), factors);
    if (bySum.size() > kKept)
      bySum.erase(std::prev(bySum.end()));
  });
  SmallVector<Factors> result;
  for (Factors factors : llvm::make_second_range(bySum))
    do
      result.push_back(factors);
    while (std::next_permutation(factors.begin(), factors.end()));
  return result;
}
