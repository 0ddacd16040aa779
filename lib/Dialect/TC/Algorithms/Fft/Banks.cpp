//===- Banks.cpp - Laying a block's data over the banks -------------------===//
//
// The banks serve 128 bytes at once, such as 16 points of complex f32. In a
// sweep those are neighbours in natural order. In a stage they are the same
// point of neighbouring butterflies, or on Tensor Cores four neighbouring
// points of each of a few. No one rule keeps them apart for all radices, so the
// choices are tried, and the wavefronts are counted.
//
//===----------------------------------------------------------------------===//

#include "Banks.h"
#include "Stages.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// The butterflies, or the points of a sweep, that stand for all.
static constexpr int64_t kSample = 160;

//===----------------------------------------------------------------------===//
// Counting
//===----------------------------------------------------------------------===//

/// How many points the banks serve at once. It is a power of two.
static int64_t countBanks(const BlockPlan &plan) {
  return kWavefrontBytes / plan.getPointBytes();
}

/// The offsets of the first points that `digits` number.
static SmallVector<int64_t, kSample> listOffsets(ArrayRef<Digit> digits) {
  SmallVector<int64_t, kSample> offsets{0};
  for (Digit digit : digits) {
    int64_t inner = std::ssize(offsets);
    for (int64_t at = inner; at < std::min(inner * digit.size, kSample); ++at)
      offsets.push_back(offsets[at - inner] + digit.stride);
  }
  return offsets;
}

/// The mean wavefronts of the accesses in which each row of `stage` takes
/// `lanes` points of its butterfly.
static double countWavefronts(const Stage &stage, ArrayRef<int64_t> offsets,
                              int64_t banks, int64_t lanes) {
  int64_t total = 0, accesses = 0, rows = banks / lanes;
  for (int64_t first = 0; first < std::ssize(offsets);
       first += rows, ++accesses) {
    std::array<int8_t, kLanesPerWarp> counts{};
    int8_t most = 1;
    for (int64_t row : llvm::seq(first, first + rows))
      if (int64_t butterfly = stage.getButterfly(row);
          butterfly < std::ssize(offsets))
        for (int64_t lane : llvm::seq(lanes))
          most = std::max(
              most, ++counts[(offsets[butterfly] + lane * stage.radix.stride) &
                             (banks - 1)]);
    total += most;
  }
  return static_cast<double>(total) / static_cast<double>(accesses);
}

static double countSweepWavefronts(const BlockPlan &plan,
                                   ArrayRef<Digits> digits, unsigned minor) {
  Digits natural;
  for (unsigned dim : plan.problem.orderDims(minor))
    natural.append(digits[dim]);
  return countWavefronts(Stage{}, listOffsets(natural), countBanks(plan), 1);
}

//===----------------------------------------------------------------------===//
// Orders
//===----------------------------------------------------------------------===//

/// Gives `stage` the first order of its butterflies with the fewest conflicts.
/// Those that may help have any digit first, and then the others by their
/// strides, up or down. Global memory leaves no choice.
static void chooseOrder(const BlockPlan &plan, Stage &stage) {
  bool isFixed = stage.readsInput || stage.writesOutput;
  Stage tried = stage;
  stage.wavefronts = HUGE_VAL;
  auto isConflictFree = [&] {
    auto offsets = listOffsets(tried.getOffsets());
    int64_t mostRowStep =
        plan.tensorCores && !plan.pairsRows() && !isFixed ? 4 : 1;
    for (tried.rowStep = 1;
         tried.rowStep <= mostRowStep && stage.wavefronts > 1;
         tried.rowStep *= 2) {
      tried.wavefronts = countWavefronts(tried, offsets, countBanks(plan),
                                         plan.tensorCores ? 4 : 1);
      if (tried.wavefronts < stage.wavefronts)
        stage = tried;
    }
    return stage.wavefronts == 1;
  };
  if (isFixed || stage.places.empty()) {
    isConflictFree();
    return;
  }

  auto ascending = stage.places;
  llvm::sort(ascending, [](Digit x, Digit y) { return x.stride < y.stride; });
  for (bool descends : {false, true}) {
    for (size_t first : llvm::seq(ascending.size())) {
      tried.places = ascending;
      auto *begin = tried.places.begin();
      std::rotate(begin, begin + first, begin + first + 1);
      if (descends)
        std::reverse(begin + 1, tried.places.end());
      if (isConflictFree())
        return;
    }
    if (ascending.size() < 3)
      return;
  }
}

//===----------------------------------------------------------------------===//
// Strides
//===----------------------------------------------------------------------===//

/// Applies `pads`, and returns the wavefronts beyond the fewest for each point.
/// It stops counting at `enough`.
static double countConflicts(BlockPlan &plan, ArrayRef<int64_t> pads,
                             double enough) {
  const Problem &problem = plan.problem;
  setStrides(plan, pads);
  auto first = llvm::map_to_vector<3>(
      plan.axes, [](const Axis &axis) { return axis.digits; });
  auto last = makeRuns(plan);
  if (plan.sweepsIn())
    plan.inputWavefronts =
        countSweepWavefronts(plan, first, problem.inputMinor);
  if (plan.sweepsOut())
    plan.outputWavefronts =
        countSweepWavefronts(plan, last, problem.outputMinor);
  double conflicts = plan.inputWavefronts + plan.outputWavefronts - 2;
  for (auto &run : plan.runs) {
    for (Stage &stage : run) {
      if (conflicts >= enough)
        return conflicts;
      if (stage.feedsNext)
        continue;
      chooseOrder(plan, stage);
      conflicts +=
          (!stage.readsInput + !stage.writesOutput) * (stage.wavefronts - 1);
    }
  }
  return conflicts;
}

/// Improves one pad at a time while that helps. It can get stuck, so it starts
/// once with the innermost digit and once with the outermost.
void fft::avoidConflicts(BlockPlan &plan, int64_t sharedBytes) {
  SmallVector<int64_t> none;
  for (const Axis &axis : plan.axes)
    none.append(axis.digits.size(), 0);
  auto digits = llvm::to_vector(llvm::seq<size_t>(1, none.size()));

  auto descend = [&] {
    std::pair best(countConflicts(plan, none, HUGE_VAL), none);
    for (double before = HUGE_VAL;
         best.first < std::exchange(before, best.first);) {
      for (size_t digit : digits) {
        SmallVector<int64_t> pads = best.second;
        for (pads[digit] = 0; pads[digit] < countBanks(plan) && best.first > 0;
             ++pads[digit]) {
          setStrides(plan, pads);
          if (plan.getSharedBytes() > sharedBytes)
            break;
          if (double conflicts = countConflicts(plan, pads, best.first);
              conflicts < best.first)
            best = {conflicts, pads};
        }
      }
    }
    return best;
  };
  auto outwards = descend();
  std::reverse(digits.begin(), digits.end());
  countConflicts(
      plan,
      (outwards.first > 0 ? std::min(outwards, descend()) : outwards).second,
      HUGE_VAL);
}
