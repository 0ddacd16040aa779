//===- BlockCost.cpp - What a block's plan costs --------------------------===//
//
// The rates are those that NVIDIA gives for one multiprocessor of an H100. No
// measurement has checked the model.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static constexpr double kInstructionsPerClock = 4;
static constexpr double kClocksPerMma = 1.6;
static constexpr double kGlobalBytesPerClock = 13;
/// A barrier, and the latency of the first and the last step beside it.
static constexpr double kBarrierClocks = 200;

static double toDouble(int64_t count) { return static_cast<double>(count); }

/// Units that work side by side hide most of each other's time, and more of it
/// the more warps there are.
static double overlap(std::initializer_list<double> clocks, int64_t warps) {
  double longest = std::max(clocks),
         all = std::accumulate(clocks.begin(), clocks.end(), 0.0);
  return longest + (all - longest) * (0.2 + 1 / toDouble(warps));
}

static double estimateStage(const BlockPlan &plan, const Stage &stage) {
  // For one step of one warp, in which a thread holds `side / 2` points.
  double side = toDouble(getPaddedRadix(stage.radix.size));
  double outputs = toDouble(llvm::alignTo(stage.radix.size, 4)) / 2;
  double tables = stage.twiddles.coarse ? 2 : 1;
  double products = side * side / 32 * (plan.problem.split ? 3 : 1);
  double instructions = 30 + products +
                        side * (plan.problem.split ? 3.5 : 2.5) +
                        outputs * (1 + 5 * tables);
  double data = side + 2 * outputs, twiddles = 2 * outputs * tables;
  // A conflict also stalls its warp, so nothing hides it.
  double conflicts = data * (stage.dataWavefronts - 1) +
                     twiddles * (stage.twiddleWavefronts - 1);

  double steps = toDouble(
      llvm::divideCeilSigned(stage.countButterflies(), 16 * plan.warps) *
      plan.warps);
  double matrix = side * side / 32 * toDouble(plan.warps);
  return kBarrierClocks + matrix +
         steps * (conflicts + overlap({products * kClocksPerMma,
                                       instructions / kInstructionsPerClock,
                                       data + twiddles},
                                      plan.warps));
}

static double estimateSweep(const BlockPlan &plan, ArrayRef<int64_t> extents,
                            const ChunkShape &chunk, double wavefronts) {
  double accesses = 1.0 / kLanesPerWarp;
  for (auto [dim, extent] : llvm::enumerate(extents))
    accesses *= toDouble(llvm::alignTo(extent, chunk.getSide(dim)));
  return kBarrierClocks +
         accesses * (2 * (wavefronts - 1) +
                     overlap({12 / kInstructionsPerClock, 4}, plan.warps));
}

/// Short runs of bytes waste sectors, and open many pages of DRAM.
static double estimateTransfer(ArrayRef<int64_t> extents, unsigned minor,
                               int64_t elementBytes) {
  double run = toDouble(extents[minor] * elementBytes);
  double efficiency = std::min(run / kSectorBytes, 1.0) * run / (run + 12);
  return toDouble(llvm::product_of(extents) * elementBytes) /
         kGlobalBytesPerClock / efficiency;
}

double fft::estimateClocks(const BlockPlan &plan, const Chip &chip) {
  const Problem &problem = plan.problem;
  SmallVector<int64_t> in = plan.getInputExtents(),
                       out = plan.getOutputExtents();
  double compute =
      estimateSweep(plan, in, plan.inputChunk, plan.inputWavefronts) +
      estimateSweep(plan, out, plan.chooseChunk(out, problem.outputMinor),
                    plan.outputWavefronts);
  for (const auto &run : plan.runs)
    for (const Stage &stage : run)
      compute += estimateStage(plan, stage);

  // What the ring cannot hold is loaded while nothing is computed.
  double load = estimateTransfer(in, problem.inputMinor, problem.inputBytes);
  double store =
      estimateTransfer(out, problem.outputMinor, problem.outputBytes);
  double ahead =
      toDouble((plan.stages - 1) * llvm::product_of(plan.inputChunk.sides)) /
      toDouble(llvm::product_of(in));
  double clocks = overlap(
      {compute + load * std::max(1 - ahead, 0.0), load + store}, plan.warps);

  double work = 1;
  for (auto [dim, size] : llvm::enumerate(problem.sizes))
    if (!problem.find(dim))
      work *=
          toDouble(llvm::divideCeilSigned(size, plan.axes[dim].getPoints()));
  return std::ceil(work / toDouble(chip.card.multiprocessors)) * clocks;
}
