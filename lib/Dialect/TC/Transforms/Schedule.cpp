//===- Schedule.cpp - Choosing a schedule ---------------------------------===//

#include "tc/Dialect/TC/Transforms/Schedule.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;

static constexpr int64_t kAccumulatorBytes = 4;
static constexpr int64_t kDefaultBand = 8;
/// Fewer cannot hide the latency of global memory.
static constexpr int64_t kEnoughStages = 3;

/// The warp grids to try for a tile, best first.
static SmallVector<Coord> getWarpGrids(const Chip &chip, Coord tile) {
  if (chip.hasWgmma)
    return {{8, 1}, {4, 1}, {12, 1}, {4, 2}, {8, 2}};
  // A warp does best with about 64x64, and with a square.
  SmallVector<Coord> grids;
  for (int64_t rows : {1, 2, 4, 8})
    for (int64_t columns : {1, 2, 4, 8})
      if (rows * columns <= 16)
        grids.push_back({rows, columns});
  int64_t wanted = tile[0] * tile[1] > 128 * 128 ? 8 : 4;
  auto rank = [&](Coord grid) {
    return std::tuple(std::abs(grid[0] * grid[1] - wanted),
                      tile[0] / grid[0] + tile[1] / grid[1], grid);
  };
  llvm::sort(grids, [&](Coord a, Coord b) { return rank(a) < rank(b); });
  return grids;
}

static llvm::Expected<Coord> chooseWarps(const Chip &chip, Coord tile,
                                         int64_t bytes,
                                         std::optional<Coord> given) {
  SmallVector<Coord> grids =
      given ? SmallVector<Coord>{*given} : getWarpGrids(chip, tile);
  for (Coord grid : grids)
    if (!llvm::errorToBool(tile::WarpTiling(chip, grid).check(tile, bytes)))
      return grid;
  // Blame the grid that divides the tile, if one does.
  const Coord *blamed = llvm::find_if(grids, [&](Coord grid) {
    return tile[0] % (grid[0] * tile::kMmaAtom[0]) == 0 &&
           tile[1] % (grid[1] * tile::kMmaAtom[1]) == 0;
  });
  Coord fewest = *llvm::min_element(grids);
  return tile::WarpTiling(chip, blamed == grids.end() ? fewest : *blamed)
      .check(tile, bytes);
}

/// How many stages of a tile fit beside `reserved` bytes.
static int64_t countStages(const MatmulProblem &problem, const Chip &chip,
                           Coord tile, int64_t depth, int64_t reserved) {
  int64_t slot = chip.hasTma ? 2 * tile::kMbarrierBytes : 0;
  for (int64_t side : {tile[0], tile[1] * problem.products})
    slot += llvm::alignTo(side * depth * tile::getElementBytes(problem.operand),
                          tile::kBufferAlignment);
  return (chip.sharedBytes - reserved) / slot;
}

/// Fills in the tile's K and the stages, around a tile's M and N and its warps.
static llvm::Expected<Schedule> completeTile(const MatmulProblem &problem,
                                             const Chip &chip, Coord tile,
                                             Schedule schedule) {
  llvm::Expected<Coord> warps = chooseWarps(
      chip, tile, kAccumulatorBytes * problem.products, schedule.warps);
  if (!warps)
    return warps.takeError();
  schedule.warps = *warps;

  // A TMA ring lives on through the epilogue, which needs buffers of its own.
  int64_t reserved =
      chip.hasTma ? 2 * tile::kChunkBytes + tile::kBufferAlignment : 0;
  int64_t step = tile::kMmaStepBytes / tile::getElementBytes(problem.operand);
  if (!schedule.tile) {
    // Rows of 128 bytes, unless they leave too few stages. Four warps without
    // wgmma take half, so that two blocks fit a multiprocessor.
    int64_t depth = 4 * step;
    if (countStages(problem, chip, tile, depth, reserved) <
            schedule.stages.value_or(kEnoughStages) ||
        (!chip.hasWgmma && (*warps)[0] * (*warps)[1] <= 4))
      depth /= 2;
    while (depth > step && depth / 2 >= problem.k)
      depth /= 2;
    schedule.tile = {tile[0], tile[1], depth};
  }
  int64_t depth = (*schedule.tile)[2];
  if (depth % step != 0)
    return llvm::createStringError("the tile's K is " + Twine(depth) +
                                   ", but must be a multiple of " +
                                   Twine(step));

  if (!schedule.stages)
    schedule.stages =
        std::clamp<int64_t>(countStages(problem, chip, tile, depth, reserved),
                            1, chip.hasTma ? 8 : 4);
  if (int64_t most = countStages(problem, chip, tile, depth, 0);
      *schedule.stages > most)
    return llvm::createStringError(
        "the " + Twine(chip.sharedBytes) + " bytes of shared memory on " +
        chip.name + " hold " + Twine(most) + " stages of a " + Twine(tile[0]) +
        "x" + Twine(tile[1]) + "x" + Twine(depth) + " tile, not " +
        Twine(*schedule.stages) + "; use fewer stages or a smaller tile");
  return schedule;
}

/// The time of all waves, in no particular unit. A step costs its products plus
/// its loads, and 64 products are taken to cost as much as one element loaded.
static double estimateCost(const MatmulProblem &problem, const Chip &chip,
                           const Schedule &schedule) {
  auto [m, n, k] = *schedule.tile;
  Coord cluster = *schedule.cluster;
  int64_t clusters = problem.batch *
                     divideCeilSigned(problem.m, m * cluster[0]) *
                     divideCeilSigned(problem.n, n * cluster[1]);
  int64_t waves = divideCeilSigned(clusters, chip.multiprocessors /
                                                 (cluster[0] * cluster[1]));
  // A multicast relieves the L2 cache, but not shared memory.
  int64_t loaded = m + n + m / cluster[1] + n / cluster[0];
  return static_cast<double>(waves) * static_cast<double>(m * n + 32 * loaded);
}

llvm::Expected<Schedule> tc::completeSchedule(const MatmulProblem &problem,
                                              const Chip &chip,
                                              const Schedule &given) {
  SmallVector<Coord> clusters{{1, 1}};
  if (given.cluster)
    clusters = {*given.cluster};
  else if (chip.maxClusterSize > 1 && problem.m > 64)
    clusters.push_back({2, 1});
  if (int64_t size = clusters[0][0] * clusters[0][1];
      size > chip.maxClusterSize)
    return llvm::createStringError("the cluster has " + Twine(size) +
                                   " blocks, but the limit on " + chip.name +
                                   " is " + Twine(chip.maxClusterSize));

  SmallVector<Coord> tiles{{128, 256}, {128, 192}, {256, 128}, {192, 192},
                           {128, 128}, {64, 256},  {64, 128},  {128, 64},
                           {64, 64},   {64, 32},   {32, 64},   {16, 64}};
  if (given.tile)
    tiles = {{(*given.tile)[0], (*given.tile)[1]}};

  std::optional<Schedule> best;
  std::string reason;
  for (Coord tile : tiles) {
    llvm::Expected<Schedule> candidate =
        completeTile(problem, chip, tile, given);
    if (!candidate) {
      std::string message = llvm::toString(candidate.takeError());
      reason = reason.empty() ? message : reason;
      continue;
    }
    candidate->band = given.band.value_or(kDefaultBand);
    for (Coord cluster : clusters) {
      candidate->cluster = cluster;
      if (!best || estimateCost(problem, chip, *candidate) <
                       estimateCost(problem, chip, *best))
        best = *candidate;
    }
  }
  if (!best)
    return llvm::createStringError(reason);
  return *best;
}
