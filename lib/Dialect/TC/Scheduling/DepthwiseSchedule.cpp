//===- DepthwiseSchedule.cpp - Tiles for ordinary cores -------------------===//
//
// A depthwise convolution has too few multiply-adds for Tensor Cores to matter.
// What counts is how often it reads each pixel, and that two blocks share a
// multiprocessor, so that one loads while the other computes.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

static constexpr int64_t kWarps = 8, kMaxAccumulatorRegisters = 64,
                         kMostRows = 1024, kMostTapsAtOnce = 64;

static int64_t countAccumulatorRegisters(const MatmulProblem &problem,
                                         int64_t rows, int64_t columns,
                                         int64_t warps) {
  return rows * columns *
         tile::getElementBytes(getAccumulatorType(problem.operand)) /
         (4 * warps * kLanesPerWarp);
}

/// What reading one channel costs, in pixels, or none if the halo does not
/// fit.
static std::optional<double> estimateReads(const MatmulProblem &problem,
                                           const Chip &chip,
                                           const Schedule &schedule) {
  auto [rows, columns, taps] = *schedule.tile;
  int64_t rowBytes = columns * tile::getElementBytes(problem.operand);
  int64_t pixels =
      *schedule.halo ? problem.halo->countRows(rows) : rows * problem.taps;
  if (*schedule.halo &&
      (pixels + taps) * rowBytes + 2 * tile::kBufferAlignment >
          chip.sharedBytes / 2)
    return std::nullopt;
  // Short runs of memory cost more for their bytes.
  auto tiles = static_cast<double>(llvm::divideCeilSigned(problem.m, rows));
  return tiles * static_cast<double>(pixels * (rowBytes + kVectorBytes)) /
         static_cast<double>(rowBytes);
}

static Schedule chooseTile(const MatmulProblem &problem, const Chip &chip,
                           const Schedule &given) {
  int64_t bytes = tile::getElementBytes(problem.operand);
  int64_t warps = given.warps ? llvm::product_of(*given.warps) : kWarps;
  auto cover = [](int64_t size, int64_t least) {
    return std::max(static_cast<int64_t>(llvm::PowerOf2Ceil(size)), least);
  };
  SmallVector<std::array<int64_t, 3>> tiles;
  int64_t taps = std::min(
      static_cast<int64_t>(llvm::alignTo(problem.taps, tile::kSwizzleRows)),
      kMostTapsAtOnce);
  for (int64_t rowBytes : {128, 64, 32}) {
    int64_t columns =
        std::min(rowBytes / bytes, cover(problem.n, kVectorBytes / bytes));
    // Every thread gets whole vectors of accumulators. Some such tiles divide
    // an image, and need the smallest halo.
    int64_t unit =
        std::max(warps * kLanesPerWarp * 4 / columns, tile::kSwizzleRows);
    for (int64_t rows =
             std::min(kMostRows, cover(problem.m, tile::kSwizzleRows));
         rows >= tile::kSwizzleRows;
         rows = rows > unit ? (rows - 1) / unit * unit : rows / 2)
      if (countAccumulatorRegisters(problem, rows, columns, warps) <=
          kMaxAccumulatorRegisters)
        tiles.push_back({rows, columns, taps});
  }
  if (given.tile)
    tiles = {*given.tile};

  Schedule best = given;
  best.tile = tiles.back();
  best.halo = given.halo.value_or(false);
  double fewest = HUGE_VAL;
  for (bool halo : {true, false}) {
    if (halo != given.halo.value_or(halo) || (halo && !problem.halo))
      continue;
    for (Schedule candidate = given; const auto &tile : tiles) {
      candidate.tile = tile;
      candidate.halo = halo;
      // Without a halo, each row's address takes registers too.
      bool hasHeadroom =
          halo || given.tile ||
          countAccumulatorRegisters(problem, tile[0], tile[1], warps) <=
              kMaxAccumulatorRegisters / 4;
      if (std::optional<double> reads = estimateReads(problem, chip, candidate);
          hasHeadroom && reads && *reads < fewest)
        std::tie(fewest, best) = std::pair(*reads, candidate);
    }
  }
  return best;
}

llvm::Expected<Schedule>
tc::completeDepthwiseSchedule(const MatmulProblem &problem, const Chip &chip,
                              const Schedule &given) {
  if (given.isSwapped() || given.getNumConsumers() > 1 ||
      given.getNumPartials() > 1)
    return makeError("a depthwise convolution has no swap, pingpong or split");
  if (llvm::Error error = checkSchedule(problem, chip, given))
    return std::move(error);
  Schedule schedule = chooseTile(problem, chip, given);
  auto [rows, columns, taps] = *schedule.tile;
  // A small tile has too few elements for all warps.
  schedule.warps = given.warps.value_or(tile::Coord{
      std::clamp<int64_t>(
          llvm::bit_floor<uint64_t>(
              countAccumulatorRegisters(problem, rows, columns, 1) / 8),
          1, kWarps),
      1});
  schedule.stages = given.stages.value_or(1);
  schedule.cluster = given.cluster.value_or(tile::Coord{1, 1});
  // Blocks that run together then read all channels of the same pixels.
  schedule.band = given.band.value_or(1);

  int64_t unit = kVectorBytes / tile::getElementBytes(problem.operand);
  if (columns % unit != 0 || taps % tile::kSwizzleRows != 0)
    return makeError("a depthwise tile of {0} channels and {1} taps must have "
                     "multiples of {2} and {3}",
                     columns, taps, unit, tile::kSwizzleRows);
  if (int64_t bytes = *schedule.halo
                          ? problem.halo->countRows(rows) * columns *
                                tile::getElementBytes(problem.operand)
                          : 0;
      bytes > chip.sharedBytes)
    return makeError("the halo takes {0} bytes of shared memory, but the limit "
                     "on {1} is {2}; drop halo",
                     bytes, chip.name, chip.sharedBytes);
  int64_t warps = llvm::product_of(*schedule.warps);
  if (int64_t needed = countAccumulatorRegisters(problem, rows, columns, warps);
      needed > getLaunchRegisters(warps) / 2 + 1)
    return makeError(
        "the accumulator needs {0} registers in each thread, but the limit "
        "with {1} warps is {2}; use a smaller tile or another number of warps",
        needed, warps, getLaunchRegisters(warps) / 2 + 1);
  return schedule;
}
