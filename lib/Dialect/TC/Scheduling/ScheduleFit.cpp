//===- ScheduleFit.cpp - What a chip can hold -----------------------------===//

#include "tc/Dialect/TC/Scheduling/ScheduleFit.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;

/// The most accumulator registers that leave headroom for an epilogue, or for
/// operands that pass through registers.
static constexpr int64_t kMaxAccumulatorRegisters = 128;

static Coord getShape(const Schedule &schedule) {
  return {(*schedule.tile)[0], (*schedule.tile)[1]};
}

/// Whether a tile only streams B past a few rows of A. One warpgroup keeps up
/// with that, and a small block lets the next kernel start beside it.
static bool isThin(const Schedule &schedule) {
  return schedule.isSwapped() && (*schedule.tile)[0] <= 32;
}

ScheduleFit::ScheduleFit(const MatmulProblem &problem, const Chip &chip)
    : problem(problem), chip(chip),
      bytes(tile::getElementBytes(problem.operand)),
      wgmma(tile::usesWgmma(chip, problem.operand)),
      splitF32(problem.operand.isF32() && problem.splitF32),
      promotes(needsPartialSums(problem.operand, problem.splitF32)) {}

//===----------------------------------------------------------------------===//
// Registers
//===----------------------------------------------------------------------===//

tile::WarpTiling ScheduleFit::getTiling(const Schedule &schedule) const {
  return {chip, schedule.orient(*schedule.warps), problem.operand};
}

int64_t ScheduleFit::countAccumulatorRegisters(const Schedule &schedule) const {
  return problem.products *
         getTiling(schedule).countRegisters(getShape(schedule));
}

bool ScheduleFit::hasHeadroom(const Schedule &schedule) const {
  auto [m, n, k] = *schedule.tile;
  int64_t warps = llvm::product_of(*schedule.warps);
  // Warpgroups side by side would store chunks too large to stage.
  if (wgmma && schedule.orient(*schedule.warps)[1] > 1)
    return false;
  // A cluster's split-K reduction spreads a row over a power of two of threads,
  // and each holds the remaining factor in registers.
  constexpr int64_t kMaxVectors = 8;
  if (int64_t row = problem.spannedPositions ? m : n;
      addsInCluster(chip, schedule.getNumPartials()) &&
      problem.products * row / std::gcd<int64_t>(row, 128) > kMaxVectors)
    return false;
  // A thread that gathers im2col rows keeps each row's address in registers.
  // With a halo it has fewer of them.
  int64_t mostRowsPerWarp = schedule.halo.value_or(false) ? 48 : 32;
  if (!wgmma && problem.taps > 0 && m > mostRowsPerWarp * warps)
    return false;

  // With accumulator promotion, the second accumulator competes with operands
  // and dynamic addresses, but is dead before the epilogue.
  int64_t registers = countAccumulatorRegisters(schedule);
  if (promotes && (!wgmma || splitF32 || problem.isDynamic))
    registers *= 2;
  int64_t available =
      tile::RolePlan::get(chip, schedule.getNumConsumers() * warps)
          .computeRegisters;
  // Ping-pong consumer warpgroups gain much from a larger tile, and a simple
  // epilogue takes the accumulators one chunk at a time, with few registers of
  // its own.
  constexpr int64_t kMaxPingpongRegisters = 192, kSimpleInstructions = 36;
  // But ptxas computes all that waits for no load ahead of the first chunk. Two
  // products have room for that, since they give one value for two
  // accumulators.
  constexpr int64_t kMaxEagerRegisters = 160, kFewInstructions = 12;
  auto loadsInputs = [&] {
    return problem.inputBytes > 0 &&
           (problem.inputBytes > problem.resultBytes ||
            !KernelMemory(problem, chip, schedule).fetchesInputs());
  };
  if (schedule.getNumConsumers() > 1 && warps == kWarpsPerWarpgroup &&
      !promotes && !problem.isDynamic && problem.taps == 0 &&
      !schedule.isSwapped() && !loadsInputs() && problem.resultBytes == 2 &&
      problem.moreResultBytes.empty() && problem.hasElementwiseEpilogue() &&
      !problem.hasPrologue[0] && !problem.hasPrologue[1] &&
      problem.epilogueInstructions <= kSimpleInstructions)
    return registers <= (problem.products == 1 &&
                                 problem.eagerInstructions > kFewInstructions
                             ? kMaxEagerRegisters
                             : kMaxPingpongRegisters);
  int64_t extra = 0;
  // A reduction keeps a value for each of a thread's rows or columns. Down
  // the instructions' rows, that is many.
  if (int dim = schedule.isSwapped(); problem.reduces[dim])
    extra += (*schedule.tile)[1 - dim] / (*schedule.warps)[1 - dim] / 4 *
             problem.reducedBytes / 4;
  // An epilogue that spreads those along the rows again holds several at once.
  if (extra > 0 && problem.needsWhole[schedule.isSwapped()] &&
      registers > kMaxAccumulatorRegisters / 2)
    return false;
  // `wgmma` needs a whole K step of a computed operand at once.
  for (int dim : {0, 1})
    if (wgmma && problem.hasPrologue[dim])
      extra += (*schedule.tile)[dim] * k * bytes / (4 * warps * kLanesPerWarp);
  if (extra > 0 && registers + extra > available * 3 / 4)
    return false;
  // Without `cp.async`, the next stage waits in registers too.
  if (!chip.hasAsyncCopy)
    registers +=
        (m + problem.products * n) * k * bytes / (4 * warps * kLanesPerWarp);
  // Beside the largest tiles, that leaves no room for bounds and addresses.
  bool mayFill = !chip.hasAsyncCopy && !problem.isDynamic && problem.taps == 0;
  return registers <= std::min(mayFill ? available : kMaxAccumulatorRegisters,
                               available * 2 / 3);
}

/// The warp grids to try for a tile, best first.
SmallVector<Coord> ScheduleFit::getWarpGrids(Schedule schedule) const {
  SmallVector<Coord> grids;
  if (wgmma) {
    grids = {{8, 1}, {12, 1}, {4, 1}, {4, 2}, {8, 2}};
    if (schedule.getNumConsumers() > 1 || isThin(schedule))
      grids = {{4, 1}, {8, 1}, {12, 1}};
    return llvm::map_to_vector(
        grids, [&](Coord grid) { return schedule.orient(grid); });
  }

  // Prefer large, square warp tiles: they load the fewest fragments for each
  // MMA.
  for (int64_t rows : {1, 2, 4, 8})
    for (int64_t columns : {1, 2, 4, 8})
      if (rows * columns <= 16)
        grids.push_back({rows, columns});
  schedule.warps = {2, 2};
  int64_t wanted = hasHeadroom(schedule) ? 4 : 8;
  auto rank = [&, tile = getShape(schedule)](Coord grid) {
    return std::tuple(std::abs(grid[0] * grid[1] - wanted),
                      tile[0] / grid[0] + tile[1] * problem.products / grid[1],
                      grid);
  };
  llvm::sort(grids, [&](Coord a, Coord b) { return rank(a) < rank(b); });
  return grids;
}

llvm::Error ScheduleFit::checkWarps(const Schedule &schedule) const {
  tile::WarpTiling tiling = getTiling(schedule);
  Coord shape = schedule.orient(getShape(schedule));
  // A promoted `wgmma` holds a second accumulator for one instruction at a
  // time.
  int64_t copies = promotes ? 2 : 1, extra = 0;
  if (promotes && wgmma && !splitF32) {
    copies = 1;
    extra = tiling.countRegisters(
        {tile::kMmaAtom[0] * schedule.orient(*schedule.warps)[0], shape[1]});
  }
  llvm::Error error = tiling.check(shape, problem.products * copies, extra,
                                   schedule.getNumConsumers());
  if (!error || !schedule.isSwapped())
    return error;
  return makeError("with M and N swapped, {0}",
                   llvm::toString(std::move(error)));
}

llvm::Error ScheduleFit::chooseWarps(Schedule &schedule) const {
  if (schedule.warps)
    return checkWarps(schedule);
  SmallVector<Coord> grids = getWarpGrids(schedule);
  auto divides = [&](Coord grid) {
    Coord atom = schedule.orient(tile::kMmaAtom), shape = getShape(schedule);
    return shape[0] % (grid[0] * atom[0]) == 0 &&
           shape[1] % (grid[1] * atom[1]) == 0;
  };
  for (Coord grid : llvm::make_filter_range(grids, divides)) {
    schedule.warps = grid;
    if (!llvm::errorToBool(checkWarps(schedule)))
      return llvm::Error::success();
  }
  // Blame a grid that divides the tile, if one does.
  const Coord *blamed = llvm::find_if(grids, divides);
  schedule.warps = blamed == grids.end() ? *llvm::min_element(grids) : *blamed;
  return checkWarps(schedule);
}

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

/// The narrowest elements of `operand` that are copied to shared memory.
static int64_t getLeastBits(const MatmulProblem &problem, int operand) {
  int64_t bits = 8 * tile::getElementBytes(problem.operand);
  for (const StepInput &input : getStepInputs(problem))
    if (input.operand == operand && input.isCopied())
      bits = std::min(bits, input.bits);
  return bits;
}

/// The rows of a buffer are whole vectors.
llvm::Error ScheduleFit::checkRows(Coord tile) const {
  for (int dim : {0, 1})
    if (int64_t unit = 8 * kVectorBytes / getLeastBits(problem, dim);
        !problem.isKMajor[dim] && tile[dim] % unit != 0)
      return makeError("the rows of {0} run along {1}, so the tile's {1} must "
                       "be a multiple of {2}, not {3}",
                       dim == 0 ? "A" : "B", dim == 0 ? "M" : "N", unit,
                       tile[dim]);
  return llvm::Error::success();
}

/// A tile's K is whole MMAs, and a buffer has at least eight rows, of whole
/// vectors.
int64_t ScheduleFit::getDepthUnit() const {
  int64_t unit = std::max(tile::kMmaStepBytes / bytes, tile::kSwizzleRows);
  for (int dim : {0, 1})
    if (problem.isKMajor[dim])
      unit = std::max(unit, 8 * kVectorBytes / getLeastBits(problem, dim));
  return unit;
}

bool ScheduleFit::isTooDeep(int64_t depth) const {
  // A convolution pads K once for each tap, and TMA cannot pad a group at all.
  int64_t padding = divideCeilSigned(problem.k, depth) * depth - problem.k;
  return depth / 2 >= problem.k ||
         (problem.taps > 0 && padding > 0 &&
          (problem.isGrouped() ||
           (padding >= depth / 2 && 4 * padding > problem.k)));
}

int64_t ScheduleFit::chooseDepth(Schedule schedule) const {
  // Rows of 128 bytes, unless they leave too few stages. `mma.sync` takes half
  // with four warps, so that two blocks fit a multiprocessor, and where a whole
  // step's operands are held in registers.
  int64_t step = tile::kMmaStepBytes / bytes, depth = 4 * step;
  (*schedule.tile)[2] = depth;
  int64_t stages = schedule.stages.value_or(kEnoughStages);
  // The order of accumulation depends on the tile's K in these cases.
  if (problem.isBatchInvariant &&
      (promotes || problem.taps > 1 || schedule.getNumPartials() > 1))
    depth /= wgmma ? 1 : 2;
  else if ((!wgmma && (splitF32 || !chip.hasAsyncCopy ||
                       llvm::product_of(*schedule.warps) <= 4)) ||
           KernelMemory(problem, chip, schedule)
                   .countStages(stages, kStagingBuffers, chip.sharedBytes) <
               stages)
    depth /= 2;
  int64_t unit = getDepthUnit();
  // A tile that covers a long row may have room for only a shallow K step.
  auto isTooLarge = [&] {
    (*schedule.tile)[2] = depth;
    return (problem.needsWhole[0] || problem.needsWhole[1]) &&
           KernelMemory(problem, chip, schedule)
                   .countStages(stages, 0, chip.sharedBytes) < stages;
  };
  while (depth > unit && (isTooDeep(depth) || isTooLarge()))
    depth /= 2;
  return std::max(depth, unit);
}

int64_t ScheduleFit::chooseStages(const Schedule &schedule) const {
  // Registers can prefetch only one stage, and `cp.async` gains little beyond
  // three.
  int64_t most = wgmma ? 8 : chip.hasAsyncCopy ? 4 : 2;
  KernelMemory memory(problem, chip, schedule);
  if (int64_t few = isThin(schedule) ? memory.countStages(most, kStagingBuffers,
                                                          getHalfShared(chip))
                                     : 0;
      few >= kEnoughStages)
    return few;
  // The threads would load the inputs of a patch's epilogue element by element.
  if (int64_t beside =
          schedule.hasPatches() && memory.canFetchInputs()
              ? memory.countStages(most, kStagingBuffers, chip.sharedBytes,
                                   /*withInputs=*/true)
              : 0;
      beside >= kEnoughStages)
    return beside;
  return std::max<int64_t>(
      memory.countStages(most, kStagingBuffers, chip.sharedBytes), 1);
}

llvm::Expected<Schedule> ScheduleFit::complete(Coord tile,
                                               Schedule schedule) const {
  bool hasDepth = schedule.tile.has_value();
  if (!hasDepth)
    schedule.tile = {tile[0], tile[1], 2 * tile::kMmaStepBytes / bytes};
  if (llvm::Error error = chooseWarps(schedule))
    return std::move(error);

  if (llvm::Error error = checkRows(tile))
    return std::move(error);

  int64_t &depth = (*schedule.tile)[2];
  if (!hasDepth)
    depth = chooseDepth(schedule);
  if (int64_t unit = getDepthUnit(); depth % unit != 0)
    return makeError("the tile's K is {0}, but must be a multiple of {1}",
                     depth, unit);
  if (promotes && depth > kMaxPartialSumDepth)
    return makeError(
        "the tile's K is {0}, but sums of {1} stay accurate only up to {2}",
        depth, problem.operand, kMaxPartialSumDepth);

  if (!schedule.stages)
    schedule.stages = chooseStages(schedule);
  if (int64_t most = KernelMemory(problem, chip, schedule)
                         .countStages(*schedule.stages, 0, chip.sharedBytes);
      most < *schedule.stages)
    return makeError(
        "the {0} bytes of shared memory on {1} hold {2} stages of a "
        "{3}x{4}x{5} tile, not {6}; use fewer stages or a smaller tile",
        chip.sharedBytes, chip.name, most, tile[0], tile[1], depth,
        *schedule.stages);
  return schedule;
}
