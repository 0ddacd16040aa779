//===- BlockPlan.cpp - Transforms inside one block ------------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "Banks.h"
#include "Stages.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// The strip in work, and two on their way.
static constexpr int64_t kMaxStages = 3;
/// What every chip allows a multiprocessor, and the shared memory that it keeps
/// for each of them.
static constexpr int64_t kMaxResidentBlocks = 16, kMaxResidentWarps = 32,
                         kReservedBytes = 1024;

llvm::Error fft::checkChip(const Chip &chip, MLIRContext *context) {
  // A quad pair's accumulator does not lie like its A.
  auto suits = [&](const Chip &candidate) {
    return !candidate.findMmaSync(Float16Type::get(context))->hasQuadPairs;
  };
  if (suits(chip))
    return llvm::Error::success();
  SmallVector<StringRef> names;
  for (const Chip &other : llvm::make_filter_range(getChips(), suits))
    names.push_back(other.name);
  return makeError("{0} has no Tensor Cores for Fourier transforms; the chips "
                   "that have are {1}",
                   chip.name, llvm::join(names, ", "));
}

const Transform *Problem::find(unsigned dim) const {
  const auto *found =
      llvm::find_if(transforms, [&](const Transform &transform) {
        return transform.dim == dim;
      });
  return found == transforms.end() ? nullptr : found;
}

bool Problem::hasOneAxis() const {
  return llvm::all_of(transforms, [&](const Transform &transform) {
    return transform.dim == transforms.front().dim;
  });
}

bool Problem::isPacked(unsigned dim) const {
  // Packed points stand for a real signal or for its spectrum, so a chain must
  // go back and forth between the two.
  auto repeats = [](const Transform &first, const Transform &second) {
    return first.realInput == second.realInput;
  };
  return find(dim) && hasOneAxis() && sizes[dim] % 2 == 0 && sizes[dim] > 2 &&
         std::ranges::adjacent_find(transforms, repeats) == transforms.end() &&
         llvm::all_of(transforms, [](const Transform &transform) {
           return transform.isReal();
         });
}

SmallVector<unsigned> Problem::orderDims(unsigned minor) const {
  SmallVector<unsigned> dims{minor};
  for (bool isTransformed : {true, false})
    for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(sizes.size())))
      if (dim != minor && (find(dim) != nullptr) == isTransformed)
        dims.push_back(dim);
  return dims;
}

int64_t Axis::getPoints() const {
  return llvm::product_of(
      llvm::map_range(digits, [](Digit digit) { return digit.size; }));
}

int64_t BlockPlan::countPoints() const {
  return llvm::product_of(llvm::map_range(axes, std::mem_fn(&Axis::getPoints)));
}

Factors BlockPlan::getRadices() const {
  Factors radices;
  for (auto [dim, axis] : llvm::enumerate(axes))
    if (problem.find(dim))
      for (Digit digit : llvm::reverse(axis.digits))
        radices.push_back(digit.size);
  return radices;
}

bool BlockPlan::hasWholeTable(const Stage &stage) const {
  // A table comes through the L1 cache, and should be small beside the data.
  constexpr int64_t kSmallTable = 1024;
  return stage.span * stage.radix.size <=
         std::max(kSmallTable, countPoints() / 4);
}

std::optional<tile::Coord> BlockPlan::getInputTile() const {
  constexpr int64_t kBox = tile::kMaxPanelWidth;
  const Transform &first = problem.transforms.front();
  if (!problem.canPrefetch || !problem.hasOneAxis())
    return std::nullopt;
  int64_t points = fetchedPoints.value_or(first.getInputSize());
  points = llvm::alignTo(points, points > kBox ? kBox : kVectorBytes);
  // A gather takes one row, or one panel.
  if (problem.inputMinor == first.dim &&
      (strip == 1 || std::max(strip, points) <= kBox))
    return tile::Coord{strip, points};
  if (problem.inputMinor == stripDim && strip <= kBox &&
      strip * problem.inputBytes % kVectorBytes == 0)
    return tile::Coord{points, strip};
  return std::nullopt;
}

int64_t BlockPlan::getSharedBytes() const {
  auto align = [](int64_t bytes) -> int64_t {
    return llvm::alignTo(bytes, tile::kBufferAlignment);
  };
  int64_t bytes = align(workPoints * getPointBytes());
  // A ring has its mbarriers after it.
  if (std::optional<tile::Coord> input = getInputTile(); input && stages > 1)
    bytes +=
        (stages - 1) * align(llvm::product_of(*input) * problem.inputBytes) +
        tile::kBufferAlignment;
  return bytes;
}

namespace {
/// Enumerates the plans of a block, filters them by the chip's limits, and
/// scores them.
class Planner {
public:
  Planner(const Problem &problem, const BlockLimits &limits,
          const BlockChoice &given);
  llvm::Expected<BlockPlan> run();

private:
  /// The cheapest plans, with those that split sectors after all others.
  using Ranking = std::multimap<std::pair<bool, double>, BlockPlan>;

  int64_t getCoreLength(unsigned dim) const {
    return base.problem.sizes[dim] / (base.axes[dim].isPacked ? 2 : 1);
  }
  int64_t getSharedBytes(int64_t blocks) const {
    return ((limits.chip.sharedBytes + kReservedBytes) / blocks -
            kReservedBytes) /
           limits.sharers;
  }
  SmallVector<bool> listKinds() const;
  SmallVector<Factors> listRadices(bool tensorCores) const;
  SmallVector<int64_t> listStrips() const;
  SmallVector<int64_t> listWarps(const BlockPlan &plan) const;
  llvm::Error setRadices(BlockPlan &plan, ArrayRef<int64_t> radices) const;
  llvm::Error layOut(BlockPlan &plan, ArrayRef<int64_t> radices) const;
  void limitFetch(BlockPlan &plan) const;
  llvm::Expected<double> chooseWarps(BlockPlan &plan) const;
  double getCost(const BlockPlan &plan) const;
  BlockPlan refine(Ranking &plans) const;

  const BlockLimits &limits;
  const BlockChoice &given;
  /// What all plans have in common.
  BlockPlan base;
};
} // namespace

Planner::Planner(const Problem &problem, const BlockLimits &limits,
                 const BlockChoice &given)
    : limits(limits), given(given), base{problem} {
  base.problem.canPrefetch &= limits.chip.hasTma;
  // A strip must lie along a contiguous dimension, if one is a batch.
  auto rank = [&](unsigned dim) {
    bool isMinor = dim == problem.inputMinor || dim == problem.outputMinor;
    return std::tuple(!problem.find(dim), isMinor, problem.sizes[dim]);
  };
  base.axes.resize(problem.sizes.size());
  for (auto [dim, axis] : llvm::enumerate(base.axes)) {
    if (rank(dim) >= rank(base.stripDim))
      base.stripDim = dim;
    if (!problem.find(dim))
      continue;
    axis.isPacked = problem.isPacked(dim);
    axis.isPadded = !isSmooth(getCoreLength(dim));
  }
}

SmallVector<bool> Planner::listKinds() const {
  if (given.tensorCores || !base.problem.suitsTensorCores())
    return {given.tensorCores.value_or(false)};
  return {false, true};
}

SmallVector<Factors> Planner::listRadices(bool tensorCores) const {
  if (!given.radices.empty())
    return {given.radices};
  bool triesOrders = limits.avoidsConflicts && base.problem.hasOneAxis();
  SmallVector<Factors> lists{{}};
  for (auto [dim, axis] : llvm::enumerate(base.axes)) {
    if (!base.problem.find(dim))
      continue;
    SmallVector<Factors> longer;
    for (int64_t length : axis.isPadded ? getPaddedLengths(getCoreLength(dim))
                                        : Factors{getCoreLength(dim)})
      for (const Factors &set : getRadixSets(length, tensorCores))
        for (const Factors &radices :
             triesOrders ? getOrders(set) : SmallVector<Factors>{set})
          for (const Factors &list : lists)
            longer.emplace_back(list).append(radices);
    lists = longer;
  }
  return lists;
}

SmallVector<int64_t> Planner::listStrips() const {
  if (given.strip)
    return {*given.strip};
  SmallVector<int64_t> strips{1};
  while (strips.back() <
         std::min<int64_t>(base.problem.sizes[base.stripDim], 1024))
    strips.push_back(2 * strips.back());
  return strips;
}

/// Those with which some stage just takes a whole number of steps.
SmallVector<int64_t> Planner::listWarps(const BlockPlan &plan) const {
  if (given.warps)
    return {*given.warps};
  llvm::SmallSetVector<int64_t, 16> counts;
  for (const auto &run : plan.runs) {
    for (const Stage &stage : run) {
      int64_t all = llvm::divideCeilSigned(stage.countButterflies(),
                                           plan.getRowsPerWarp());
      for (int64_t steps : {1, 2, 3, 4, 8, 16})
        counts.insert(
            std::min(llvm::divideCeilSigned(all, steps), kMaxWarpsPerBlock));
    }
  }
  counts.insert(kWarpsPerWarpgroup);
  return llvm::to_vector(counts);
}

llvm::Error Planner::setRadices(BlockPlan &plan,
                                ArrayRef<int64_t> radices) const {
  for (auto [dim, axis] : llvm::enumerate(plan.axes)) {
    if (!plan.problem.find(dim))
      continue;
    int64_t length = getCoreLength(dim),
            least = axis.isPadded ? 2 * length - 1 : length;
    while (axis.getPoints() < least && !radices.empty())
      axis.digits.insert(axis.digits.begin(), {radices.consume_front(), 0});
    if (axis.isPadded ? axis.getPoints() < least : axis.getPoints() != length)
      return makeError("the radices multiply to {0}, but a transform of {1} "
                       "points needs {2}{3}",
                       axis.getPoints(), plan.problem.sizes[dim],
                       axis.isPadded ? "at least " : "", least);
  }
  if (!radices.empty())
    return makeError("there are {0} radices too many", radices.size());
  return llvm::Error::success();
}

/// Gives `plan` its stages, with no padding.
llvm::Error Planner::layOut(BlockPlan &plan, ArrayRef<int64_t> radices) const {
  if (llvm::Error error = setRadices(plan, radices))
    return error;
  if (plan.strip > 1)
    plan.axes[plan.stripDim].digits = {{plan.strip, 0}};
  setStrides(plan, {});
  makeRuns(plan);

  // Only the stages know how to keep f16 in range. In registers it costs
  // conversions, which pay if they make room for a second block, and a narrower
  // strip would not. Nothing dithers it there, so a tone must only grow by
  // powers of two after the first stage.
  const Transform &first = plan.problem.transforms.front();
  bool needsRoom =
      plan.getSharedBytes() > getSharedBytes(2) &&
      (plan.strip == 1 || plan.stripDim == plan.problem.inputMinor ||
       plan.stripDim == plan.problem.outputMinor);
  plan.isHalf = first.halfScale && !first.isReal() && plan.runs.size() == 1 &&
                !plan.sweepsIn() && !plan.sweepsOut() &&
                (plan.tensorCores ||
                 (needsRoom && llvm::isPowerOf2_64(plan.runs[0][0].span)));
  if (plan.isHalf)
    makeRuns(plan);
  if (plan.getSharedBytes() > getSharedBytes(1) && limits.sharers > 1)
    return makeError("a block of the cluster needs {0} bytes of shared memory "
                     "for each of its passes, but the limit on {1} is {2} for "
                     "both",
                     plan.getSharedBytes(), limits.chip.name,
                     limits.chip.sharedBytes);
  if (plan.getSharedBytes() > getSharedBytes(1))
    return makeError("a strip of {0} needs {1} bytes of shared memory, but the "
                     "limit on {2} is {3}",
                     plan.strip, plan.getSharedBytes(), limits.chip.name,
                     getSharedBytes(1));
  return llvm::Error::success();
}

/// The registers that each computing thread of a lone block can have.
static int64_t getAvailableRegisters(const BlockPlan &plan, const Chip &chip) {
  return plan.stages > 1
             ? tile::RolePlan::get(chip, plan.warps).computeRegisters
             : getLaunchRegisters(plan.warps);
}

/// Tables in two terms leave the drift of the codelets' constants. Some radices
/// round so many of those that they drift twice as far as the others, which
/// matters most where a direct transform would have few stages.
static double getDriftPenalty(const BlockPlan &plan) {
  if (!plan.hasTwoTerms())
    return 1;
  Factors radices = plan.getRadices();
  auto rough = llvm::count_if(radices, [](int64_t radix) {
    return llvm::is_contained({9, 18, 25, 27, 32}, radix);
  });
  return 1 + static_cast<double>(rough) /
                 static_cast<double>(radices.size() * radices.size());
}

/// A plan that may spill comes after any that does not, and so does one with
/// fewer stages than the schedule allows.
double Planner::getCost(const BlockPlan &plan) const {
  constexpr int64_t kPenalty = 16;
  int64_t faults =
      (estimateRegisters(plan) > getAvailableRegisters(plan, limits.chip)) +
      std::max<int64_t>(
          std::min(given.stages.value_or(1), kMaxStages) - plan.stages, 0);
  return estimateClocks(plan, limits.chip) *
         static_cast<double>(1 + kPenalty * faults) * getDriftPenalty(plan);
}

/// Where a second strip does not fit, lets TMA fetch as many inputs of each
/// first butterfly as do.
void Planner::limitFetch(BlockPlan &plan) const {
  // The strides are still to be padded.
  constexpr int64_t kPointsPerPad = 16;
  plan.stages = 2;
  if (!plan.getInputTile() || plan.getSharedBytes() <= getSharedBytes(1) ||
      plan.sweepsIn() || (plan.tensorCores && !plan.isHalf))
    return;
  // A narrower strip that still fills its sectors leaves room for more blocks.
  if (!given.strip && plan.strip > 1 &&
      (plan.stripDim != plan.problem.inputMinor ||
       plan.strip * plan.problem.inputBytes > kSectorBytes))
    return;
  // An MMA loads four inputs at once.
  int64_t step = plan.runs[0][0].span * (plan.tensorCores ? 4 : 1) *
                 getInputPointBytes(plan) / plan.problem.inputBytes,
          pads = plan.workPoints / kPointsPerPad * plan.getPointBytes();
  for (plan.fetchedPoints =
           (plan.problem.transforms.front().getInputSize() - 1) / step * step;
       plan.fetchedPoints > 0; *plan.fetchedPoints -= step)
    if (plan.getInputTile() &&
        plan.getSharedBytes() + pads <= getSharedBytes(1))
      return;
  plan.fetchedPoints.reset();
}

/// Gives `plan` its warps and its ring, and returns its cost.
llvm::Expected<double> Planner::chooseWarps(BlockPlan &plan) const {
  int64_t registers = estimateRegisters(plan),
          radix = *llvm::max_element(plan.getRadices());
  // With fewer, even the points of a butterfly, or its matrix, would spill.
  int64_t least = plan.tensorCores ? registers * 3 / 4
                                   : radix * plan.problem.pointBytes / 4 + 16;
  auto fits = [&](int64_t blocks) {
    return blocks <= kMaxResidentBlocks &&
           blocks * plan.warps <= kMaxResidentWarps &&
           getLaunchRegisters(blocks * plan.warps) >= registers &&
           plan.getSharedBytes() <= getSharedBytes(blocks);
  };
  auto allowsRing = [&] {
    return plan.getInputTile() && plan.getSharedBytes() <= getSharedBytes(1) &&
           least <= getAvailableRegisters(plan, limits.chip) &&
           tile::RolePlan::get(limits.chip, plan.warps).getBlockWarps() <=
               kMaxWarpsPerBlock;
  };

  limitFetch(plan);
  double cheapest = HUGE_VAL;
  std::array<int64_t, 3> best{};
  auto tryPlan = [&] {
    if (least > getAvailableRegisters(plan, limits.chip))
      return;
    if (double cost = getCost(plan); cost < cheapest)
      std::tie(cheapest, best) = std::pair(
          cost, std::array{plan.warps, plan.stages, plan.residentBlocks});
  };
  for (int64_t warps : listWarps(plan)) {
    plan.warps = warps;
    plan.residentBlocks = 1;
    plan.stages = std::min(given.stages.value_or(1), kMaxStages);
    while (plan.stages > 1 && !allowsRing())
      --plan.stages;
    while (plan.stages == 1 && fits(plan.residentBlocks + 1))
      ++plan.residentBlocks;
    tryPlan();
    // A block that is alone can only overlap its loads by a ring.
    plan.stages = 2;
    if (!given.stages && plan.residentBlocks == 1 && allowsRing())
      tryPlan();
  }
  if (cheapest == HUGE_VAL)
    return makeError("radix {0} needs {1} registers in each thread, but the "
                     "limit with {2} warps is {3}",
                     radix, least, plan.warps, getLaunchRegisters(plan.warps));
  std::tie(plan.warps, plan.stages, plan.residentBlocks) = std::tuple_cat(best);
  return cheapest;
}

/// Conflicts only add to a cost, so the search ends at a plan that costs more
/// without them than the best one so far.
BlockPlan Planner::refine(Ranking &plans) const {
  const BlockPlan *best = nullptr;
  std::pair cheapest(true, HUGE_VAL);
  for (auto &[bound, plan] : plans) {
    if (bound >= cheapest)
      break;
    avoidConflicts(plan, getSharedBytes(plan.residentBlocks));
    if (std::pair cost(bound.first, getCost(plan)); cost < cheapest)
      std::tie(cheapest, best) = std::pair(cost, &plan);
  }
  return *best;
}

/// Whether neighbouring blocks would share the sectors of global memory.
static bool splitsSectors(const BlockPlan &plan) {
  const Problem &problem = plan.problem;
  auto splits = [&](unsigned minor, int64_t bytes) {
    return minor == plan.stripDim && plan.strip < problem.sizes[minor] &&
           plan.strip * bytes < kSectorBytes;
  };
  return splits(problem.inputMinor, problem.inputBytes) ||
         splits(problem.outputMinor, problem.outputBytes);
}

llvm::Expected<BlockPlan> Planner::run() {
  constexpr size_t kMostTries = 12;
  if (given.tensorCores.value_or(false) && base.problem.pointBytes > 8)
    return makeError("a transform in f64 cannot use Tensor Cores");
  if (!base.problem.hasOneAxis() &&
      llvm::any_of(base.axes, [](const Axis &axis) { return axis.isPadded; }))
    return makeError("Bluestein's algorithm takes one axis at a time");

  Ranking plans;
  std::string reason = "the transform is too long for one block";
  for (bool tensorCores : listKinds()) {
    for (const Factors &radices : listRadices(tensorCores)) {
      for (int64_t strip : listStrips()) {
        BlockPlan plan = base;
        plan.tensorCores = tensorCores;
        plan.strip = strip;
        double cost = 0;
        llvm::Error error = layOut(plan, radices);
        if (!error)
          error = chooseWarps(plan).moveInto(cost);
        if (error) {
          // A wider strip would fail too.
          reason = llvm::toString(std::move(error));
          break;
        }
        std::pair key(splitsSectors(plan), cost);
        plans.emplace(key, std::move(plan));
        if (plans.size() > kMostTries)
          plans.erase(std::prev(plans.end()));
      }
    }
  }
  if (plans.empty())
    return llvm::createStringError(reason);
  return limits.avoidsConflicts ? refine(plans) : plans.begin()->second;
}

llvm::Expected<BlockPlan> fft::planBlock(const Problem &problem,
                                         const BlockLimits &limits,
                                         const BlockChoice &given) {
  double points = 1;
  for (auto [dim, size] : llvm::enumerate(problem.sizes))
    points *= problem.find(dim) ? static_cast<double>(size) : 1;
  // Real points and f16 take half of this, at the least.
  int64_t bytes = limits.chip.sharedBytes;
  if (points * static_cast<double>(problem.pointBytes) / 2 >
      static_cast<double>(bytes))
    return makeError(
        "{0:F0} points do not fit the {1} bytes of shared memory on {2}",
        points, bytes, limits.chip.name);
  return Planner(problem, limits, given).run();
}
