//===- Plan.cpp - The passes of a Fourier transform -----------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Support/Error.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// Three passes of 1024 points reach the longest padded length on any chip.
static constexpr int kMaxFactors = 3;
/// The estimate of a transform that is spread must be below this share of that
/// of one block.
static constexpr double kSpreadGain = 0.9;
/// What a second launch adds on a chip without clusters, which cannot start it
/// early either.
static constexpr double kLaunchClocks = 5800;

/// A narrower strip would use only part of each sector.
static int64_t getLeastStrip(const Problem &problem) {
  return kSectorBytes / problem.pointBytes;
}

Choice Plan::getChoice() const {
  const BlockPlan &first = passes.front().block;
  Choice choice{{{}, first.strip, first.warps, first.stages, first.tensorCores},
                factors,
                cluster};
  if (factors.empty())
    choice.passes = {first.problem.transforms.front().length};
  if (cachedPoints > 0)
    choice.stages = std::max<int64_t>(first.stages, 2);
  // A cluster divides each pass evenly, so its strips are no choice.
  if (cluster > 1)
    choice.strip.reset();
  for (unsigned factor : llvm::seq<unsigned>(choice.passes.size()))
    choice.radices.append(llvm::find_if(passes, [&](const MemoryPass &pass) {
                            return pass.factor == factor;
                          })->block.getRadices());
  return choice;
}

/// The passes for `factors`, each with only its problem.
static Plan cutIntoPasses(const Problem &whole, const Factors &factors,
                          int64_t cluster) {
  Transform transform = whole.transforms.front();
  Plan plan{factors, !isSmooth(transform.length), cluster};
  unsigned first = transform.dim, count = factors.size();
  bool isHalved = transform.isReal() && !plan.isPadded;

  // The contiguous dimension, for data in the order of time or of frequency.
  auto getMinor = [&](unsigned minor, bool ofFrequency) {
    return minor < first || (minor == first && ofFrequency) ? minor
                                                            : minor + count - 1;
  };
  Problem part{whole.sizes};
  part.sizes.erase(part.sizes.begin() + first);
  part.sizes.insert(part.sizes.begin() + first, factors.begin(), factors.end());
  part.inputMinor = part.outputMinor =
      getMinor(whole.outputMinor, /*ofFrequency=*/false);
  part.inputBytes = part.outputBytes = part.pointBytes = whole.pointBytes;
  part.split = whole.split;
  part.wantsTwoTerms = whole.wantsTwoTerms;
  part.canPrefetch = false;
  part.followsPass = true;

  auto add = [&](unsigned factor, bool isBackward) {
    MemoryPass &pass =
        plan.passes.emplace_back(MemoryPass{{part}, factor, isBackward});
    // Real data needs only half of the first factor's frequencies.
    bool isReal = isHalved && factor == 0;
    if (isHalved && !isReal)
      pass.block.problem.sizes[first] = factors[0] / 2 + 1;
    pass.block.problem.transforms = {
        {first + factor, factors[factor],
         plan.isPadded ? isBackward : transform.inverse,
         isReal && transform.realInput, isReal && transform.realOutput}};
  };
  bool goesForward = plan.isPadded || !transform.realOutput,
       goesBack = plan.isPadded || transform.realOutput;
  for (unsigned factor = 0; goesForward && factor < count; ++factor)
    add(factor, /*isBackward=*/false);
  if (plan.isPadded)
    plan.passes.back().block.problem.transforms.push_back(
        {first + count - 1, factors.back(), /*inverse=*/true});
  for (unsigned factor = count - plan.isPadded; goesBack && factor-- > 0;)
    add(factor, /*isBackward=*/true);

  Problem &head = plan.passes.front().block.problem,
          &tail = plan.passes.back().block.problem;
  head.inputMinor = getMinor(whole.inputMinor, !goesForward);
  head.inputBytes = whole.inputBytes;
  head.followsPass = plan.isPadded;
  tail.outputMinor = getMinor(whole.outputMinor, !goesBack);
  tail.outputBytes = whole.outputBytes;
  head.feedsCluster = tail.readsCluster = cluster > 1;
  for (Problem *outer : {&head, &tail}) {
    outer->fusedInstructions = whole.fusedInstructions;
    outer->fusedInputs = whole.fusedInputs;
  }
  return plan;
}

/// The radices among `all` that belong to `pass`.
static ArrayRef<int64_t> takeRadices(ArrayRef<int64_t> all, const Plan &plan,
                                     const MemoryPass &pass) {
  ArrayRef<int64_t> own;
  for (auto [factor, length] :
       llvm::enumerate(ArrayRef(plan.factors).take_front(pass.factor + 1))) {
    bool isPacked =
        llvm::any_of(plan.passes, [factor = factor](const MemoryPass &other) {
          const Problem &problem = other.block.problem;
          return other.factor == factor &&
                 problem.isPacked(problem.transforms.front().dim);
        });
    size_t count = 0;
    for (int64_t points = isPacked ? 2 : 1;
         points < length && count < all.size(); ++count)
      points *= all[count];
    // Any that are left over are the last pass's to refuse.
    own = factor + 1 == plan.factors.size() ? all : all.take_front(count);
    all = all.drop_front(count);
  }
  return own;
}

/// Plans each block of `plan` as `choice` says, and returns the cost of all.
static llvm::Expected<double> planBlocks(Plan &plan, BlockLimits limits,
                                         const BlockChoice &choice) {
  // A cluster's passes are in shared memory together, and each has half.
  if (plan.cluster > 1)
    limits.sharers = 2;
  double cost = 0;
  for (MemoryPass &pass : plan.passes) {
    BlockChoice own = choice;
    own.radices.assign(takeRadices(choice.radices, plan, pass));
    if (own.radices.empty() && !choice.radices.empty())
      return makeError("there are no radices left for the pass of {0} points",
                       plan.factors[pass.factor]);
    // A schedule has radices for each factor, so the way back repeats them.
    if (plan.isPadded && pass.isBackward)
      own.radices = plan.passes[pass.factor].block.getRadices();
    const Problem problem = pass.block.problem;
    if (plan.cluster > 1) {
      unsigned other = problem.transforms.front().dim + 1 - 2 * pass.factor;
      own.strip =
          llvm::alignTo(llvm::divideCeil(problem.sizes[other], plan.cluster),
                        getLeastStrip(problem));
    }
    if (llvm::Error error =
            planBlock(problem, limits, own).moveInto(pass.block))
      return error;
    cost += estimateClocks(pass.block, limits.chip);
  }
  return cost;
}

namespace {
/// Keeps the cheapest of the plans with several passes that it is offered.
class Search {
public:
  Search(const Problem &problem, const Chip &chip, const Choice &given)
      : problem(problem), chip(chip), given(given) {}

  /// Tries `count` factors, in clusters of up to `largest` blocks or in none.
  void tryFactors(int count, int64_t largest = 1);
  bool hasPlan() const { return cheapest < HUGE_VAL; }
  double getCost() const { return cheapest; }
  llvm::Expected<Plan> finish();

  std::string reason;

private:
  SmallVector<Factors> listFactors(int count) const;
  /// Whether it has a plan.
  bool tryPlan(const Plan &outline, BlockChoice choice);

  const Problem &problem;
  const Chip &chip;
  const Choice &given;
  Plan best;
  BlockChoice bestChoice;
  double cheapest = HUGE_VAL;
};
} // namespace

SmallVector<Factors> Search::listFactors(int count) const {
  if (!given.passes.empty())
    return std::ssize(given.passes) == count
               ? SmallVector<Factors>{given.passes}
               : SmallVector<Factors>();
  int64_t length = problem.transforms.front().length;
  if (isSmooth(length))
    return getEvenFactors(length, count);
  SmallVector<Factors> lists;
  for (int64_t padded : getPaddedLengths(length))
    llvm::append_range(
        lists, ArrayRef<Factors>(getEvenFactors(padded, count)).take_front(2));
  return lists;
}

bool Search::tryPlan(const Plan &outline, BlockChoice choice) {
  // A schedule has one kind of butterfly, and one number of warps.
  choice.tensorCores = given.tensorCores.value_or(false);
  bool isPossible = false;
  for (int64_t warps :
       given.warps ? Factors{*given.warps} : Factors{16, 8, 4, 2}) {
    choice.warps = warps;
    Plan plan = outline;
    llvm::Expected<double> cost =
        planBlocks(plan, {.chip = chip, .avoidsConflicts = false}, choice);
    if (!cost) {
      reason = llvm::toString(cost.takeError());
      continue;
    }
    isPossible = true;
    if (*cost < cheapest)
      std::tie(cheapest, best, bestChoice) = std::tuple(*cost, outline, choice);
  }
  return isPossible;
}

void Search::tryFactors(int count, int64_t largest) {
  for (const Factors &factors : listFactors(count)) {
    BlockChoice choice = given;
    for (int64_t cluster = 2; cluster <= largest; cluster *= 2)
      if (given.cluster.value_or(cluster) == cluster)
        tryPlan(cutIntoPasses(problem, factors, cluster), choice);
    for (int64_t least = getLeastStrip(problem), strip = least;
         largest == 1 && strip <= (given.strip ? 1 : 8) * least; strip *= 2) {
      choice.strip = given.strip.value_or(strip);
      // A wider strip would fail too, and hide the reason.
      if (!tryPlan(cutIntoPasses(problem, factors, 1), choice))
        break;
    }
  }
}

llvm::Expected<Plan> Search::finish() {
  if (!hasPlan())
    return llvm::createStringError(reason);
  Plan plan = best;
  if (llvm::Error error = planBlocks(plan, {chip}, bestChoice).takeError())
    return error;
  return plan;
}

/// The product of a schedule's factors, which may be beyond any integer.
static double multiply(ArrayRef<int64_t> factors) {
  return std::accumulate(factors.begin(), factors.end(), 1.0,
                         std::multiplies<double>());
}

/// Fails unless the radices, the passes and the cluster that were asked for
/// suit `problem`.
static llvm::Error checkGiven(const Problem &problem, const Chip &chip,
                              const Choice &given, bool suitsClusters) {
  int64_t length = problem.transforms.front().length,
          cluster = given.cluster.value_or(1);
  if (cluster > chip.maxClusterSize || !llvm::isPowerOf2_64(cluster))
    return makeError("the cluster has {0} blocks, but takes a power of two up "
                     "to the limit of {1} on {2}",
                     cluster, chip.maxClusterSize, chip.name);
  if (cluster > 1 && (!suitsClusters || given.strip ||
                      !(given.passes.empty() || given.passes.size() == 2)))
    return makeError("a cluster takes one contiguous transform of a smooth "
                     "length, in two passes and with no strip");
  if (llvm::is_contained(given.radices, 1))
    return makeError("a radix is 2 or more, not 1");
  if (problem.transforms.size() == 1 && isSmooth(length) &&
      !given.radices.empty()) {
    double product = multiply(given.radices);
    // Real points may be packed in pairs, which a pass decides.
    bool mayPack = problem.transforms.front().isReal() && length % 2 == 0;
    if (auto all = static_cast<double>(length);
        product != all && !(mayPack && 2 * product == all))
      return makeError("the radices multiply to {0:F0}, but a transform of {1} "
                       "points needs {2}",
                       product, length, mayPack ? length / 2 : length);
  }
  if (given.passes.empty())
    return llvm::Error::success();
  if (std::ssize(given.passes) >
      (problem.transforms.size() == 1 ? kMaxFactors : 1))
    return makeError("there are {0} passes, but a transform takes at most {1}, "
                     "and a chain of them one",
                     given.passes.size(), kMaxFactors);

  for (int64_t factor : given.passes)
    if (given.passes.size() > 1 && (factor == 1 || !isSmooth(factor)))
      return makeError("a pass cannot take {0} points; it needs 2 or more, "
                       "with no large prime factor",
                       factor);
  double product = multiply(given.passes);
  bool isPadded = given.passes.size() > 1 && !isSmooth(length);
  int64_t least = isPadded ? 2 * length - 1 : length,
          most = isPadded ? 4 * length : length;
  if (product < static_cast<double>(least) ||
      product > static_cast<double>(most))
    return makeError("the passes multiply to {0:F0}, but need {1}", product,
                     isPadded
                         ? llvm::formatv("from {0} to {1}", least, most).str()
                         : std::to_string(length));
  return llvm::Error::success();
}

static bool allowsOneBlock(const Choice &given) {
  return given.passes.size() <= 1 && given.cluster.value_or(1) == 1;
}

/// Whether `block` leaves most of the card idle, and the schedule says nothing
/// that is about one block. A cluster or a second launch may then be faster.
static bool maySpread(const BlockPlan &block, const Chip &chip,
                      const Choice &given) {
  return 2 * countStrips(block) <=
             static_cast<double>(chip.card.multiprocessors) &&
         given.passes.empty() && given.radices.empty() && !given.strip &&
         !given.stages && !given.cluster;
}

static llvm::Expected<Plan> planPasses(const Problem &problem, const Chip &chip,
                                       const Choice &given) {
  const Transform &first = problem.transforms.front();
  bool suitsClusters =
      problem.transforms.size() == 1 && isSmooth(first.length) &&
      first.realPoints == first.length && problem.inputMinor == first.dim &&
      problem.outputMinor == first.dim;
  if (llvm::Error error = checkGiven(problem, chip, given, suitsClusters))
    return error;

  Search search(problem, chip, given);
  if (allowsOneBlock(given)) {
    llvm::Expected<BlockPlan> block = planBlock(problem, {chip}, given);
    if (block && suitsClusters && maySpread(*block, chip, given)) {
      search.tryFactors(
          2, std::min(chip.maxClusterSize, chip.card.multiprocessors));
      double launch = chip.maxClusterSize > 1 ? 0 : kLaunchClocks;
      if (search.getCost() + launch <
          kSpreadGain * estimateClocks(*block, chip))
        return search.finish();
    }
    if (block)
      return Plan{.passes = {{*block}}};
    // A schedule that does not fit is no reason for more passes.
    if (problem.transforms.size() > 1 || !given.passes.empty() ||
        fitsOneBlock(problem, chip, {}))
      return block.takeError();
    search.reason = llvm::toString(block.takeError());
  } else {
    search.reason =
        llvm::formatv("{0} points cannot be cut into two passes", first.length);
  }

  if (first.realPoints < first.length)
    return makeError("a transform whose real side has only {0} of its {1} "
                     "points must fit one block",
                     first.realPoints, first.length);
  if (suitsClusters && !given.strip && chip.maxClusterSize > 1)
    search.tryFactors(2, chip.maxClusterSize);
  for (int count = 2; count <= kMaxFactors && !search.hasPlan() &&
                      given.cluster.value_or(1) == 1;
       ++count)
    search.tryFactors(count);
  return search.finish();
}

/// What a block that is alone on its multiprocessor should ask the L2 cache
/// for: the points of a later row that no ring takes, as far as they will last.
static int64_t countCachedPoints(const Plan &plan, const Problem &problem,
                                 const Chip &chip) {
  const BlockPlan &first = plan.passes.front().block,
                  &last = plan.passes.back().block;
  const Transform &transform = problem.transforms.front();
  if (!chip.hasTma || !problem.hasContiguousRows || !problem.hasOneAxis() ||
      problem.inputMinor != transform.dim || plan.needsScratch() ||
      (plan.cluster == 1 && first.strip > 1) ||
      std::min(first.residentBlocks, last.residentBlocks) > 1 ||
      countStrips(first) <= static_cast<double>(chip.card.multiprocessors))
    return 0;
  int64_t missing = transform.getInputSize();
  if (first.stages > 1)
    missing -= first.fetchedPoints.value_or(missing);
  // They must outlast the stores of a whole wave. The cache has two partitions,
  // and both may hold a line that is read.
  const Card &card = llvm::cantFail(lookupChip(chip.name))->card;
  int64_t stored = problem.transforms.back().getOutputSize() *
                   problem.outputBytes / plan.cluster,
          room = (card.l2Bytes / card.multiprocessors - stored) / 2;
  return std::clamp<int64_t>(
      std::min(missing / plan.cluster, room / problem.inputBytes), 0,
      tile::kMaxTileSide);
}

llvm::Expected<Plan> fft::makePlan(const Problem &problem, const Chip &chip,
                                   const Choice &given) {
  llvm::Expected<Plan> plan = planPasses(problem, chip, given);
  if (!plan || given.stages == 1)
    return plan;
  plan->cachedPoints = countCachedPoints(*plan, problem, chip);
  // The schedule now asks for two stages, which must not bring back a ring that
  // the planner has rejected.
  const BlockPlan &block = plan->passes.front().block;
  if (plan->cachedPoints > 0 && plan->cluster == 1 && block.stages == 1 &&
      llvm::cantFail(planBlock(problem,
                               {.chip = chip, .avoidsConflicts = false},
                               plan->getChoice()))
              .stages > 1)
    plan->cachedPoints = 0;
  return plan;
}

bool fft::fitsOneBlock(const Problem &problem, const Chip &chip,
                       const Choice &given) {
  return allowsOneBlock(given) &&
         !llvm::errorToBool(
             checkGiven(problem, chip, given, /*suitsClusters=*/false)) &&
         !llvm::errorToBool(
             planBlock(problem, {.chip = chip, .avoidsConflicts = false}, given)
                 .takeError());
}
