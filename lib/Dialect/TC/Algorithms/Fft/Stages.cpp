//===- Stages.cpp - From a block's digits to its stages -------------------===//

#include "Stages.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

//===----------------------------------------------------------------------===//
// Stage
//===----------------------------------------------------------------------===//

int64_t Stage::countButterflies() const {
  return llvm::product_of(
      llvm::map_range(places, [](Digit digit) { return digit.size; }));
}

Digits Stage::getOffsets() const { return {places.begin(), places.end()}; }

Digits Stage::getPositions(unsigned along) const {
  return llvm::map_to_vector<6>(places, [&](const Place &place) {
    return Digit{place.size, place.dim == along ? place.weight : 0};
  });
}

Digits Stage::getTwiddleIndices() const {
  return llvm::map_to_vector<6>(places, [](const Place &place) {
    return Digit{place.size, place.isPending ? place.weight : 0};
  });
}

int64_t Stage::countNeighbours(unsigned minor) const {
  int64_t count = 1;
  for (const Place &place : places) {
    if (place.dim != minor || place.weight != count)
      break;
    count *= place.size;
  }
  return count;
}

//===----------------------------------------------------------------------===//
// Runs
//===----------------------------------------------------------------------===//

void fft::setStrides(BlockPlan &plan, ArrayRef<int64_t> pads) {
  int64_t points = 1;
  for (unsigned dim : plan.problem.orderDims(plan.problem.inputMinor)) {
    for (Digit &digit : plan.axes[dim].digits) {
      digit.stride = points + (pads.empty() ? 0 : pads.consume_front());
      points = digit.stride * digit.size;
    }
  }
  plan.workPoints = points;
}

int64_t fft::getInputPointBytes(const BlockPlan &plan) {
  const Transform &first = plan.problem.transforms.front();
  return plan.problem.inputBytes *
         (first.realInput && plan.axes[first.dim].isPacked ? 2 : 1);
}

int64_t fft::getOutputPointBytes(const BlockPlan &plan) {
  const Transform &last = plan.problem.transforms.back();
  return plan.problem.outputBytes *
         (last.realOutput && plan.axes[last.dim].isPacked ? 2 : 1);
}

/// The stage that transforms digit `index` of `dim`.
static Stage makeStage(ArrayRef<Digits> digits, unsigned dim, size_t index) {
  Stage stage{digits[dim][index], dim};
  auto addPlaces = [&](unsigned along, auto &&list, bool arePending) {
    int64_t weight = 1;
    for (Digit digit : list)
      stage.places.push_back({digit, along,
                              std::exchange(weight, weight * digit.size),
                              arePending});
    return weight;
  };
  ArrayRef<Digit> own = digits[dim];
  stage.span = addPlaces(dim, own.take_front(index), /*arePending=*/true);
  addPlaces(dim, llvm::reverse(own.drop_front(index + 1)), false);
  for (unsigned other : llvm::seq<unsigned>(digits.size()))
    if (other != dim)
      addPlaces(other, digits[other], false);
  return stage;
}

/// Numbers the butterflies of `stage` as memory that is contiguous along
/// `minor` has their points. Returns whether a sweep would use its sectors no
/// better.
static bool followMemory(Stage &stage, const BlockPlan &plan, unsigned minor,
                         int64_t bytes) {
  SmallVector<unsigned> dims = plan.problem.orderDims(minor);
  llvm::sort(stage.places, [&](const Stage::Place &x, const Stage::Place &y) {
    return std::pair(llvm::find(dims, x.dim), x.weight) <
           std::pair(llvm::find(dims, y.dim), y.weight);
  });
  return minor != stage.dim ||
         stage.countNeighbours(minor) * bytes >= kSectorBytes;
}

/// Decides which of the outer stages touch global memory themselves.
static void connectToMemory(BlockPlan &plan) {
  const Problem &problem = plan.problem;
  Stage &first = plan.runs.front().front(), &last = plan.runs.back().back();
  first.readsInput =
      followMemory(first, plan, problem.inputMinor, getInputPointBytes(plan));
  // Each frequency of packed data needs the points of two butterflies.
  const Transform &ending = problem.transforms.back();
  if (problem.feedsCluster ||
      (ending.realInput && plan.axes[ending.dim].isPacked) ||
      (last.readsInput && problem.inputMinor != problem.outputMinor))
    return;
  last.writesOutput =
      followMemory(last, plan, problem.outputMinor, getOutputPointBytes(plan));
}

/// Keeps the points of a run of P so far within the magnitude of its input or
/// of its result, as `tc-decompose-fft` does between axes. The margin is for a
/// point that a twiddle factor turns from a diagonal onto an axis.
///
/// Each partial scale is `scale` times a power of two. A value that passes
/// unchanged from stage to stage, as an impulse does, is then rounded just
/// once.
static void setGains(MutableArrayRef<Stage> run, double scale) {
  constexpr double kMargin = 0.7;
  double points = 1, applied = 1;
  for (Stage &stage : run) {
    points *= static_cast<double>(stage.radix.size);
    double total =
        &stage == &run.back() ? 1 : std::clamp(scale, kMargin / points, 1.0);
    if (&stage != &run.back() && scale > 0)
      total = std::ldexp(scale, std::ilogb(total / scale));
    stage.gain = total / std::exchange(applied, total);
  }
}

/// The equal points of a tone would all be rounded alike, and such errors add
/// up from stage to stage. That does no harm where the tone will only grow by a
/// power of two, since the later roundings then change nothing.
static void setShifts(MutableArrayRef<Stage> run) {
  for (auto [stage, next] : llvm::zip(run, run.drop_front()))
    stage.givesShifted = next.takesShifted = !llvm::isPowerOf2_64(stage.span);
}

SmallVector<Digits, 3> fft::makeRuns(BlockPlan &plan) {
  auto digits = llvm::map_to_vector<3>(
      plan.axes, [](const Axis &axis) { return axis.digits; });
  plan.runs.clear();
  for (const Transform &transform : plan.problem.transforms) {
    Digits &own = digits[transform.dim];
    for (int run = 0; run <= plan.axes[transform.dim].isPadded; ++run) {
      // A run starts with the digit on which the one before ended, unless it
      // first mixes mirrored frequencies.
      if (!plan.runs.empty() && !plan.tensorCores && own.size() > 1 &&
          (run > 0 || !transform.realOutput))
        if (Stage &before = plan.runs.back().back();
            before.dim == transform.dim)
          before.feedsNext = true;
      auto &stages = plan.runs.emplace_back();
      stages.reserve(own.size());
      for (size_t index = own.size(); index-- > 0;)
        stages.push_back(makeStage(digits, transform.dim, index));
      std::reverse(own.begin(), own.end());
    }
  }
  connectToMemory(plan);
  if (plan.isHalf && plan.tensorCores)
    setShifts(plan.runs.front());
  if (plan.isHalf)
    setGains(plan.runs.front(),
             plan.problem.transforms.front().halfScale.value_or(1));
  return digits;
}
