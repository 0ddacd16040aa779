//===- BlockCost.cpp - What a block's plan costs --------------------------===//
//
// A kernel cannot beat its busiest unit: DRAM, the issue slots, the Tensor
// Cores, or the pipe that shared memory and the L1 cache have in common. Nor
// can it beat the time of a lone block, over the blocks that run at once. The
// rates of DRAM, of the Tensor Cores and of f64 come from the chip's card. The
// others, and the latencies, are those of one multiprocessor of an H100.
//
//===----------------------------------------------------------------------===//

#include "Stages.h"
#include "tc/Dialect/TC/Algorithms/Fft/Codelet.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// Of the four schedulers' slots, conflicts in the register file and
/// conversions at half the rate are taken to waste a fifth.
static constexpr double kInstructionsPerClock = 3.2;
/// `mma.sync` takes at least this long, also where `wgmma` is faster.
static constexpr double kLeastClocksPerMma = 1.6;
/// NVIDIA gives this for the tags of Volta's L1 cache:
/// https://forums.developer.nvidia.com/t/pascal-l1-cache/49571/14
static constexpr double kLinesPerClock = 4;
/// What it can move while the others do not.
static constexpr double kBurstBytesPerClock = 48;
/// The latencies of a block's start, of a load from DRAM, from a table and from
/// shared memory, and of the barriers.
static constexpr double kStartClocks = 500, kLoadClocks = 700,
                        kTableClocks = 150, kSharedClocks = 50,
                        kBarrierClocks = 50, kClusterBarrierClocks = 600;
/// The instructions of a row for its addresses, and of a twiddle factor that
/// the kernel computes between two passes.
static constexpr double kRowInstructions = 24, kRootInstructions = 24;
/// Those of two rows that share their addresses, and those with which a warp
/// prepares for a stage of them and for its masked last step.
static constexpr double kPairInstructions = 15, kPairSetUpInstructions = 72;

static double toDouble(int64_t count) { return static_cast<double>(count); }

namespace {
/// What one warp does for its rows in one step, or a block for its strip.
struct Work {
  double instructions = 0, wavefronts = 0, mmaClocks = 0;
  /// For a block: its clocks if it ran alone.
  double latency = 0;
};

/// Those of one multiprocessor that differ between chips.
struct Rates {
  double globalBytesPerClock, clocksPerMma;
  /// The issue slots for which an arithmetic instruction takes its pipe.
  double slotsPerOperation;
};
} // namespace

static Rates getRates(const Chip &chip, const Problem &problem) {
  constexpr double kProductsPerMma = 16 * 8 * 16, kF32Lanes = 128;
  // A device with fewer multiprocessors than the table's card has less of the
  // rest too.
  const Card &card = llvm::cantFail(lookupChip(chip.name))->card;
  // Where f64 is fast, the Tensor Cores have twice the rate of the others.
  double f64Lanes = std::max(toDouble(card.f64ProductsPerClock) / 2, 2.0);
  return {card.gigabytesPerSecond / card.boostGigahertz /
              toDouble(card.multiprocessors),
          std::max(kProductsPerMma / toDouble(card.productsPerClock),
                   kLeastClocksPerMma),
          problem.pointBytes > 8 ? kF32Lanes / f64Lanes : 1};
}

/// The share of the input that has arrived when a block starts on a strip.
static double getFetchedShare(const BlockPlan &plan) {
  int64_t points = plan.problem.transforms.front().getInputSize();
  return plan.stages == 1
             ? 0
             : toDouble(plan.fetchedPoints.value_or(points)) / toDouble(points);
}

//===----------------------------------------------------------------------===//
// Registers
//===----------------------------------------------------------------------===//

static int64_t estimateHalfRegisters(const BlockPlan &plan) {
  int64_t most = 0;
  for (const Stage &stage : plan.runs.front()) {
    int64_t side = getPaddedRadix(stage.radix.size),
            matrix = side * llvm::divideCeilSigned(stage.radix.size, 4) / 4;
    most = std::max(most, matrix + side * (stage.span > 1 ? 2 : 1));
  }
  // Along a row, each butterfly has addresses of its own for its twiddle
  // factors.
  return most + (plan.problem.find(plan.problem.inputMinor) ? 40 : 32);
}

int64_t fft::estimateRegisters(const BlockPlan &plan) {
  const Problem &problem = plan.problem;
  int64_t radix = *llvm::max_element(plan.getRadices()),
          side = getPaddedRadix(radix), words = problem.pointBytes / 4;
  // Points and twiddle factors, or the matrix, the operands and the sums.
  int64_t registers = 12 * words + words * radix * 5 / 4;
  if (plan.tensorCores && plan.isHalf)
    registers = estimateHalfRegisters(plan);
  else if (plan.tensorCores)
    registers =
        32 + (side * side / 32 + side) * (problem.split ? 2 : 1) + 2 * side;
  // Whatever else is computed from a point waits beside it. A half spectrum
  // brings an image and a root for each.
  if (problem.followsPass || plan.runs.size() > 1 || problem.fusedInputs > 0)
    registers += words * (4 + radix / 2);
  // A strip that comes from two memories has positions in both.
  if (plan.stages > 1 && plan.fetchedPoints && plan.strip > 1)
    registers += 24;
  if (problem.transforms.front().realOutput)
    registers += words * (8 + plan.runs.front().front().radix.size);
  return registers + std::min<int64_t>(problem.fusedInstructions / 4, 32);
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

/// The cache lines that a warp touches, if `neighbours` points lie side by
/// side, and its lanes take up to `lanes` of them in turn.
static double countLines(int64_t neighbours, int64_t lanes, int64_t bytes) {
  int64_t piece = std::min(neighbours, lanes) * bytes,
          alignment =
              std::min(std::gcd(neighbours * bytes, kWavefrontBytes), piece);
  return toDouble(kLanesPerWarp * bytes) / toDouble(piece) *
         (1 + toDouble(piece - alignment) / kWavefrontBytes);
}

/// The wavefronts of a warp's access to global memory. That of an MMA is four
/// runs of eight points, and the L1 cache looks up four lines in a clock.
static double countGlobalWavefronts(const BlockPlan &plan, int64_t neighbours,
                                    int64_t bytes) {
  if (!plan.tensorCores)
    return countLines(neighbours, kLanesPerWarp, bytes);
  // This is a mean, so a fraction of a line is the share of accesses with one
  // more.
  double lines = countLines(neighbours, 8, bytes);
  return std::max(std::floor(lines / kLinesPerClock) +
                      std::min(std::fmod(lines, kLinesPerClock), 1.0),
                  toDouble(kLanesPerWarp * bytes) / kWavefrontBytes);
}

/// Adds the accesses of a thread's `points` points in `stage`.
static void addAccesses(Work &work, const BlockPlan &plan, const Stage &stage,
                        double points, bool isFed) {
  const Problem &problem = plan.problem;
  double shared =
      toDouble(kLanesPerWarp * plan.getPointBytes()) / kWavefrontBytes;
  auto add = [&](bool isGlobal, unsigned minor, int64_t bytes) {
    work.instructions += points;
    work.wavefronts +=
        points *
        (isGlobal
             ? countGlobalWavefronts(plan, stage.countNeighbours(minor), bytes)
             : shared * stage.wavefronts);
  };
  if (!isFed)
    add(stage.readsInput && plan.stages == 1, problem.inputMinor,
        getInputPointBytes(plan));
  if (!stage.feedsNext)
    add(stage.writesOutput, problem.outputMinor, getOutputPointBytes(plan));
}

/// The wavefronts of a load in which each row of a warp gets `bytes` of twiddle
/// factors. Rows with the same j share them.
static double countTwiddleWavefronts(const Stage &stage, int64_t rows,
                                     int64_t bytes) {
  for (const Stage::Place &place : stage.places) {
    if (place.isPending)
      break;
    rows = llvm::divideCeilSigned(rows, place.size);
  }
  return toDouble(llvm::divideCeilSigned(std::min(rows, stage.span) * bytes,
                                         kWavefrontBytes));
}

static Work countRegisterStep(const BlockPlan &plan, const Stage &stage,
                              const Rates &rates) {
  double radix = toDouble(stage.radix.size);
  double arithmetic =
             toDouble(std::ssize(Codelet::get(stage.radix.size).steps)),
         entries = 0;
  if (stage.span > 1) {
    entries = plan.hasWholeTable(stage) ? radix - 1
                                        : std::min(radix - 1, 2 + radix / 4);
    arithmetic += (plan.hasTwoTerms() ? 8 : 4) * (2 * (radix - 1) - entries);
  }
  double loads = entries * toDouble(plan.getTwiddleBytes()) / kVectorBytes;
  return {kRowInstructions + loads + arithmetic * rates.slotsPerOperation +
              (plan.isHalf ? 3 * radix : 0),
          loads * countTwiddleWavefronts(stage, kLanesPerWarp, kVectorBytes)};
}

static Work countHalfStep(const BlockPlan &plan, const Stage &stage,
                          const Rates &rates) {
  double side = toDouble(getPaddedRadix(stage.radix.size)),
         outputs = toDouble(llvm::alignTo(stage.radix.size, 4)) / 2,
         mmas = side * outputs / 16;
  // The last outputs of some radices stand behind a branch.
  double addresses = kPairInstructions + 4 * (stage.radix.size % 4 != 0);
  Work step{addresses + side * side / 32 + outputs, 0,
            mmas * rates.clocksPerMma};
  if (stage.span == 1)
    return step;
  // Two rows share their twiddle factors. Of two tables, the fine one stays in
  // registers, unless a strip makes its index a division.
  bool isWhole = plan.hasWholeTable(stage),
       isKept = !isWhole && plan.strip == 1;
  double loads = isWhole || isKept ? outputs / 2 : outputs;
  step.instructions += loads / 2 + (isWhole ? 4 : 6) * outputs +
                       (isWhole || isKept ? 0 : kRowInstructions);
  step.wavefronts =
      loads *
      (isKept ? 1
              : countTwiddleWavefronts(stage, 8, 4 * plan.problem.pointBytes));
  return step;
}

static Work countMatrixStep(const BlockPlan &plan, const Stage &stage,
                            const Rates &rates) {
  if (plan.isHalf)
    return countHalfStep(plan, stage, rates);
  bool split = plan.problem.split;
  double side = toDouble(getPaddedRadix(stage.radix.size)),
         outputs = toDouble(llvm::alignTo(stage.radix.size, 4)) / 2;
  double mmas = side * side / 32 * (split ? 3 : 1);
  double tables = plan.hasWholeTable(stage) ? 1 : 2;
  double operands = side * (split ? 3.5 : 2.5);
  // The last outputs of some radices stand behind a branch with their twiddle
  // factors, and a strip makes the index of two tables a division.
  double addresses = kRowInstructions * (1 + (stage.radix.size % 4 != 0) +
                                         2 * (tables > 1 && plan.strip > 1));
  return {addresses + mmas + operands + 5 * tables * outputs,
          tables * outputs *
              countTwiddleWavefronts(stage, 8, 4 * plan.problem.pointBytes),
          mmas * rates.clocksPerMma};
}

/// Adds `steps` times `step`, spread over the warps, and the barrier after
/// them.
static void addSteps(Work &total, const BlockPlan &plan, const Work &step,
                     int64_t steps, double latency) {
  double turns = toDouble(llvm::divideCeilSigned(steps, plan.warps)),
         all = toDouble(steps);
  total.instructions += all * step.instructions;
  total.wavefronts += all * step.wavefronts;
  total.mmaClocks += all * step.mmaClocks;
  // A lone warp waits for its own results. Within a step, loads, arithmetic and
  // stores overlap only a little.
  total.latency +=
      kBarrierClocks + turns * latency +
      step.instructions *
          std::max(1.5 * turns, std::ceil(all / kWarpsPerWarpgroup)) +
      all * (step.wavefronts + step.mmaClocks) / 2;
}

static void addStage(Work &total, const BlockPlan &plan, const Stage &stage,
                     const Rates &rates, bool isFed) {
  Work step = plan.tensorCores ? countMatrixStep(plan, stage, rates)
                               : countRegisterStep(plan, stage, rates);
  int64_t radix = stage.radix.size;
  double points = plan.tensorCores ? toDouble(llvm::alignTo(radix, 4)) / 2
                                   : toDouble(radix);
  addAccesses(step, plan, stage, points, isFed);
  // Registers take narrow data in f32, and the Tensor Cores take f16 as it is.
  if (plan.problem.inputBytes < 8 && !plan.isHalf)
    step.instructions += points * (2 * stage.readsInput + stage.writesOutput);

  int64_t steps =
      llvm::divideCeilSigned(stage.countButterflies(), plan.getRowsPerWarp());
  if (plan.tensorCores) {
    // Each warp loads the matrix, and none skips a step.
    double side = toDouble(getPaddedRadix(radix));
    addSteps(total, plan,
             {side * side / 32 + (plan.isHalf ? kPairSetUpInstructions : 0),
              side * side / 16},
             plan.warps, 0);
    steps = llvm::alignTo(steps, plan.warps);
  }
  addSteps(total, plan, step, steps,
           stage.readsInput && getFetchedShare(plan) < 1 ? kLoadClocks
           : stage.span > 1                              ? kTableClocks
                                                         : kSharedClocks);
}

static void addSweep(Work &total, const BlockPlan &plan, double wavefronts,
                     double latency) {
  constexpr int64_t kPoints = 4;
  double each =
      toDouble(kLanesPerWarp * plan.getPointBytes()) / kWavefrontBytes;
  addSteps(total, plan,
           {kPoints * kRowInstructions, kPoints * each * (1 + wavefronts)},
           llvm::divideCeilSigned(plan.countPoints(), kPoints * kLanesPerWarp),
           latency);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// How much longer than their bytes the points of a strip take in DRAM. Short
/// runs waste sectors and open many pages, and pieces of a sector meet only in
/// the L2 cache. That matters most for the short stores of an MMA. Its loads
/// find the rest of a sector in the L1 cache, for a further wavefront.
static double getMemoryPenalty(const BlockPlan &plan, const Stage *direct,
                               bool isStore) {
  unsigned minor = isStore ? plan.problem.outputMinor : plan.problem.inputMinor;
  int64_t bytes =
      isStore ? getOutputPointBytes(plan) : getInputPointBytes(plan);
  double run = toDouble(plan.axes[minor].getPoints() * bytes);
  double penalty = std::max(kSectorBytes / run, 1.0) * (1 + 4 / run);
  if (!direct || direct->countNeighbours(minor) * bytes % kSectorBytes == 0)
    return penalty;
  if (plan.tensorCores)
    return penalty * (isStore ? 1.15 : 1);
  return penalty * 1.03;
}

double fft::countStrips(const BlockPlan &plan) {
  double strips = 1;
  for (auto [dim, size] : llvm::enumerate(plan.problem.sizes))
    if (!plan.problem.find(dim))
      strips *=
          toDouble(llvm::divideCeilSigned(size, plan.axes[dim].getPoints()));
  return strips;
}

double fft::estimateClocks(const BlockPlan &plan, const Chip &chip) {
  const Problem &problem = plan.problem;
  double points = toDouble(plan.countPoints());
  Rates rates = getRates(chip, problem);
  Work block;
  bool isFed = false;
  for (const auto &run : plan.runs)
    for (const Stage &stage : run)
      addStage(block, plan, stage, rates,
               std::exchange(isFed, stage.feedsNext));
  if (plan.sweepsIn())
    addSweep(block, plan, plan.inputWavefronts, kLoadClocks / 2);
  if (plan.sweepsOut())
    addSweep(block, plan, plan.outputWavefronts, kSharedClocks);
  double fused = points / kLanesPerWarp *
                 (toDouble(problem.fusedInstructions) +
                  (problem.followsPass ? kRootInstructions : 0));
  block.instructions += fused + toDouble(plan.warps) * kRowInstructions;
  block.latency += fused / kInstructionsPerClock;

  double in = points * toDouble(getInputPointBytes(plan)),
         out = problem.feedsCluster
                   ? 0
                   : points * toDouble(getOutputPointBytes(plan));
  double fetched = in * getFetchedShare(plan);
  block.latency += (in - fetched + out) / kBurstBytesPerClock;
  if (plan.stages == 1)
    block.latency +=
        problem.readsCluster ? 2 * kClusterBarrierClocks : kStartClocks;
  const Stage &first = plan.runs.front().front(),
              &last = plan.runs.back().back();
  double bytes =
      out * getMemoryPenalty(plan, last.writesOutput ? &last : nullptr,
                             /*isStore=*/true);
  if (!problem.readsCluster)
    bytes += in * getMemoryPenalty(plan, first.readsInput ? &first : nullptr,
                                   /*isStore=*/false);

  // The limits overlap the less, the nearer they are to each other.
  double share = countStrips(plan) / toDouble(chip.card.multiprocessors),
         strips = std::ceil(share), sum = 0;
  for (double clocks :
       {share * bytes / rates.globalBytesPerClock,
        strips * block.instructions / kInstructionsPerClock,
        strips * block.wavefronts, strips * block.mmaClocks,
        std::max(strips / toDouble(plan.residentBlocks), 1.0) * block.latency})
    sum += clocks * clocks * clocks;
  return std::cbrt(sum) + (plan.stages > 1 ? kStartClocks + kLoadClocks +
                                                 fetched / kBurstBytesPerClock
                                           : 0);
}
