//===- Variants.cpp - Schedules for the ranges of a dynamic size ----------===//
//
// This is a set cover. The candidates are the best schedules at some sizes.
// Each is estimated at all sizes, and covers those at which it is near the
// best. The greedy choice takes the one that helps most until all are covered.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Scheduling/Variants.h"

#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// What a further kernel to compile must gain.
struct Budget {
  /// A candidate covers a size if it takes at most this times the best's time.
  double tolerance;
  size_t variants;
  /// The sizes that are estimated in each octave.
  int64_t density;
};
} // namespace

/// Beside other guesses the waves are unknown, so only large differences are
/// real.
static constexpr Budget kExact{1.125, 24, 64}, kGuessed{1.5, 3, 2};
/// No time falls as the size grows. So no new candidate is sought until the
/// last one has slowed by this much. With the tolerance, that comes to 15%.
static constexpr double kWorthASearch = 1.02;
/// A range ends where another variant is this much faster.
static constexpr double kWorthARange = 1.04;

/// Sizes from the least up to one with so many waves that they no longer
/// matter. Those of a power of two are `perOctave` equal steps apart.
static SmallVector<int64_t> getSizes(const MatmulProblem &problem,
                                     const Chip &chip, const DynamicSize &size,
                                     int64_t perOctave) {
  constexpr double kManyWaves = 10, kLargeTile = 128 * 256;
  constexpr int64_t kLeastEnd = 4096, kLeastSide = 8;
  MatmulProblem least = problem;
  least.*size.field = size.scale;
  double results = static_cast<double>(least.batch) *
                   static_cast<double>(least.m) * static_cast<double>(least.n);
  auto end = static_cast<int64_t>(
      kManyWaves * kLargeTile * static_cast<double>(chip.card.multiprocessors) /
      std::max(results, static_cast<double>(kLeastSide)));
  end = std::min(
      {std::max(end, kLeastEnd), size.bound, tile::kMaxExtent / size.scale});

  int64_t step =
      size.field == &MatmulProblem::batch || size.scale > 1 ? 1 : kLeastSide;
  SmallVector<int64_t> sizes{std::min(size.unit, end)};
  for (int64_t next = step; sizes.back() < end; next += step) {
    if (int64_t whole = std::min(next / size.unit * size.unit, end);
        whole > sizes.back())
      sizes.push_back(whole);
    if (next >= 2 * perOctave * step)
      step *= 2;
  }
  return sizes;
}

namespace {
struct Candidate {
  Schedule schedule;
  /// At each size, its time over that of the best candidate.
  SmallVector<double, 0> slowdowns;
};

class Cover {
public:
  Cover(const MatmulProblem &problem, const Chip &chip, const DynamicSize &size)
      : problem(problem), chip(chip), size(size),
        budget(size.hasCompany ? kGuessed : kExact),
        sizes(getSizes(problem, chip, size, budget.density)) {}

  ScheduleVariants run(const Schedule &given) {
    findCandidates(given);
    if (candidates.empty())
      return {};
    estimateCandidates();
    return assignRanges(choose());
  }

private:
  using Chosen = SmallVector<const Candidate *>;

  MatmulProblem getProblem(int64_t value) const {
    MatmulProblem at = problem;
    at.*size.field = value * size.scale;
    // A guessed K may be too short to repay a second launch.
    at.mayAddLaunches &= !size.hasCompany;
    return at;
  }
  void findCandidates(const Schedule &given);
  void findRival(size_t index, const Schedule &given, const Schedule &best);
  void estimateCandidates();
  double getExcess(ArrayRef<const Candidate *> chosen) const;
  Chosen choose() const;
  ScheduleVariants assignRanges(ArrayRef<const Candidate *> chosen) const;

  const MatmulProblem &problem;
  const Chip &chip;
  const DynamicSize &size;
  Budget budget;
  SmallVector<int64_t> sizes;
  std::vector<Candidate> candidates;
  /// By the index of a size, the time of a static kernel that cuts its tail
  /// from the dynamic side. No variant can, but one must come near it.
  llvm::DenseMap<size_t, double> rivals;
};
} // namespace

void Cover::findRival(size_t index, const Schedule &given,
                      const Schedule &best) {
  MatmulProblem fixed = getProblem(sizes[index]);
  // A tail gains at most the idle part of the last wave.
  Estimate own = estimate(fixed, chip, best);
  if (size.hasCompany || own.waves == 1 ||
      own.waveEfficiency * kWorthASearch >= 1)
    return;
  fixed.isSideDynamic = {};
  if (auto rival =
          llvm::expectedToOptional(completeSchedule(fixed, chip, given));
      rival && rival->hasTail())
    rivals[index] = estimate(fixed, chip, *rival).clocks;
}

void Cover::findCandidates(const Schedule &given) {
  // The cost model does not see the hints for the L2 cache.
  auto getKey = [](const Schedule &s) {
    return std::tie(s.tile, s.stages, s.warps, s.cluster, s.halo, s.swap,
                    s.pingpong, s.split, s.tail);
  };
  auto add = [&](const Schedule &next) {
    if (llvm::none_of(candidates,
                      [&](const Candidate &known) {
                        return getKey(known.schedule) == getKey(next);
                      }) &&
        llvm::expectedToOptional(completeSchedule(problem, chip, next)))
      candidates.push_back({next, {}});
  };
  std::optional<Schedule> best;
  double least = 0;
  for (auto [index, value] : llvm::enumerate(sizes)) {
    MatmulProblem at = getProblem(value);
    // For the first few, the choice weighs padding more than it does time.
    constexpr size_t kAlwaysSearched = 16;
    if (index >= kAlwaysSearched && best &&
        estimate(at, chip, *best).clocks <= kWorthASearch * least) {
      if (rivals.contains(index - 1))
        rivals.try_emplace(index, rivals.lookup(index - 1));
      continue;
    }
    auto ranked = llvm::expectedToOptional(rankSchedules(at, chip, given));
    if (!ranked)
      continue;
    best = ranked->front();
    least = estimate(at, chip, *best).clocks;
    add(*best);
    findRival(index, given, *best);
    // A faster one that lost for its waste may win at a neighbouring size.
    constexpr size_t kRunnersUp = 5;
    for (const Schedule &next :
         ArrayRef(*ranked).drop_front().take_front(kRunnersUp))
      if (ScheduleFit(at, chip).hasHeadroom(next) &&
          estimate(at, chip, next).clocks * kWorthARange < least)
        add(next);
  }
}

void Cover::estimateCandidates() {
  for (auto [index, value] : llvm::enumerate(sizes)) {
    MatmulProblem at = getProblem(value);
    double best = rivals.lookup_or(index, INFINITY);
    for (Candidate &each : candidates) {
      each.slowdowns.push_back(estimate(at, chip, each.schedule).clocks);
      best = std::min(best, each.slowdowns.back());
    }
    for (Candidate &each : candidates)
      each.slowdowns.back() /= best;
  }
}

static const Candidate *getFastest(ArrayRef<const Candidate *> chosen,
                                   size_t at) {
  return *llvm::min_element(chosen, [&](auto *a, auto *b) {
    return a->slowdowns[at] < b->slowdowns[at];
  });
}

/// How far `chosen` is from covering all sizes. It is 0 if it does.
double Cover::getExcess(ArrayRef<const Candidate *> chosen) const {
  double excess = 0;
  for (size_t at : llvm::seq(sizes.size()))
    if (double over = getFastest(chosen, at)->slowdowns[at] - budget.tolerance;
        over > 0)
      excess += over * over;
  return excess;
}

Cover::Chosen Cover::choose() const {
  // The first serves all sizes beyond the last, so it is the best on average
  // over the last waves.
  size_t tail = std::max<size_t>(
      llvm::count_if(sizes, [&](int64_t at) { return 2 * at > sizes.back(); }),
      1);
  Chosen chosen{&*llvm::min_element(candidates, [&](auto &a, auto &b) {
    return llvm::sum_of(ArrayRef(a.slowdowns).take_back(tail)) <
           llvm::sum_of(ArrayRef(b.slowdowns).take_back(tail));
  })};
  // The second is the best at the least size. Where device memory is the limit
  // the estimate forgives a tile that is nearly all padding, and a GPU may not.
  if (chosen.front() != &candidates.front())
    chosen.push_back(&candidates.front());
  size_t kept = chosen.size();
  for (double excess = getExcess(chosen);
       excess > 0 && chosen.size() < budget.variants;) {
    Chosen trial = chosen;
    trial.push_back(nullptr);
    chosen.push_back(&candidates.front());
    for (const Candidate &next : candidates) {
      trial.back() = &next;
      if (double left = getExcess(trial); left < excess) {
        excess = left;
        chosen.back() = &next;
      }
    }
  }
  // Later choices may have made an earlier one needless.
  for (size_t index = chosen.size(); index-- > kept;) {
    Chosen fewer = chosen;
    fewer.erase(fewer.begin() + index);
    if (getExcess(fewer) <= getExcess(chosen))
      chosen = fewer;
  }
  return chosen;
}

ScheduleVariants Cover::assignRanges(ArrayRef<const Candidate *> chosen) const {
  ScheduleVariants variants;
  Chosen used;
  auto extend = [&](const Candidate *with, int64_t last) {
    size_t index = llvm::find(used, with) - used.begin();
    if (index == used.size()) {
      used.push_back(with);
      variants.schedules.push_back(with->schedule);
    }
    if (!variants.ranges.empty() && variants.ranges.back().schedule == index)
      variants.ranges.pop_back();
    variants.ranges.push_back({last, index});
  };
  const Candidate *current = &candidates.front();
  for (auto [at, value] : llvm::enumerate(sizes)) {
    const Candidate *fastest = getFastest(chosen, at);
    if (at > 0 &&
        current->slowdowns[at] >
            std::min(budget.tolerance, kWorthARange * fastest->slowdowns[at]))
      current = fastest;
    extend(current, value);
  }
  extend(sizes.back() < size.bound ? chosen.front() : current, INT64_MAX);
  return variants;
}

ScheduleVariants tc::chooseVariants(const MatmulProblem &problem,
                                    const Chip &chip, const Schedule &given,
                                    const DynamicSize &size) {
  return Cover(problem, chip, size).run(given);
}
