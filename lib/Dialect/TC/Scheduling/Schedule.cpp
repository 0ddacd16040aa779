//===- Schedule.cpp - The candidates for a schedule -----------------------===//

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/SmallImages.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;

static constexpr int64_t kDefaultRasterGroup = 8;
static constexpr size_t kMostRanked = 32;
/// A tuner learns more from another tile than from a third variant of one.
static constexpr int64_t kMostAlike = 2;
/// Split-K is tried with every number of partials up to the first of these. A
/// partial has at least as many K steps as the second.
static constexpr int64_t kFewPartials = 8, kLeastSteps = 2;
/// Shared memory never overlaps device memory perfectly, and so needs some
/// slack.
static constexpr double kMostSharedShare = 0.7;
/// Tile sides that are tried only where an epilogue needs a whole dimension.
static constexpr std::array<int64_t, 5> kLongSides{320, 384, 512, 768, 1024};

bool MatmulProblem::suitsTma() const {
  return fitsIm2col &&
         llvm::all_of(getStepInputs(*this), [](const StepInput &input) {
           return !input.isCopied() || input.reader == tile::Engine::Tma;
         });
}

SmallVector<int64_t, 2> MatmulProblem::getAllResultBytes() const {
  SmallVector<int64_t, 2> all(resultBytes > 0 ? 1 : 0, resultBytes);
  all.append(moreResultBytes);
  return all;
}

int64_t MatmulProblem::countColumnTiles(int64_t side) const {
  int64_t tiles = 0;
  for (int64_t width : widths.empty() ? ArrayRef(n) : ArrayRef(widths))
    tiles += divideCeilSigned(width, side);
  return tiles;
}

/// Fails unless `tile` covers each dimension that the epilogue needs whole.
static llvm::Error checkCoverage(const MatmulProblem &problem, Coord tile) {
  for (auto [dim, size] : llvm::enumerate(Coord{problem.m, problem.n}))
    if (problem.needsWhole[dim] && tile[dim] < size)
      return makeError("the epilogue needs all {0} elements along {1} in one "
                       "tile, but the tile's {1} is {2}",
                       size, dim == 0 ? "M" : "N", tile[dim]);
  return llvm::Error::success();
}

llvm::Error tc::checkSchedule(const MatmulProblem &problem, const Chip &chip,
                              const Schedule &given) {
  int64_t cluster = llvm::product_of(given.cluster.value_or(Coord{1, 1}));
  if (cluster > chip.maxClusterSize)
    return makeError("the cluster has {0} blocks, but the limit on {1} is {2}",
                     cluster, chip.name, chip.maxClusterSize);
  if (given.halo.value_or(false) && !problem.halo)
    return makeError("a halo needs an image of static spatial sizes, with at "
                     "most {0} pixels",
                     tile::kMaxWindowExtent);
  if (given.hasPatches() && !problem.patches)
    return makeError("a halo with swap needs wgmma, a channels-last 2D "
                     "convolution in f16 or bf16 with strides of 1 and one "
                     "group, and an elementwise epilogue; drop swap");
  if (given.hasPatches() && given.getNumPartials() > 1)
    return makeError("a halo with swap cannot have a split");
  if (given.getNumConsumers() > 1 && !tile::usesWgmma(chip, problem.operand))
    return makeError("pingpong needs wgmma, which {0} does not have for {1}",
                     chip.name, problem.operand);

  if (given.earlyLaunch.value_or(false) && !chip.hasEarlyLaunch)
    return makeError("{0} cannot launch a kernel early", chip.name);
  if (given.evict && *given.evict != std::array<int64_t, 3>{} && !chip.hasTma)
    return makeError("only TMA takes hints for the L2 cache, and {0} has none",
                     chip.name);

  if (given.hasTail() &&
      (given.getNumPartials() == 1 || !given.tile || !problem.hasStaticSide()))
    return makeError("a tail needs a tile, a split and a static M or N");
  if (given.getNumPartials() == 1)
    return llvm::Error::success();
  if (!problem.hasElementwiseEpilogue() &&
      !(canSumWholeRows(problem) && finishesInSum(chip, given)))
    return makeError("an epilogue that reduces needs each tile's whole K in "
                     "one block; drop split");
  if (problem.isGrouped())
    return makeError("a convolution in groups cannot have a split");
  if (!problem.widths.empty() &&
      (given.hasTail() || addsInScratch(chip, given.getNumPartials())))
    return makeError("products that share a launch can have a split only in a "
                     "cluster, and no tail");
  if (!given.hasTail() && (cluster > 1 || given.getNumConsumers() > 1))
    return makeError("a split can have a cluster or pingpong only with a tail, "
                     "for the tiles before it");
  if (given.hasTail() && problem.isBatchInvariant)
    return makeError("a tail would make a row's result depend on the batch");
  return llvm::Error::success();
}

/// `problem` as the kernel of its split-K partials sees it.
static MatmulProblem withoutReductions(MatmulProblem problem) {
  problem.needsWhole = problem.reduces = {};
  return problem;
}

/// The values of a flag to try.
static SmallVector<bool, 2> getChoices(std::optional<bool> given, bool isOpen) {
  if (given || !isOpen)
    return {given.value_or(false)};
  return {false, true};
}

namespace {
struct Candidate {
  Schedule schedule;
  bool lacksHeadroom;
  double score;
  /// Whether shared memory has too little slack beside device memory.
  bool isCrowded;
};

/// Collects and scores all schedules that agree with the given fields.
class Search {
public:
  /// With `sumsRows`, only those that leave the epilogue to the sum of their
  /// split-K partials, and so need no tile that covers a row.
  Search(const MatmulProblem &problem, const Chip &chip, const Schedule &given,
         bool sumsRows = false)
      : problem(problem),
        tiled(sumsRows ? withoutReductions(problem) : problem), chip(chip),
        given(given), fit(tiled, chip), sumsRows(sumsRows),
        wgmma(tile::usesWgmma(chip, problem.operand)),
        isOpen(!given.tile && !given.warps) {}

  llvm::Expected<SmallVector<Schedule>> run();

private:
  void collect();
  SmallVector<Coord> getTiles(const Schedule &form) const;
  SmallVector<Coord> getClusters(Coord tiles) const;
  llvm::Error checkSplitK(const Schedule &schedule,
                          const CostModel &model) const;
  void addTile(Coord tile, const Schedule &form);
  void addClusters(Schedule schedule, const CostModel &model);
  void addFetching(Schedule schedule);
  void addResident(Schedule schedule);
  void addSplitK(Schedule schedule, const CostModel &model);
  void addTail(Schedule schedule, const CostModel &model);
  void add(const Schedule &schedule, const CostModel &model);
  void chooseEvictions(Schedule &schedule) const;

  bool maySplitK(const Schedule &schedule) const {
    return isOpen && !schedule.hasPatches() && !given.split &&
           !problem.isGrouped() && !problem.isBatchInvariant &&
           tiled.hasElementwiseEpilogue();
  }
  /// Keeps the first reason why a candidate was dropped.
  void drop(llvm::Error error) {
    std::string message = llvm::toString(std::move(error));
    if (reason.empty())
      reason = message;
  }

  const MatmulProblem &problem;
  /// What the GEMM's own tiles must hold of it.
  MatmulProblem tiled;
  const Chip &chip;
  const Schedule &given;
  ScheduleFit fit;
  bool sumsRows, wgmma;
  /// Whether swap, ping-pong and split-K may be chosen. They change the meaning
  /// of a given tile or warp grid.
  bool isOpen;
  std::vector<Candidate> candidates;
  /// The first schedule of each tile and form.
  std::vector<Schedule> fitted;
  std::string reason;
};
} // namespace

/// Likeliest first.
SmallVector<Coord> Search::getTiles(const Schedule &form) const {
  if (given.tile)
    return {{(*given.tile)[0], (*given.tile)[1]}};

  // The instructions' rows and columns. The threads that copy for `mma.sync`
  // share out only the rounder widths evenly.
  SmallVector<int64_t> rows{128, 256, 192, 64}, columns;
  if (wgmma) {
    for (int64_t width = tile::kMaxWgmmaColumns; width > 0; width -= 16)
      columns.push_back(width);
  } else {
    rows.append({32, 16});
    columns = {256, 192, 128, 96, 64, 32, 16};
  }
  if (form.isSwapped())
    columns.push_back(8);
  // Beside a halo, each tile's copy of the weights is much of its traffic.
  if (wgmma && form.readsHalo())
    rows.push_back(384);

  // A dimension that is needed whole takes only the sides that cover it. If
  // none does, the largest stays, for the error.
  Coord sizes = form.orient({problem.m, problem.n});
  for (auto [dim, sides] : llvm::enumerate(std::array{&rows, &columns})) {
    if (!tiled.needsWhole[dim ^ form.isSwapped()])
      continue;
    sides->append(kLongSides.begin(), kLongSides.end());
    int64_t least = std::min(sizes[dim], kLongSides.back());
    llvm::erase_if(*sides, [&](int64_t side) { return side < least; });
  }

  // Of the sides that cover a size, only the smallest two can be of use.
  auto isOfUse = [&](ArrayRef<int64_t> sides, int64_t side, int64_t size) {
    return given.warps || llvm::count_if(sides, [&](int64_t other) {
                            return size <= other && other < side;
                          }) < 2;
  };
  SmallVector<Coord> tiles;
  for (int64_t height : rows)
    for (int64_t width : columns)
      if (isOfUse(rows, height, sizes[0]) && isOfUse(columns, width, sizes[1]))
        tiles.push_back(form.orient({height, width}));
  return tiles;
}

SmallVector<Coord> Search::getClusters(Coord tiles) const {
  SmallVector<Coord> clusters{given.cluster.value_or(Coord{1, 1})};
  // A pair of blocks shares one operand. Larger clusters leave multiprocessors
  // idle.
  if (!given.cluster && wgmma && problem.suitsTma() &&
      chip.card.multiprocessors > 1 &&
      (given.getNumPartials() == 1 || given.hasTail())) {
    if (tiles[0] > 1)
      clusters.push_back({2, 1});
    // Neighbours along N may belong to different products.
    if (tiles[1] > 1 && problem.widths.empty())
      clusters.push_back({1, 2});
  }
  return clusters;
}

void Search::add(const Schedule &schedule, const CostModel &model) {
  if (sumsRows && !finishesInSum(chip, schedule))
    return;
  Estimate estimate = model.estimate(schedule);
  // Idle multiprocessors and padding are certain, and the rest is a guess. So a
  // schedule that wastes over a tenth on either must promise a clear gain.
  constexpr double kMostWaste = 0.1;
  constexpr int64_t kLeastRows = 8;
  double needed = estimate.usefulProducts *
                  static_cast<double>(std::max(problem.m, kLeastRows)) /
                  static_cast<double>(std::max<int64_t>(problem.m, 1));
  // A heavy epilogue that nothing overlaps is as certain, and counts twice.
  double score = estimate.clocks + estimate.exposedClocks;
  if (estimate.outlastsLaunch && estimate.waveEfficiency < 1 - kMostWaste)
    score *= kClearGain;
  if (needed < (1 - kMostWaste) * estimate.paddedProducts)
    score *= kClearGain;
  // So is the traffic in shared memory, which decides among near equals. A
  // convolution spends it to spare the L2 cache.
  constexpr double kNearEqual = 1.06;
  if (estimate.outlastsLaunch && estimate.crowdsSharedMemory &&
      problem.taps <= 1)
    score *= kNearEqual;
  bool isCrowded =
      estimate.outlastsLaunch && estimate.sharedShare > kMostSharedShare;
  if (isCrowded)
    score *= kNearEqual;
  // Prefer fewer blocks for a kernel that is bound by its launch latency.
  constexpr double kEachDoubling = 1.02;
  if (!estimate.outlastsLaunch)
    score *= std::pow(kEachDoubling,
                      std::log2(std::max<int64_t>(estimate.blocks, 1)));
  // A further launch to reduce the partials costs host time too.
  if (addsInScratch(chip, schedule.getNumPartials()) ||
      model.hasPartialReductions())
    score *= kClearGain;
  // Break ties in favour of the simpler kernel and the smaller cluster.
  constexpr double kAnyGain = 1.01, kSplitGain = 1.03;
  if (int64_t partials = schedule.getNumPartials(); partials > 1)
    score *= kSplitGain * std::pow(kAnyGain, std::log2(partials));
  for (bool isUsed : {schedule.isSwapped(), schedule.getNumConsumers() > 1,
                      llvm::product_of(*schedule.cluster) > 1})
    score *= isUsed ? kAnyGain : 1;
  candidates.push_back(
      {schedule, !fit.hasHeadroom(schedule), score, isCrowded});
}

llvm::Error Search::checkSplitK(const Schedule &schedule,
                                const CostModel &model) const {
  if (schedule.hasTail() && model.getTail(*schedule.tail).first < 1)
    return makeError("a tail of {0} leaves nothing before it, of {1}x{2} tiles",
                     *schedule.tail, model.getTiles()[0], model.getTiles()[1]);
  if (!addsInCluster(chip, schedule.getNumPartials()))
    return llvm::Error::success();
  if (int64_t bytes =
          KernelMemory(problem, chip, schedule.getSplitKLaunch()).getBytes();
      bytes > chip.sharedBytes)
    return makeError(
        "a block needs {0} bytes of shared memory to add its split-K partials, "
        "but the limit on {1} is {2}; use fewer stages or a smaller tile",
        bytes, chip.name, chip.sharedBytes);
  return llvm::Error::success();
}

/// Adds the split-K variants of `schedule`, if it has too few tiles to fill the
/// card well.
void Search::addSplitK(Schedule schedule, const CostModel &model) {
  constexpr int64_t kMostWaves = 4;
  double tiles = static_cast<double>(llvm::product_of(model.getTiles())) *
                 static_cast<double>(problem.batch);
  if (tiles == 0 ||
      tiles >= static_cast<double>(kMostWaves * chip.card.multiprocessors))
    return;
  // Beyond a few partials, try only the number that makes one full wave.
  auto counts = llvm::to_vector(llvm::seq_inclusive<int64_t>(2, kFewPartials));
  if (int64_t full = chip.card.multiprocessors / static_cast<int64_t>(tiles);
      full > counts.back())
    counts.push_back(full);

  schedule.cluster = {1, 1};
  schedule.split = counts.front();
  bool fitsCluster = !llvm::errorToBool(checkSplitK(schedule, model));
  int64_t previous = 1;
  for (int64_t most : counts) {
    // The partials have equal lengths, so fewer of them may cover K.
    int64_t length =
        std::max(divideCeilSigned(model.getSteps(), most), kLeastSteps);
    int64_t partials = divideCeilSigned(model.getSteps(), length);
    schedule.split = partials;
    if (partials > std::exchange(previous, partials) &&
        (addsInCluster(chip, partials)
             ? fitsCluster && model.countClustersInWave(partials) > 0
             : problem.mayAddLaunches))
      add(schedule, model);
  }
}

/// Adds a variant that uses split-K for the last wave only, if that is less
/// than half full.
void Search::addTail(Schedule schedule, const CostModel &model) {
  Coord tiles = model.getTiles();
  int dim = model.getTail(0).dim;
  int64_t across = std::min(problem.batch * tiles[1 - dim], tile::kMaxExtent);
  int64_t all = across * tiles[dim], wave = chip.card.multiprocessors;
  if (!problem.hasStaticSide() || all < wave || all % wave == 0)
    return;
  // A tail would make the tiles span small images.
  if (problem.batchesAreImages && problem.batch > 1 &&
      problem.m < kManyPositions)
    return;
  int64_t unit = (*schedule.cluster)[dim];
  int64_t head = all / wave * wave / across / unit * unit;
  int64_t left = (tiles[dim] - head) * across;
  int64_t partials =
      std::min({wave / left, model.getSteps() / kLeastSteps, kFewPartials});
  while (addsInCluster(chip, partials) &&
         model.countClustersInWave(partials) < left)
    --partials;
  schedule.tail = tiles[dim] - head;
  schedule.split = partials;
  if (partials > 1 && !llvm::errorToBool(checkSplitK(schedule, model)))
    add(schedule, model);
}

void Search::addClusters(Schedule schedule, const CostModel &model) {
  for (Coord cluster : getClusters(model.getTiles())) {
    schedule.cluster = cluster;
    add(schedule, model);
    if (maySplitK(schedule) && !given.tail && problem.mayAddLaunches)
      addTail(schedule, model);
  }
}

/// Adds the variants that give up stages, so that TMA can fetch the inputs of
/// the epilogue.
void Search::addFetching(Schedule schedule) {
  KernelMemory memory(problem, chip, schedule);
  if (given.stages || !memory.canFetchInputs())
    return;
  for (int64_t staging : llvm::seq_inclusive<int64_t>(1, kStagingBuffers)) {
    int64_t stages = memory.countStages(*schedule.stages, staging,
                                        chip.sharedBytes, /*withInputs=*/true);
    if (stages == *schedule.stages ||
        stages < (memory.hasKLoop() ? kEnoughStages : kEnoughStages - 1))
      continue;
    schedule.stages = stages;
    addClusters(schedule, CostModel(problem, chip, schedule));
  }
}

/// Adds the variants of `schedule` whose one step covers K, so that B stays on
/// the chip, if they leave shared memory enough slack.
void Search::addResident(Schedule schedule) {
  constexpr int64_t kRowBytes = 128, kMostRows = 8, kLeastColumns = 128;
  auto &[m, n, k] = *schedule.tile;
  int64_t unit = kRowBytes / tile::getElementBytes(problem.operand);
  // A narrow tile would fetch A too often.
  if (problem.k <= k || problem.k > kMostRows * unit ||
      n < std::min(problem.n, kLeastColumns) ||
      !repaysResidence(problem, chip, {m, n}))
    return;
  k = divideCeilSigned(problem.k, unit) * unit;
  schedule.stages = given.stages;
  if (KernelMemory(problem, chip, schedule).getResidence() == Residence::None)
    return;
  std::optional<Schedule> whole =
      llvm::expectedToOptional(fit.complete({m, n}, schedule));
  if (!whole)
    return;

  // Fewer stages may make room for the epilogue's inputs, or for a second
  // block, which then computes while this one loads.
  KernelMemory memory(problem, chip, *whole);
  auto addStages = [&](int64_t room, int64_t least) {
    Schedule variant = *whole;
    variant.stages = memory.countStages(*whole->stages, kStagingBuffers, room,
                                        memory.canFetchInputs());
    if (*variant.stages < given.stages.value_or(least))
      return;
    CostModel own(problem, chip, variant);
    Schedule alone = variant;
    alone.cluster = {1, 1};
    if (own.estimate(alone).sharedShare <= kMostSharedShare)
      addClusters(variant, own);
  };
  addStages(chip.sharedBytes, 2);
  if (!wgmma)
    addStages(getHalfShared(chip), 1);
}

void Search::addTile(Coord tile, const Schedule &form) {
  if (llvm::Error error = checkCoverage(tiled, tile))
    return drop(std::move(error));
  llvm::Expected<Schedule> schedule = fit.complete(tile, form);
  if (!schedule)
    return drop(schedule.takeError());
  schedule->band = given.band.value_or(kDefaultRasterGroup);
  CostModel model(problem, chip, *schedule);
  if (llvm::Error error = checkSplitK(*schedule, model))
    return drop(std::move(error));

  addClusters(*schedule, model);
  addFetching(*schedule);
  fitted.push_back(*schedule);
  if (!maySplitK(*schedule) || schedule->getNumConsumers() > 1 ||
      llvm::product_of(given.cluster.value_or(Coord{1, 1})) > 1)
    return;
  addSplitK(*schedule, model);

  // A short K splits more evenly with a tile K of half the size.
  constexpr int64_t kFewSteps = 32;
  int64_t half = (*schedule->tile)[2] / 2;
  if (model.getSteps() > kFewSteps ||
      half * tile::getElementBytes(problem.operand) < 2 * tile::kMmaStepBytes)
    return;
  (*schedule->tile)[2] = half;
  schedule->stages = given.stages;
  if (llvm::Expected<Schedule> finer = fit.complete(tile, *schedule))
    addSplitK(*finer, CostModel(problem, chip, *finer));
  else
    drop(finer.takeError());
}

/// Chooses L2 eviction hints, so that a large tensor that is streamed once does
/// not evict an operand that is reused.
void Search::chooseEvictions(Schedule &schedule) const {
  if (given.evict || !wgmma)
    return;
  std::array<double, 3> bytes = getOperandBytes(problem);
  double large = static_cast<double>(chip.card.l2Bytes) / 2;
  auto isReadOnce = [&](int operand) {
    int other = 1 - operand;
    return (operand == 1 ? problem.repeatsInB == 1 : problem.taps <= 1) &&
           (other ? problem.n : problem.m) <=
               (*schedule.tile)[other] * (*schedule.cluster)[other];
  };
  std::array<int64_t, 3> evict{0, 0, bytes[2] > 2 * large ? -1 : 0};
  for (int operand : {0, 1}) {
    if (bytes[operand] <= large || !isReadOnce(operand))
      continue;
    evict[operand] = -1;
    if (bytes[1 - operand] <= large && !isReadOnce(1 - operand))
      evict[1 - operand] = 1;
  }
  if (evict != std::array<int64_t, 3>{})
    schedule.evict = evict;
}

void Search::collect() {
  // A halo makes `wgmma` take A from registers. That pays only where the L2
  // cache is the limit, which is for few columns. With `mma.sync` it saves
  // writes to shared memory, which are the limit for fewer still.
  int64_t mostHaloColumns = wgmma ? 128 : chip.hasAsyncCopy ? 64 : 0;
  bool mayHaveHalo = problem.halo && problem.halo->hasWholeRuns() &&
                     problem.n <= mostHaloColumns &&
                     (wgmma || (problem.taps > 1 && !chip.hasWgmma)) &&
                     !given.isSwapped() && !problem.hasPrologue[0] &&
                     !needsPartialSums(problem.operand, problem.splitF32);
  // Patches take the taps in another order.
  bool mayHavePatches = problem.patches && problem.patches->down.filter > 1 &&
                        problem.n <= mostHaloColumns && isOpen &&
                        given.getNumPartials() == 1 &&
                        !problem.isBatchInvariant;
  Schedule form = given;
  auto set = [](std::optional<bool> &field, std::optional<bool> asked,
                bool value) { field = value ? std::optional(true) : asked; };
  for (bool halo : getChoices(given.halo, mayHaveHalo || mayHavePatches)) {
    if (problem.taps > 0)
      form.halo = halo;
    for (bool swap :
         getChoices(given.swap, isOpen && (!halo || mayHavePatches))) {
      set(form.swap, given.swap, swap);
      if (form.readsHalo() && !given.halo && !mayHaveHalo)
        continue;
      for (bool pingpong :
           getChoices(given.pingpong, isOpen && wgmma && problem.suitsTma() &&
                                          given.getNumPartials() == 1)) {
        set(form.pingpong, given.pingpong, pingpong);
        for (Coord tile : getTiles(form))
          addTile(tile, form);
      }
    }
  }
}

llvm::Expected<SmallVector<Schedule>> Search::run() {
  bool maySumRows = canSumWholeRows(problem);
  if (!maySumRows || given.getNumPartials() == 1)
    collect();
  if (maySumRows) {
    Search other(problem, chip, given, /*sumsRows=*/true);
    other.collect();
    llvm::append_range(candidates, other.candidates);
    if (reason.empty())
      reason = other.reason;
  }
  if (candidates.empty())
    return makeError("{0}{1}",
                     given.warps && !given.tile
                         ? "no tile suits these warps; for the likeliest, "
                         : "",
                     reason);

  // Ties go to the earlier one, so that the choice is the same everywhere.
  auto getRank = [&](size_t index) {
    return std::tuple(candidates[index].lacksHeadroom, candidates[index].score,
                      index);
  };
  auto isBetter = [&](size_t a, size_t b) { return getRank(a) < getRank(b); };
  auto order = llvm::to_vector(llvm::seq(candidates.size()));
  if (!given.tile &&
      candidates[*llvm::min_element(order, isBetter)].isCrowded) {
    for (const Schedule &schedule : fitted)
      addResident(schedule);
    order = llvm::to_vector(llvm::seq(candidates.size()));
  }
  llvm::sort(order, isBetter);
  SmallVector<Schedule> ranked;
  for (size_t index : order) {
    const Schedule &next = candidates[index].schedule;
    auto isAlike = [&](const Schedule &other) {
      return std::tie(other.tile, other.swap, other.pingpong, other.halo) ==
             std::tie(next.tile, next.swap, next.pingpong, next.halo);
    };
    if (ranked.size() < kMostRanked &&
        (given.tile || llvm::count_if(ranked, isAlike) < kMostAlike))
      chooseEvictions(ranked.emplace_back(next));
  }
  return ranked;
}

llvm::Expected<SmallVector<Schedule>>
tc::rankSchedules(const MatmulProblem &problem, const Chip &chip,
                  const Schedule &given) {
  if (llvm::Error error = checkSchedule(problem, chip, given))
    return std::move(error);
  return Search(problem, chip, given).run();
}

llvm::Expected<Schedule> tc::completeSchedule(const MatmulProblem &problem,
                                              const Chip &chip,
                                              const Schedule &given) {
  llvm::Expected<SmallVector<Schedule>> ranked =
      rankSchedules(problem, chip, given);
  if (!ranked)
    return ranked.takeError();
  return ranked->front();
}
