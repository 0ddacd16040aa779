//===- ScheduleCost.cpp - The cost model ----------------------------------===//

#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;

// What one multiprocessor does in a clock.
static constexpr double kSharedBytes = 128, kL2Bytes = 64, kPeerBytes = 32,
                        kInstructions = 128;

// Latencies, in clocks.
static constexpr double kClusterBarrier = 400, kChunkBarriers = 80,
                        kStepOverhead = 16, kDrain = 100;

/// The share of the other units' time that the busiest one does not hide.
static constexpr double kUnhidden = 0.05;
/// What the L2 cache's time costs beyond that. With it, a multicast gains the
/// 4% that has been published for a tile of 128x256.
static constexpr double kL2Burden = 0.06;

/// How long the K loops may use shared memory, beside the least time of the
/// Tensor Cores or of device memory. It never overlaps the second perfectly.
static constexpr double kSharedBesideTensor = 1.1, kSharedBesideMemory = 0.68;

/// The instructions for each element from which an epilogue counts as heavy, as
/// one with an exponential does.
static constexpr int64_t kHeavyEpilogue = 12;

static double real(int64_t number) { return static_cast<double>(number); }

/// The whole K, with a convolution's taps.
static double getDepth(const MatmulProblem &problem) {
  return real(problem.k) * real(std::max<int64_t>(problem.taps, 1));
}

static double countResults(const MatmulProblem &problem) {
  return real(problem.batch) * real(problem.m) * real(problem.n);
}

/// Of one element of each result.
static int64_t getResultBytes(const MatmulProblem &problem) {
  return problem.resultBytes + llvm::sum_of(problem.moreResultBytes);
}

std::array<double, 3> tc::getOperandBytes(const MatmulProblem &problem) {
  std::array<double, 3> bytes{};
  for (const StepInput &input : getStepInputs(problem))
    bytes[input.operand] +=
        real(problem.batch) *
        (input.operand == 0
             ? input.getBytes(real(problem.m) * real(problem.pixelsEach),
                              real(problem.k))
             : input.getBytes(real(problem.n), getDepth(problem)) /
                   problem.repeatsInB);
  bytes[2] = countResults(problem) * real(getResultBytes(problem));
  return bytes;
}

static double countPasses(const MatmulProblem &problem) {
  return problem.operand.isF32() && problem.splitF32 ? 3 : 1;
}

/// Of one multiprocessor.
static double getProductsPerClock(const MatmulProblem &problem,
                                  const Card &card) {
  if (problem.operand.isF64())
    return real(card.f64ProductsPerClock);
  return real(2 * card.productsPerClock) /
         real(tile::getElementBytes(problem.operand)) / countPasses(problem);
}

CostModel::CostModel(const MatmulProblem &problem, const Chip &chip,
                     const Schedule &schedule)
    : problem(problem), card(chip.card), chip(chip), schedule(schedule),
      inputs(getStepInputs(problem)),
      wgmma(tile::usesWgmma(chip, problem.operand)) {
  auto [m, n, k] = *schedule.tile;
  tiles = {divideCeilSigned(problem.m, m), problem.countColumnTiles(n)};
  if (schedule.hasPatches())
    tiles[0] = problem.patches->count(m, problem.m);
  ScheduleFit fit(problem, chip);
  KernelMemory memory(problem, chip, schedule);
  int64_t taps = std::max<int64_t>(problem.taps, 1);
  stepsEach = schedule.readsHalo() ? taps : 1;
  tapsInStep = memory.countTapsInStep();
  steps = divideCeilSigned(problem.k, k) * (taps / stepsEach / tapsInStep);

  chunks = memory.countChunks();
  usesTma = memory.usesTma();
  splitsOnce = memory.splitsOnce();
  residence = memory.getResidence();
  consumers = memory.getNumConsumers();
  if (memory.fetchesInputs()) {
    fetchedBytes = llvm::sum_of(problem.fetchableBytes);
    stagesSerially = !memory.fetchesInputs(kStagingBuffers);
  }
  constexpr int64_t kOtherRegisters = 80;
  int64_t warps = llvm::product_of(*schedule.warps) * consumers;
  fitsTwice =
      memory.getBytes() <= getHalfShared(chip) &&
      fit.countAccumulatorRegisters(schedule) + kOtherRegisters <=
          getLaunchRegisters(
              2 * (usesTma ? tile::RolePlan::get(chip, warps).getBlockWarps()
                           : warps));
}

Tail CostModel::getTail(int64_t count) const {
  auto known = [&](int dim) {
    return problem.isSideDynamic[dim] ? ShapedType::kDynamic : tiles[dim];
  };
  return Tail::of({known(0), known(1)}, count);
}

int64_t CostModel::countClustersInWave(int64_t size) const {
  // Multiprocessors come in pairs. A larger cluster stays among neighbours, of
  // which some cards have a short group. Small blocks then double up, and large
  // ones would wait for a further wave.
  constexpr double kCertain = 0.91;
  int64_t neighbours = std::min(card.neighbours, card.multiprocessors);
  if (size <= 2)
    return card.multiprocessors / size;
  return std::min(card.multiprocessors / neighbours * (neighbours / size),
                  static_cast<int64_t>(real(card.multiprocessors) *
                                       (fitsTwice ? 1 : kCertain)) /
                      size);
}

/// How much more than their size runs of `bytes` cost, if they are shorter than
/// a cache line.
static double getRunPenalty(int64_t bytes) {
  constexpr int64_t kLine = 128, kOverhead = 32;
  int64_t run = std::gcd(bytes, kLine);
  return real((run + kOverhead) * kLine) / real(run * (kLine + kOverhead));
}

/// For one K step. With `mma.sync`, each warp computes all that it multiplies.
double CostModel::getPrologueClocks() const {
  int64_t instructions = 0;
  for (int dim : {0, 1})
    if (problem.hasPrologue[dim])
      instructions += problem.prologueInstructions[dim] *
                      (*schedule.tile)[dim] * (*schedule.tile)[2] *
                      (wgmma ? 1 : (*schedule.warps)[1 - dim]);
  return real(instructions) / kInstructions;
}

/// How many `wgmma`s read the same part of A. `tile-join-mma` makes one of two
/// whose Bs it finds in the ring.
int64_t CostModel::countInstructionsAcross() const {
  bool areJoined = !schedule.isSwapped() && !problem.hasPrologue[1] &&
                   !needsPartialSums(problem.operand, problem.splitF32) &&
                   2 * (*schedule.tile)[1] <= tile::kMaxWgmmaColumns;
  return divideCeilSigned(problem.products, areJoined ? 2 : 1);
}

CostModel::Clocks CostModel::getStep(Coord cluster, double l2Rate) const {
  auto [m, n, k] = *schedule.tile;
  int64_t bytes = tile::getElementBytes(problem.operand);
  bool halo = schedule.readsHalo();
  double passes = countPasses(problem);
  double products = real(m * n * problem.products * k * tapsInStep) /
                    getProductsPerClock(problem, card);

  // Each warpgroup's instruction reads all of the second operand, and each
  // warp of `mma.sync` reads all of its own.
  Coord warps = *schedule.warps;
  int second = !schedule.isSwapped();
  int64_t rows = (*schedule.tile)[1 - second];
  double shared = 0, l2 = 0;
  for (const StepInput &input : inputs) {
    int dim = input.operand;
    bool isResident = dim == 1 && residence != Residence::None;
    if (isResident && residence == Residence::Registers)
      continue;
    int64_t side = (*schedule.tile)[dim];
    double taps = real(tapsInStep), copies = taps;
    double written = halo && dim == 0
                         ? real(problem.halo->countRows(m)) / real(stepsEach)
                         : real(isResident ? 0 : side);
    if (schedule.hasPatches() && dim == 0) {
      written = real(problem.patches->countRows(m));
      copies /= real(problem.patches->down.filter);
    }
    // A multicast shares a fetch, and what lies outside a tensor is not
    // fetched.
    double fetched =
        copies *
        input.getBytes(
            std::min(written, real(dim == 0 ? problem.m : problem.n)), real(k));
    if (!input.isCopied()) {
      l2 += fetched;
      continue;
    }
    l2 += fetched / real(cluster[1 - dim]) *
          getRunPenalty((problem.isKMajor[dim] ? k : side) * input.bits / 8);
    double reads = real(warps[1 - dim]);
    if (wgmma && problem.hasPrologue[dim])
      reads = 1;
    else if (wgmma)
      reads = real((dim == second ? rows / 64 : 1) *
                   (dim == 0 ? countInstructionsAcross() : 1)) *
              passes;
    shared +=
        input.getBytes(copies * written + taps * real(side) * reads, real(k));
  }
  // A computed second operand is written back, and read from there.
  if (wgmma && problem.hasPrologue[second])
    shared += real((*schedule.tile)[second] * k * bytes * problem.products) *
              (1 + real(rows / 64) * passes);
  shared /= kSharedBytes;
  l2 /= l2Rate;

  // A lone warpgroup that waits in each step leaves the Tensor Cores idle.
  if (wgmma && llvm::product_of(warps) == kWarpsPerWarpgroup &&
      (halo || needsPartialSums(problem.operand, problem.splitF32)))
    products += kDrain + real(m * n * problem.products) / kInstructions;

  // It waits for the taps of a patch too, but only once for all of them.
  if (schedule.hasPatches() && llvm::product_of(warps) == kWarpsPerWarpgroup)
    products += kDrain;

  // Warps wait for each step's `wgmma`s before they compute the next operands,
  // so only another warpgroup's MMAs can hide a prologue.
  double prologue = getPrologueClocks();
  if (wgmma && (problem.hasPrologue[second] ||
                (problem.hasPrologue[1 - second] &&
                 llvm::product_of(warps) == kWarpsPerWarpgroup)))
    products += kDrain + prologue;

  // A step that covers K is so large that its transfer adds to the latency.
  double latency = (kLoadLatency + (residence != Residence::None ? l2 : 0)) /
                   real(std::max<int64_t>(*schedule.stages - 1, 1)) /
                   (fitsTwice && !usesTma ? 2 : 1);
  Clocks step =
      std::max({Clocks{products, "the Tensor Cores"},
                Clocks{shared, "shared memory"}, Clocks{l2, "the L2 cache"},
                Clocks{latency, "latency"}, Clocks{prologue, "its prologue"}},
               [](Clocks a, Clocks b) { return a.count < b.count; });
  step.count +=
      kUnhidden * (products + shared + l2 + latency + prologue - step.count) +
      kL2Burden * l2 + kStepOverhead;
  step.shared = shared;
  return step;
}

/// What the tiles store for a further launch to combine.
double CostModel::getPartialBytes() const {
  double values = 0;
  for (int dim : {0, 1})
    if (problem.reduces[dim] && !problem.needsWhole[dim] && tiles[dim] > 1)
      values += real(tiles[dim]) * real(dim == 0 ? problem.n : problem.m);
  return real(problem.batch) * values * real(problem.reducedBytes);
}

/// How long TMA takes to fetch the inputs of a tile's epilogue.
double CostModel::getInputFetch(double l2Rate) const {
  if (fetchedBytes == 0)
    return 0;
  auto [m, n, k] = *schedule.tile;
  return kLoadLatency + real(std::min(m, problem.m) * std::min(n, problem.n)) *
                            real(fetchedBytes) *
                            getRunPenalty((problem.isResultTransposed ? m : n) *
                                          fetchedBytes) /
                            l2Rate;
}

/// The images that a tile has on average, if it spans them.
double CostModel::countEpilogues() const {
  int64_t m = (*schedule.tile)[0], positions = problem.spannedPositions;
  if (positions == 0)
    return 1;
  return std::min(1 + real(m - std::gcd(m, positions)) / real(positions),
                  std::ceil(real(problem.m) / real(positions)));
}

/// `isWhole` is false for the epilogue that follows split-K.
double CostModel::getEpilogue(double l2Rate, bool isWhole) const {
  auto [m, n, k] = *schedule.tile;
  int64_t resultBytes = getResultBytes(problem),
          loadedBytes = problem.inputBytes - (isWhole ? fetchedBytes : 0);
  // One warp for each scheduler cannot hide its own latencies. The neighbours
  // in a swapped tile's rows belong to different threads, which load them
  // singly.
  double busy =
      llvm::product_of(*schedule.warps) > kWarpsPerWarpgroup ? 0.9 : 0.6;
  double moves = schedule.isSwapped() != problem.isResultTransposed &&
                         (loadedBytes > 0 || problem.resultBytes != 2)
                     ? 2
                     : 1;
  moves += real(std::ssize(problem.moreResultBytes));
  // Where TMA cannot store, the threads do. Shared memory and the L1 cache take
  // a warp's narrow access only every few clocks.
  constexpr double kThreadStore = 12;
  if (!wgmma || problem.resultVectorBytes < kVectorBytes ||
      problem.spannedPositions)
    moves += kThreadStore * real(resultBytes) / real(problem.resultVectorBytes);
  double repeats = countEpilogues();
  double computing = repeats * real(m * n) *
                     (real(problem.epilogueInstructions) + moves) /
                     (kInstructions * busy);
  double moving = real(std::min(m, problem.m) * std::min(n, problem.n)) *
                  real(resultBytes + loadedBytes) *
                  getRunPenalty((problem.isResultTransposed ? m : n) *
                                problem.resultBytes) /
                  l2Rate;
  // A reduction across warps exchanges their values through shared memory.
  double exchanges = 0;
  for (int dim : {0, 1})
    if (problem.reduces[dim] && (*schedule.warps)[dim] > 1)
      exchanges += kChunkBarriers;
  // With one staging buffer, a chunk is written only once the last has left.
  double storing = isWhole && stagesSerially ? computing + moving
                                             : std::max(computing, moving);
  return storing + kDrain + exchanges +
         repeats * real(chunks) *
             (kChunkBarriers + (loadedBytes > 0 ? kLoadLatency / 2 : 0));
}

/// The split-K reduction and the epilogue, which follow a block's K loop.
double CostModel::getSplitKReduction(int64_t partials, int64_t blocks,
                                     double l2Rate) const {
  auto [m, n, k] = *schedule.tile;
  double bytes =
      real(std::min(m, problem.m) * n * problem.products *
           tile::getElementBytes(getAccumulatorType(problem.operand)));
  double finish = getEpilogue(l2Rate, /*isWhole=*/false) / real(partials);
  if (addsInCluster(chip, partials))
    return bytes / kSharedBytes + 2 * kClusterBarrier + bytes / kPeerBytes +
           finish;
  double waves = std::ceil(real(blocks) / real(card.multiprocessors));
  // Partials that overflow the L2 cache go through device memory.
  if (2 * bytes * real(blocks) > real(card.l2Bytes))
    l2Rate = std::min(l2Rate, card.getMemoryBytesPerClock() /
                                  real(std::min(blocks, card.multiprocessors)));
  return 2 * bytes / l2Rate + finish + getLaunchClocks(chip) / waves;
}

/// How much longer the sum of the partials takes if each block has a whole row
/// or column, than if it were spread evenly.
double CostModel::getRowSumExcess(int64_t partials) const {
  if (partials == 1 || problem.hasElementwiseEpilogue())
    return 0;
  // A column uses a single element of each sector.
  constexpr int64_t kSectorBytes = 32;
  auto getClocks = [&](int64_t bytes) {
    return real(partials * problem.products * bytes) / kL2Bytes +
           real(problem.epilogueInstructions) / kInstructions;
  };
  int64_t bytes = tile::getElementBytes(getAccumulatorType(problem.operand));
  double length = real(problem.needsWhole[0] ? problem.m : problem.n),
         share = countResults(problem) / real(card.multiprocessors);
  return std::ceil(share / std::max(length, 1.0)) * length *
             getClocks(problem.needsWhole[0] ? kSectorBytes : bytes) -
         share * getClocks(bytes);
}

/// A launch for `counts` tiles along M and N.
Estimate CostModel::getLaunch(Coord counts, Coord cluster,
                              int64_t partials) const {
  bool reducesInCluster = addsInCluster(chip, partials);
  int64_t size = reducesInCluster ? partials : llvm::product_of(cluster);
  auto multiply = [](int64_t a, int64_t b) {
    return std::min(a * b, tile::kMaxExtent);
  };
  int64_t tileCount = multiply(multiply(counts[0], counts[1]), problem.batch);
  int64_t clusters = multiply(multiply(divideCeilSigned(counts[0], cluster[0]),
                                       divideCeilSigned(counts[1], cluster[1])),
                              problem.batch) *
                     (reducesInCluster ? 1 : partials);

  Estimate launch;
  launch.blocks = tileCount * partials;
  // With a resident B, each column has the same number of clusters.
  int64_t wave = countClustersInWave(size);
  if (residence != Residence::None)
    wave -= wave % std::clamp<int64_t>(divideCeilSigned(counts[1], cluster[1]),
                                       1, std::max<int64_t>(wave, 1));
  launch.waves = std::max<int64_t>(
      divideCeilSigned(clusters, std::max<int64_t>(wave, 1)), 1);

  int64_t length = divideCeilSigned(steps, partials) * stepsEach;
  launch.paddedProducts =
      real(clusters * size) * real(length) *
      real(llvm::product_of(*schedule.tile) * problem.products * tapsInStep);

  int64_t active =
      std::clamp<int64_t>(clusters * size, 1, card.multiprocessors);
  double l2Rate = std::min(kL2Bytes, real(card.l2BytesPerClock) / real(active));
  Clocks step = getStep(cluster, l2Rate);
  double loop = real(length) * step.count;
  launch.sharedClocks = real(launch.waves) * real(length) * step.shared;
  double rest = partials > 1
                    ? getSplitKReduction(partials, launch.blocks, l2Rate)
                    : getEpilogue(l2Rate, /*isWhole=*/true);
  // The producer asks for the epilogue's inputs right after the operands of the
  // last K step, once the epilogue before has freed their buffer.
  double fetch = partials > 1 ? 0 : getInputFetch(l2Rate);
  double inputCycle = fetch > 0 ? fetch + rest : 0;
  // Beside a resident B, they have a buffer for each stage.
  if (residence != Residence::None) {
    inputCycle /= real(*schedule.stages);
    fetch /= real(std::max<int64_t>(*schedule.stages - 1, 1));
  }
  double lead = real(std::min(length, *schedule.stages - 1)) * step.count;
  rest += std::max(fetch - lead, kUnhidden * fetch);
  launch.limit = loop >= rest ? step.limit : "its epilogue";

  // A persistent block fills its pipeline once, and any other block for each
  // tile. Ping-pong consumers, or two blocks on a multiprocessor, hide every
  // epilogue but the last behind the other's K loop.
  bool isPersistent =
      (usesTma && !reducesInCluster) || residence != Residence::None;
  double whole = loop + rest + (isPersistent ? 0 : kLoadLatency);
  // With one stage, a block loads its next A only after its MMAs.
  if (residence != Residence::None && *schedule.stages == 1)
    whole += kLoadLatency + inputs.front().getBytes(real((*schedule.tile)[0]),
                                                    real((*schedule.tile)[2])) /
                                l2Rate;
  bool overlaps =
      isPersistent && usesTma ? consumers > 1 && partials == 1 : fitsTwice;
  double each = overlaps ? std::max({loop, whole / 2, inputCycle}) : whole;
  double results = real((*schedule.tile)[0] * (*schedule.tile)[1]);
  if (isPersistent && !overlaps &&
      problem.epilogueInstructions >= kHeavyEpilogue)
    launch.exposedClocks = real(launch.waves - 1) * results *
                           real(problem.epilogueInstructions) / kInstructions;
  // Each byte is written to a buffer, and read from there.
  // Without `stmatrix`, a swapped tile's 16-bit elements are written singly.
  bool writesSingly = !chip.hasStmatrix && problem.resultBytes == 2 &&
                      schedule.isSwapped() != problem.isResultTransposed;
  launch.stagingClocks = real(launch.waves) * results * (writesSingly ? 3 : 2) *
                         real(getResultBytes(problem) + fetchedBytes) /
                         kSharedBytes;
  launch.clocks = kLaunchLatency + (isPersistent ? kLoadLatency : 0) +
                  (llvm::product_of(cluster) > 1 ? kClusterBarrier : 0) +
                  real(launch.waves - 1) * each + whole +
                  getRowSumExcess(partials);
  if (residence != Residence::None) {
    double bytes =
        real(tapsInStep) * inputs.back().getBytes(real((*schedule.tile)[1]),
                                                  real((*schedule.tile)[2]));
    launch.clocks += bytes / l2Rate;
    if (residence == Residence::Shared)
      launch.sharedClocks += bytes / kSharedBytes;
  }
  return launch;
}

Estimate CostModel::estimate(const Schedule &chosen) const {
  // The steps of the multiprocessor that ends last.
  auto countSteps = [&](const Estimate &launch, int64_t partials) {
    return real(launch.waves) * real(divideCeilSigned(steps, partials));
  };
  double longest = 0;
  Estimate total;
  if (chosen.hasTail()) {
    Tail tail = getTail(*chosen.tail);
    Coord head = tiles, rest = tiles;
    head[tail.dim] = tail.first;
    rest[tail.dim] = *chosen.tail;
    total = getLaunch(head, *chosen.cluster, 1);
    Estimate last = getLaunch(rest, {1, 1}, chosen.getNumPartials());
    longest = countSteps(total, 1) + countSteps(last, chosen.getNumPartials());
    total.clocks += last.clocks;
    total.blocks += last.blocks;
    total.waves += last.waves;
    total.paddedProducts += last.paddedProducts;
    total.sharedClocks += last.sharedClocks;
    total.stagingClocks += last.stagingClocks;
  } else {
    total = getLaunch(tiles, *chosen.cluster, chosen.getNumPartials());
    longest = countSteps(total, chosen.getNumPartials());
  }
  if (longest > 0)
    total.waveEfficiency = real(problem.batch) * real(tiles[0] * tiles[1]) *
                           real(steps) / (longest * real(card.multiprocessors));

  std::array<double, 3> bytes = getOperandBytes(problem);
  total.usefulProducts =
      countResults(problem) * real(problem.products) * getDepth(problem);
  // Partial reductions are written, and read again by a further launch.
  double memory =
      (llvm::sum_of(bytes) + countResults(problem) * real(problem.inputBytes) +
       2 * getPartialBytes()) /
      card.getMemoryBytesPerClock();
  if (hasPartialReductions())
    total.clocks += kLaunchLatency + kLoadLatency;
  double tensor = total.usefulProducts / getProductsPerClock(problem, card) /
                  real(card.multiprocessors);
  total.outlastsLaunch = std::max(memory, tensor) >= kLaunchLatency;
  // Only busy Tensor Cores hold the clock down.
  total.crowdsSharedMemory =
      total.sharedClocks * card.gigahertz / card.boostGigahertz >
      std::max(kSharedBesideTensor * tensor, kSharedBesideMemory * memory);
  if (memory > tensor)
    total.sharedShare = (total.sharedClocks + total.stagingClocks) *
                        card.gigahertz / card.boostGigahertz / memory;
  if (memory > total.clocks)
    total.limit = "device memory";
  // The two overlap the better, the more one of them dominates.
  total.clocks = std::cbrt(memory * memory * memory +
                           total.clocks * total.clocks * total.clocks);
  if (splitsOnce && chosen.getNumPartials() == 1)
    total.clocks += getSplitLaunchClocks(problem, chip);
  else if (wgmma && countPasses(problem) > 1)
    total.clocks *= 1 + kSplitShare;
  return total;
}
