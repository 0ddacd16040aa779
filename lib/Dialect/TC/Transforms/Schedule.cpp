//===- Schedule.cpp - Choosing a schedule ---------------------------------===//

#include "tc/Dialect/TC/Transforms/Schedule.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;

static constexpr int64_t kDefaultBand = 8;
/// Fewer cannot hide the latency of global memory.
static constexpr int64_t kEnoughStages = 3;
/// The registers that accumulators can have and leave enough for an epilogue,
/// or for operands that pass through registers.
static constexpr int64_t kRoomyRegisters = 128;

namespace {
/// Completes the schedules of one problem on one chip.
class Planner {
public:
  Planner(const MatmulProblem &problem, const Chip &chip, bool halo)
      : problem(problem), chip(chip), halo(halo),
        bytes(tile::getElementBytes(problem.operand)),
        wgmma(tile::usesWgmma(chip, problem.operand)),
        split(problem.operand.isF32() && problem.splitF32),
        partialSums(needsPartialSums(problem.operand, problem.splitF32)) {}

  /// Fills in the warps, the tile's K and the stages, around a tile's M and N.
  llvm::Expected<Schedule> complete(Coord tile, Schedule schedule) const;

  /// Whether registers and buffers suffice with room to spare.
  bool isRoomy(Coord tile, Coord warps) const;

  /// The time of all waves, in no particular unit.
  double estimateCost(const Schedule &schedule) const;

private:
  SmallVector<Coord> getWarpGrids(Coord tile) const;
  llvm::Error check(Coord tile, Coord warps) const;
  llvm::Expected<Coord> chooseWarps(Coord tile,
                                    std::optional<Coord> given) const;
  bool isTooDeep(int64_t depth) const;
  int64_t chooseDepth(Coord tile, Coord warps, int64_t stages) const;
  int64_t countStages(Coord tile, int64_t depth, bool staged) const;

  const MatmulProblem &problem;
  const Chip &chip;
  bool halo;
  int64_t bytes;
  bool wgmma, split, partialSums;
};
} // namespace

bool Planner::isRoomy(Coord tile, Coord warps) const {
  // Warpgroups side by side would store chunks too large to stage.
  if (wgmma && warps[1] > 1)
    return false;
  int64_t registers =
      problem.products *
      tile::WarpTiling(chip, warps, problem.operand).countRegisters(tile);
  // Partial sums compete with operands and with dynamic addresses, but are gone
  // before the epilogue.
  bool operandsInRegisters = !wgmma || split;
  if (partialSums && (operandsInRegisters || problem.isDynamic))
    registers *= 2;
  // A thread that gathers keeps the place of each of its rows.
  constexpr int64_t kRoomyRowsPerWarp = 32;
  if (!wgmma && problem.taps > 0 &&
      tile[0] > kRoomyRowsPerWarp * warps[0] * warps[1])
    return false;
  int64_t available =
      tile::RolePlan::get(chip, warps[0] * warps[1]).computeRegisters;
  return registers <= std::min(kRoomyRegisters, available * 2 / 3);
}

/// The warp grids to try for a tile, best first.
SmallVector<Coord> Planner::getWarpGrids(Coord tile) const {
  if (wgmma)
    return {{8, 1}, {4, 1}, {12, 1}, {4, 2}, {8, 2}};
  // A warp does best with as much as it can hold, and with a square.
  SmallVector<Coord> grids;
  for (int64_t rows : {1, 2, 4, 8})
    for (int64_t columns : {1, 2, 4, 8})
      if (rows * columns <= 16)
        grids.push_back({rows, columns});
  int64_t wanted = isRoomy(tile, {2, 2}) ? 4 : 8;
  auto rank = [&](Coord grid) {
    return std::tuple(std::abs(grid[0] * grid[1] - wanted),
                      tile[0] / grid[0] + tile[1] * problem.products / grid[1],
                      grid);
  };
  llvm::sort(grids, [&](Coord a, Coord b) { return rank(a) < rank(b); });
  return grids;
}

llvm::Error Planner::check(Coord tile, Coord warps) const {
  tile::WarpTiling tiling(chip, warps, problem.operand);
  // A promoted `wgmma` holds the partial sums of one instruction at a time.
  if (partialSums && wgmma && !split)
    return tiling.check(
        tile, problem.products,
        tiling.countRegisters({tile::kMmaAtom[0] * warps[0], tile[1]}));
  return tiling.check(tile, problem.products * (partialSums ? 2 : 1));
}

llvm::Expected<Coord> Planner::chooseWarps(Coord tile,
                                           std::optional<Coord> given) const {
  SmallVector<Coord> grids =
      given ? SmallVector<Coord>{*given} : getWarpGrids(tile);
  for (Coord grid : grids)
    if (!llvm::errorToBool(check(tile, grid)))
      return grid;
  // Blame the grid that divides the tile, if one does.
  const Coord *blamed = llvm::find_if(grids, [&](Coord grid) {
    return tile[0] % (grid[0] * tile::kMmaAtom[0]) == 0 &&
           tile[1] % (grid[1] * tile::kMmaAtom[1]) == 0;
  });
  return check(tile,
               blamed == grids.end() ? *llvm::min_element(grids) : *blamed);
}

/// How many stages of a tile fit, leaving room to stage the result or not.
int64_t Planner::countStages(Coord tile, int64_t depth, bool staged) const {
  auto getBufferBytes = [&](int64_t side) -> int64_t {
    return llvm::alignTo(side * depth * bytes, tile::kBufferAlignment);
  };
  // A halo has a ring of its own, with two slots.
  int64_t slot = (halo ? 0 : getBufferBytes(tile[0])) +
                 problem.products * getBufferBytes(tile[1]);
  int64_t room = chip.sharedBytes;
  if (halo)
    room = std::max<int64_t>(
        room - 2 * getBufferBytes(problem.halo->countRows(tile[0])) -
            tile::kBufferAlignment,
        0);
  if (!wgmma)
    return room / slot;
  // A TMA ring lives on through the epilogue, which needs buffers of its own.
  // During the loop their bytes hold the low parts of a split B.
  int64_t reserved = std::max(staged ? 2 * tile::kChunkBytes : 0,
                              split ? getBufferBytes(tile[1]) : 0);
  if (reserved > 0)
    reserved += tile::kBufferAlignment;
  return std::max<int64_t>(room - reserved, 0) /
         (slot + 2 * tile::kMbarrierBytes);
}

bool Planner::isTooDeep(int64_t depth) const {
  // A convolution pads K once for each tap, and TMA cannot pad a group at all.
  int64_t padding = divideCeilSigned(problem.k, depth) * depth - problem.k;
  return depth / 2 >= problem.k ||
         (problem.taps > 0 && padding > 0 &&
          (problem.batch > 1 ||
           (padding >= depth / 2 && 4 * padding > problem.k)));
}

int64_t Planner::chooseDepth(Coord tile, Coord warps, int64_t stages) const {
  // Rows of 128 bytes, unless they leave too few stages. `mma.sync` takes half
  // with four warps, so that two blocks fit a multiprocessor, and for a split,
  // which holds a whole step's operands in registers.
  int64_t step = tile::kMmaStepBytes / bytes, depth = 4 * step;
  if (countStages(tile, depth, /*staged=*/true) < stages ||
      (!wgmma && (split || warps[0] * warps[1] <= 4)))
    depth /= 2;
  // A buffer has at least eight rows.
  while (depth > std::max(step, tile::kSwizzleRows) && isTooDeep(depth))
    depth /= 2;
  return depth;
}

llvm::Expected<Schedule> Planner::complete(Coord tile,
                                           Schedule schedule) const {
  llvm::Expected<Coord> warps = chooseWarps(tile, schedule.warps);
  if (!warps)
    return warps.takeError();
  schedule.warps = *warps;

  if (!schedule.tile)
    schedule.tile = {
        tile[0], tile[1],
        chooseDepth(tile, *warps, schedule.stages.value_or(kEnoughStages))};
  int64_t depth = (*schedule.tile)[2];
  if (int64_t unit = std::max(tile::kMmaStepBytes / bytes, tile::kSwizzleRows);
      depth % unit != 0)
    return makeError("the tile's K is {0}, but must be a multiple of {1}",
                     depth, unit);
  if (partialSums && depth > kMaxPartialSumDepth)
    return makeError(
        "the tile's K is {0}, but sums of {1} stay accurate only up to {2}",
        depth, problem.operand, kMaxPartialSumDepth);

  if (!schedule.stages)
    schedule.stages = std::clamp<int64_t>(
        countStages(tile, depth, /*staged=*/true), 1, wgmma ? 8 : 4);
  if (int64_t most = countStages(tile, depth, /*staged=*/false);
      *schedule.stages > most)
    return makeError(
        "the {0} bytes of shared memory on {1} hold {2} stages of a "
        "{3}x{4}x{5} tile, not {6}; use fewer stages or a smaller tile",
        chip.sharedBytes, chip.name, most, tile[0], tile[1], depth,
        *schedule.stages);
  return schedule;
}

double Planner::estimateCost(const Schedule &schedule) const {
  auto [m, n, k] = *schedule.tile;
  Coord cluster = *schedule.cluster;
  int64_t tiles = divideCeilSigned(problem.m, m * cluster[0]) *
                  divideCeilSigned(problem.n, n * cluster[1]);
  int64_t resident = chip.multiprocessors / (cluster[0] * cluster[1]);
  double waves =
      std::ceil(static_cast<double>(problem.batch) *
                static_cast<double>(tiles) / static_cast<double>(resident));
  // A step costs its products plus its loads, and 64 products are taken to cost
  // as much as one element loaded. That holds for any width, but a split makes
  // three products, and those of f64 are four times as slow for their bytes.
  n *= problem.products;
  int64_t products =
      m * n * (split ? 3 : 1) * (problem.operand.isF64() ? 4 : 1);
  // A multicast relieves the L2 cache, but not shared memory.
  int64_t fetched = halo ? problem.halo->countRows(m) / problem.taps : m;
  int64_t loaded = m + n + fetched / cluster[1] + n / cluster[0];
  return std::max(waves, 1.0) * static_cast<double>(products + 32 * loaded);
}

/// Whether a halo is worth its products out of registers. It relieves the L2
/// cache, which limits only `wgmma`s with few columns.
static bool repaysHalo(const MatmulProblem &problem, const Chip &chip,
                       const Schedule &schedule) {
  constexpr int64_t kMostColumns = 128;
  int64_t rows = (*schedule.tile)[0];
  return tile::usesWgmma(chip, problem.operand) && problem.n <= kMostColumns &&
         !needsPartialSums(problem.operand, problem.splitF32) &&
         *schedule.stages >= kEnoughStages &&
         2 * problem.halo->countRows(rows) <= rows * problem.taps;
}

llvm::Expected<Schedule> tc::completeSchedule(const MatmulProblem &problem,
                                              const Chip &chip,
                                              const Schedule &given) {
  if (int64_t size = llvm::product_of(given.cluster.value_or(Coord{1, 1}));
      size > chip.maxClusterSize)
    return makeError("the cluster has {0} blocks, but the limit on {1} is {2}",
                     size, chip.name, chip.maxClusterSize);

  SmallVector<Coord> tiles{{128, 256}, {128, 192}, {256, 128}, {192, 192},
                           {128, 128}, {128, 96},  {64, 256},  {64, 128},
                           {128, 64},  {64, 64},   {64, 32},   {32, 64},
                           {16, 64}};
  // Convolutions often have few filters, or few in each group.
  if (problem.taps > 0) {
    tiles.append(
        {{256, 64}, {256, 32}, {128, 32}, {256, 16}, {128, 16}, {64, 16}});
    if (!given.warps)
      llvm::erase_if(tiles, [&](Coord tile) {
        return tile[1] >= 2 * std::max<int64_t>(problem.n, 16);
      });
  }
  if (given.tile)
    tiles = {{(*given.tile)[0], (*given.tile)[1]}};

  std::optional<Schedule> best;
  std::pair<bool, double> bestRank;
  std::string reason;
  auto consider = [&](Coord tile, bool halo) {
    Planner planner(problem, chip, halo);
    llvm::Expected<Schedule> candidate = planner.complete(tile, given);
    if (!candidate) {
      std::string message = llvm::toString(candidate.takeError());
      reason = reason.empty() ? message : reason;
      return;
    }
    if (halo && !given.halo && !repaysHalo(problem, chip, *candidate))
      return;
    candidate->band = given.band.value_or(kDefaultBand);
    if (problem.taps > 0)
      candidate->halo = halo;

    // A pair of blocks shares the larger operand.
    SmallVector<Coord> clusters{given.cluster.value_or(Coord{1, 1})};
    if (!given.cluster && tile::usesWgmma(chip, problem.operand) &&
        problem.m > 64)
      clusters.push_back(tile[0] > tile[1] * problem.products &&
                                 (problem.taps == 0 || problem.n > tile[1])
                             ? Coord{1, 2}
                             : Coord{2, 1});
    for (Coord cluster : clusters) {
      candidate->cluster = cluster;
      std::pair rank(!planner.isRoomy(tile, *candidate->warps),
                     planner.estimateCost(*candidate));
      if (!best || rank < bestRank)
        std::tie(best, bestRank) = std::pair(*candidate, rank);
    }
  };
  for (Coord tile : tiles)
    for (bool halo : {false, true})
      if (halo == given.halo.value_or(halo) && (!halo || problem.halo))
        consider(tile, halo);
  if (!best)
    return llvm::createStringError(reason);
  return *best;
}
