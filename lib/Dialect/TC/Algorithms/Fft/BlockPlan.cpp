//===- BlockPlan.cpp - Transforms inside one block ------------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "Banks.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static constexpr int64_t kChunkPointsPerThread = 8;
static constexpr int64_t kSpareRegisters = 24, kRegistersPerStage = 4;
/// The slots of a ring. With fewer than enough, its loads wait for each other.
static constexpr int64_t kRingStages = 3, kMaxStages = 16;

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
  return find(dim) && hasOneAxis() && sizes[dim] % 2 == 0 && sizes[dim] > 2 &&
         llvm::all_of(transforms, [](const Transform &transform) {
           return transform.isReal();
         });
}

static int64_t countPoints(ArrayRef<Digit> digits) {
  return llvm::product_of(
      llvm::map_range(digits, [](Digit digit) { return digit.size; }));
}

int64_t Axis::getPoints() const { return countPoints(digits); }
int64_t Stage::countButterflies() const { return countPoints(butterflies); }

Factors BlockPlan::getRadices() const {
  Factors radices;
  for (auto [dim, axis] : llvm::enumerate(axes))
    if (problem.find(dim))
      for (Digit digit : llvm::reverse(axis.digits))
        radices.push_back(digit.size);
  return radices;
}

SmallVector<int64_t> BlockPlan::getInputExtents() const {
  auto extents = llvm::map_to_vector(
      axes, [](const Axis &axis) { return axis.getPoints(); });
  // With several axes, the stages of one run over all points of the others.
  const Transform &first = problem.transforms.front();
  if (const Axis &axis = axes[first.dim];
      problem.hasOneAxis() && (axis.isPacked || first.realOutput))
    extents[first.dim] = first.getInputSize();
  return extents;
}

SmallVector<int64_t> BlockPlan::getOutputExtents() const {
  auto extents = llvm::map_to_vector(
      axes, [](const Axis &axis) { return axis.getPoints(); });
  for (const Transform &transform : problem.transforms)
    extents[transform.dim] = transform.getOutputSize();
  return extents;
}

ChunkShape BlockPlan::chooseChunk(ArrayRef<int64_t> extents, unsigned minor,
                                  int64_t leastColumns,
                                  int64_t mostPoints) const {
  auto pickLongest = [&](unsigned other) {
    std::optional<unsigned> best;
    for (unsigned dim : llvm::seq<unsigned>(extents.size()))
      if (dim != other && (dim == stripDim || problem.find(dim)) &&
          (!best || extents[dim] >= extents[*best]))
        best = dim;
    return best.value_or(stripDim);
  };
  unsigned columns = extents[minor] > 1 ? minor : pickLongest(minor);
  ChunkShape best{{pickLongest(columns), columns}, {0, 0}};

  // A side may overhang a transform, but not a strip: another block has that.
  auto fits = [&](int dim, int64_t side) {
    return best.dims[dim] != stripDim || strip % side == 0;
  };
  int64_t wide = std::clamp<int64_t>(llvm::PowerOf2Ceil(extents[columns]),
                                     leastColumns, kLanesPerWarp);
  while (!fits(1, wide))
    wide /= 2;
  int64_t threads = warps * kLanesPerWarp, cheapest = INT64_MAX;
  for (int64_t points = threads;
       points <=
       std::clamp(mostPoints, threads, threads * kChunkPointsPerThread);
       points *= 2) {
    for (int64_t width = wide; width <= points && fits(1, width); width *= 2) {
      int64_t height = points / width;
      int64_t cost = llvm::divideCeilSigned(extents[best.dims[0]], height) *
                     llvm::divideCeilSigned(extents[columns], width) *
                     (points + threads);
      if (fits(0, height) && cost <= cheapest)
        std::tie(cheapest, best.sides) =
            std::pair(cost, tile::Coord{height, width});
    }
  }
  return best;
}

static int64_t getSlotBytes(const BlockPlan &plan) {
  return llvm::alignTo(llvm::product_of(plan.inputChunk.sides) *
                           plan.problem.inputBytes,
                       tile::kBufferAlignment);
}

int64_t BlockPlan::getSharedBytes() const {
  // Each ring has its mbarriers after it.
  auto align = [](int64_t bytes) -> int64_t {
    return llvm::alignTo(bytes, tile::kBufferAlignment);
  };
  return align(workPoints * kPointBytes) + align(tablePoints * kPointBytes) +
         tile::kBufferAlignment +
         (stages > 1 ? stages * getSlotBytes(*this) + tile::kBufferAlignment
                     : 0);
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
  int64_t getCoreLength(unsigned dim) const {
    return base.problem.sizes[dim] / (base.axes[dim].isPacked ? 2 : 1);
  }
  SmallVector<Factors> listRadices() const;
  SmallVector<int64_t> listStrips() const;
  llvm::Error setRadices(BlockPlan &plan, ArrayRef<int64_t> radices) const;
  llvm::Expected<BlockPlan> make(ArrayRef<int64_t> radices, int64_t strip,
                                 int64_t warps) const;
  void addRing(BlockPlan &plan) const;
  SmallVector<Factors> listOrders(const BlockPlan &plan) const;
  BlockPlan refine(const std::multimap<double, BlockPlan> &plans) const;

  const BlockLimits &limits;
  const BlockChoice &given;
  /// What all plans have in common.
  BlockPlan base;
};
} // namespace

Planner::Planner(const Problem &problem, const BlockLimits &limits,
                 const BlockChoice &given)
    : limits(limits), given(given), base{problem} {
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

SmallVector<Factors> Planner::listRadices() const {
  if (!given.radices.empty())
    return {given.radices};
  SmallVector<Factors> lists{{}};
  for (auto [dim, axis] : llvm::enumerate(base.axes)) {
    if (!base.problem.find(dim))
      continue;
    SmallVector<Factors> longer;
    for (int64_t length : axis.isPadded ? getPaddedLengths(getCoreLength(dim))
                                        : Factors{getCoreLength(dim)})
      for (const Factors &radices : getRadixSets(length))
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

/// A thread holds its part of the matrix, of the operands and of the sums, and
/// with a split two of the first two. It also keeps some addresses for each
/// stage.
static int64_t countRegisters(const BlockPlan &plan, int64_t radix) {
  int64_t side = getPaddedRadix(radix), addresses = 0;
  for (const auto &run : plan.runs)
    addresses += kRegistersPerStage * std::ssize(run);
  return (side * side / kLanesPerWarp + side) * (plan.problem.split ? 2 : 1) +
         side + addresses + kSpareRegisters;
}

llvm::Expected<BlockPlan> Planner::make(ArrayRef<int64_t> radices,
                                        int64_t strip, int64_t warps) const {
  BlockPlan plan = base;
  if (llvm::Error error = setRadices(plan, radices))
    return error;

  plan.strip = strip;
  plan.warps = warps;
  if (strip > 1)
    plan.axes[plan.stripDim].digits = {{strip, 0}};
  layOutDensely(plan);
  int64_t radix = *llvm::max_element(radices),
          needed = countRegisters(plan, radix);
  // A chunk may be on its way through the registers.
  if (!limits.chip.hasAsyncCopy)
    needed += kChunkPointsPerThread * kPointBytes / 4;
  if (int64_t available =
          tile::RolePlan::get(limits.chip, warps).computeRegisters;
      needed > available)
    return makeError("radix {0} needs {1} registers in each thread, but the "
                     "limit with {2} warps is {3}",
                     radix, needed, warps, available);

  // Where memory is short, smaller chunks still make a ring.
  int64_t bytes = plan.problem.inputBytes;
  int64_t room =
      (limits.sharedBytes - plan.getSharedBytes()) / kRingStages / bytes;
  bool shrinks = plan.problem.canPrefetch && room >= kChunkPoints / 4;
  plan.inputChunk = plan.chooseChunk(
      plan.getInputExtents(), plan.problem.inputMinor, kVectorBytes / bytes,
      shrinks ? std::min(room, kChunkPoints) : kChunkPoints);
  if (plan.problem.canPrefetch &&
      plan.inputChunk.sides[1] * bytes >= kVectorBytes)
    plan.stages = given.stages.value_or(1);
  else
    plan.problem.canPrefetch = false;
  if (plan.getSharedBytes() > limits.sharedBytes)
    return makeError(
        "a strip of {0}{1} needs {2} bytes of shared memory, but the limit on "
        "{3} is {4}",
        strip,
        plan.stages > 1 ? " with " + std::to_string(plan.stages) + " stages"
                        : "",
        plan.getSharedBytes(), limits.chip.name, limits.sharedBytes);
  return plan;
}

/// Gives the ring what memory is left, up to the input of one piece of work.
void Planner::addRing(BlockPlan &plan) const {
  if (given.stages || !plan.problem.canPrefetch)
    return;
  int64_t chunks = 1;
  for (auto [dim, extent] : llvm::enumerate(plan.getInputExtents()))
    chunks *= llvm::divideCeilSigned(extent, plan.inputChunk.getSide(dim));
  int64_t room =
      limits.sharedBytes - plan.getSharedBytes() - tile::kBufferAlignment;
  plan.stages = std::clamp<int64_t>(room / getSlotBytes(plan), 1,
                                    std::min(chunks + 1, kMaxStages));
}

/// Conflicts depend mostly on the first radix and the last.
SmallVector<Factors> Planner::listOrders(const BlockPlan &plan) const {
  Factors radices = plan.getRadices();
  if (!given.radices.empty() || !plan.problem.hasOneAxis())
    return {radices};
  std::map<std::pair<int64_t, int64_t>, Factors> byEnds;
  do
    byEnds.try_emplace({radices.front(), radices.back()}, radices);
  while (std::next_permutation(radices.begin(), radices.end()));
  return llvm::to_vector(llvm::make_second_range(byEnds));
}

/// Conflicts only add to a cost, so the search ends at a plan that costs more
/// without them than the best one so far.
BlockPlan Planner::refine(const std::multimap<double, BlockPlan> &plans) const {
  constexpr int kMostTries = 24;
  BlockPlan best;
  double cheapest = HUGE_VAL;
  int tries = 0;
  for (const auto &[bound, dense] : plans) {
    if (bound >= cheapest)
      break;
    for (const Factors &radices : listOrders(dense)) {
      if (++tries > kMostTries)
        return best;
      llvm::Expected<BlockPlan> plan = make(radices, dense.strip, dense.warps);
      if (llvm::errorToBool(plan.takeError()))
        continue;
      int64_t reserved = plan->tablePoints;
      avoidConflicts(*plan, limits.sharedBytes);
      // The ring must also fit when this plan is made again from its schedule.
      std::swap(reserved, plan->tablePoints);
      addRing(*plan);
      plan->tablePoints = reserved;
      if (double cost = estimateClocks(*plan, limits.chip); cost < cheapest)
        std::tie(cheapest, best) = std::pair(cost, *plan);
    }
  }
  return best;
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
  if (given.warps && !llvm::is_contained({4, 8, 16}, *given.warps))
    return makeError("a transform takes 4, 8 or 16 warps, not {0}",
                     *given.warps);
  if (!base.problem.hasOneAxis() &&
      llvm::any_of(base.axes, [](const Axis &axis) { return axis.isPadded; }))
    return makeError("Bluestein's algorithm takes one axis at a time");

  std::multimap<double, BlockPlan> plans;
  std::string reason = "the transform is too long for one block";
  SmallVector<int64_t> warpCounts{16, 8, 4};
  if (given.warps)
    warpCounts = {*given.warps};
  for (const Factors &radices : listRadices()) {
    for (int64_t warps : warpCounts) {
      for (int64_t strip : listStrips()) {
        llvm::Expected<BlockPlan> plan = make(radices, strip, warps);
        if (!plan) {
          // A wider strip would fail too.
          reason = llvm::toString(plan.takeError());
          break;
        }
        addRing(*plan);
        plans.emplace(estimateClocks(*plan, limits.chip), std::move(*plan));
      }
    }
  }
  if (plans.empty())
    return llvm::createStringError(reason);
  if (!llvm::all_of(llvm::make_second_range(plans), splitsSectors))
    std::erase_if(
        plans, [](const auto &entry) { return splitsSectors(entry.second); });
  return limits.avoidsConflicts ? refine(plans) : plans.begin()->second;
}

llvm::Expected<BlockPlan> fft::planBlock(const Problem &problem,
                                         const BlockLimits &limits,
                                         const BlockChoice &given) {
  double points = 1;
  for (auto [dim, size] : llvm::enumerate(problem.sizes))
    points *= problem.find(dim) ? static_cast<double>(size) : 1;
  // Real points take half of this, at the least.
  if (points * kPointBytes / 2 > static_cast<double>(limits.sharedBytes))
    return makeError(
        "{0:F0} points do not fit the {1} bytes of shared memory on {2}",
        points, limits.sharedBytes, limits.chip.name);
  return Planner(problem, limits, given).run();
}
