//===- StripSchedule.cpp - Tiles and strips for a sliding window ----------===//
//
// These kernels are bound by device memory, if their steps leave it no gaps. So
// the search looks for tiles that pad the result little, for strips that are
// long but give every multiprocessor its share, and for enough resident blocks
// that one computes while another waits.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Scheduling/StripProblem.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Support/Error.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Coord;
using Kind = StripProblem::Kind;

static constexpr int64_t kMostPixels = 128, kMostColumns = 256, kMostWarps = 12,
                         kMostStages = 8;
/// What a thread needs for addresses, bounds and counters.
static constexpr int64_t kSpareRegisters = 36;
/// The guesses for a dynamic height and width of the result.
static constexpr int64_t kUsualHeight = 64, kUsualWidth = 256;

static double real(int64_t number) { return static_cast<double>(number); }

static int64_t guess(int64_t size, int64_t usual) {
  return ShapedType::isDynamic(size) ? usual : size;
}

static int64_t guessWidth(const StripProblem &problem) {
  return guess(problem.width, problem.widest.value_or(kUsualWidth));
}

namespace {
/// What one thread holds and issues in a step, and what the block asks of the
/// multiprocessor's shared units.
struct Step {
  int64_t registers = 0;
  double instructions = 0, products = 0, sharedBytes = 0;
};

/// A tile and its warps.
class StripBlock {
public:
  StripBlock(const StripProblem &problem, const Chip &chip, Coord tile,
             Coord grid)
      : problem(problem), chip(chip), tile(tile), grid(grid),
        warps(grid[0] * grid[1]), bytes(tile::getElementBytes(problem.operand)),
        newRows(std::ssize(problem.getNewRows())),
        roles(tile::RolePlan::get(chip, warps)) {}

  /// The rows and the columns of a tile are multiples of these.
  Coord getUnit() const;
  bool isWhole() const {
    Coord unit = getUnit();
    return tile[0] % unit[0] == 0 && tile[1] % unit[1] == 0 &&
           (problem.kind != Kind::Grouped ||
            llvm::isPowerOf2_64(tile[1] / unit[1]));
  }
  bool hasRegisters() const {
    return getStep().registers <= roles.computeRegisters;
  }
  int64_t getSharedBytes(int64_t stages) const;
  /// Fails, naming the limit, unless the chip can run it.
  llvm::Error check(int64_t stages) const;

  int64_t chooseStages() const;
  /// The clocks of the launch for each length of a strip.
  SmallVector<double> estimate(int64_t stages, ArrayRef<int64_t> strips) const;

private:
  Coord shareOut(Coord shape, int64_t vector) const;
  Step getDepthwiseStep() const;
  Step getGroupedStep() const;
  Step getFoldedStep() const;
  Step getStep() const;
  int64_t getRowBytes() const {
    return llvm::product_of(problem.getRowShape(tile)) * bytes;
  }
  int64_t getSlotBytes() const;
  int64_t countResident(int64_t stages) const;

  const StripProblem &problem;
  const Chip &chip;
  Coord tile, grid;
  int64_t warps, bytes, newRows;
  tile::RolePlan roles;
};
} // namespace

Coord StripBlock::getUnit() const {
  if (problem.kind == Kind::Depthwise)
    return {tile::kSwizzleRows,
            std::max(kVectorBytes / bytes, tile::kSwizzleRows)};
  return {tile::kMmaAtom[0] * grid[0], problem.kind == Kind::Grouped
                                           ? problem.filters
                                           : tile::kMmaAtom[1] * grid[1]};
}

/// The rows and the columns that each thread has in `getCoalescedLayout`. The
/// search tries too many shapes to build an attribute for each.
Coord StripBlock::shareOut(Coord shape, int64_t vector) const {
  vector = std::gcd(vector, shape[1]);
  shape[1] /= vector;
  for (auto [owners, dim] : {std::pair(kLanesPerWarp, 1), {warps, 0}}) {
    int64_t first = std::gcd(shape[dim], owners);
    shape[dim] /= first;
    shape[1 - dim] /= std::gcd(shape[1 - dim], owners / first);
  }
  return {shape[0], shape[1] * vector};
}

Step StripBlock::getDepthwiseStep() const {
  int64_t sumBytes = tile::getElementBytes(getAccumulatorType(problem.operand));
  // A thread's run of channels must be aligned in a channels-last result.
  int64_t vector = kVectorBytes / sumBytes;
  auto [rows, columns] = shareOut(
      tile,
      problem.isChannelsFirst ? vector : std::gcd(vector, problem.columns));
  int64_t taps = problem.down.filter * problem.across.filter,
          reads = newRows * problem.across.filter, elements = rows * columns;
  // Each element that is read is also widened.
  return {(taps * columns + (problem.getLag() + 2) * elements) * sumBytes / 4,
          real(elements) * (real(taps + reads) + real(reads) / real(vector)), 0,
          real(reads * elements * warps * kLanesPerWarp * bytes)};
}

Step StripBlock::getGroupedStep() const {
  int64_t taps = problem.down.filter * problem.across.filter,
          rows = tile[0] / grid[0], weights = taps * problem.channels * tile[1];
  int64_t read = newRows * problem.across.filter * tile[1] / problem.filters *
                 problem.channels * bytes;
  // An `mma.sync` has 2048 products, and an `ldmatrix` reads 512 bytes.
  return {(weights * bytes / 4 + (problem.getLag() + 2) * rows * tile[1]) /
              kLanesPerWarp,
          real(rows * weights) / 2048 + real(rows * read) / 512,
          real(tile[0] * weights), real(tile[0] * read)};
}

Step StripBlock::getFoldedStep() const {
  bool wgmma = usesWgmma(problem, chip);
  int64_t rows = tile[0] / grid[0], columns = tile[1] / grid[1],
          depth = problem.getFoldedDepth(), k = problem.getFoldedK();
  int64_t gathered = newRows * rows * depth / kLanesPerWarp,
          window = (problem.getLag() + 1) * gathered * bytes / 4;
  // A gather takes a wavefront of 128 bytes for each load of a thread.
  int64_t loads = gathered / (problem.getRuns().hasWords ? 2 : 1);
  Step step{window + gathered + rows * columns / kLanesPerWarp,
            real(2 * loads + window), real(tile[0] * tile[1] * k),
            real(loads * warps * 128)};
  if (wgmma) {
    step.sharedBytes += real(tile[0] / 64 * tile[1] * k * bytes);
    return step;
  }
  step.registers += k * columns * bytes / 4 / kLanesPerWarp;
  step.instructions += real(rows * columns * k) / 2048;
  return step;
}

Step StripBlock::getStep() const {
  constexpr double kLoop = 40, kBounds = 30, kEachCopy = 5, kStaging = 30;
  Step step = problem.kind == Kind::Depthwise ? getDepthwiseStep()
              : problem.kind == Kind::Grouped ? getGroupedStep()
                                              : getFoldedStep();
  int64_t elements = tile[0] * tile[1], threads = warps * kLanesPerWarp;
  step.registers += kSpareRegisters;
  step.instructions +=
      kLoop +
      real(elements * (problem.epilogueInstructions + 1)) / real(threads);
  if (ShapedType::isDynamic(problem.width))
    step.instructions += kBounds;
  step.sharedBytes +=
      real(newRows * getRowBytes() + 2 * elements * problem.fetchedBytes);
  if (problem.kind != Kind::Depthwise || problem.isChannelsFirst) {
    step.instructions += kStaging;
    step.sharedBytes += real(2 * elements * problem.resultBytes);
  }
  if (!chip.hasTma) {
    // The threads keep an address for each of their copies.
    int64_t vector = kVectorBytes / bytes;
    int64_t copies =
        newRows *
            llvm::product_of(shareOut(problem.getRowShape(tile), vector)) /
            vector +
        elements * problem.fetchedBytes / (threads * kVectorBytes);
    step.instructions += kEachCopy * real(copies);
    step.registers += (chip.hasAsyncCopy ? 2 : 6) * copies;
  }
  return step;
}

//===----------------------------------------------------------------------===//
// What fits
//===----------------------------------------------------------------------===//

int64_t StripBlock::getSlotBytes() const {
  auto align = [](int64_t size) {
    return divideCeilSigned(size, tile::kBufferAlignment) *
           tile::kBufferAlignment;
  };
  return newRows * align(getRowBytes()) +
         align(tile[0] * tile[1] * problem.fetchedBytes);
}

/// At most: the ring, the weights of folded taps, and the staged results.
int64_t StripBlock::getSharedBytes(int64_t stages) const {
  int64_t total = stages * getSlotBytes() + 2 * tile::kBufferAlignment;
  // The alignment of the weights' buffers pads them by less than an MMA.
  if (problem.kind == Kind::Folded)
    total += (problem.getFoldedK() + 16) * (tile[1] + 8) * bytes;
  if (problem.kind != Kind::Depthwise || problem.isChannelsFirst)
    total += tile[0] * tile[1] * problem.resultBytes;
  return total;
}

llvm::Error StripBlock::check(int64_t stages) const {
  int64_t multiple = usesWgmma(problem, chip) ? kWarpsPerWarpgroup : 1;
  if (grid[0] % multiple != 0)
    return makeError("wgmma needs a multiple of {0} warps along the pixels, "
                     "but there are {1}",
                     multiple, grid[0]);
  if (grid[1] > 1 && (problem.kind != Kind::Folded || multiple > 1))
    return makeError("all warps must lie along the pixels, but {0} lie along "
                     "the channels",
                     grid[1]);
  if (roles.getBlockWarps() > kMaxWarpsPerBlock)
    return makeError("the block would have {0} warps, but the limit is {1}",
                     roles.getBlockWarps(), kMaxWarpsPerBlock);
  if (Coord unit = getUnit(); !isWhole())
    return makeError("a tile of {0} pixels and {1} channels must have a "
                     "multiple of {2}, and {3} {4}",
                     tile[0], tile[1], unit[0],
                     problem.kind == Kind::Grouped ? "a power of two times"
                                                   : "a multiple of",
                     unit[1]);
  if (tile[1] > kMostColumns)
    return makeError("the tile has {0} channels, but the limit is {1}", tile[1],
                     kMostColumns);
  if (int64_t run = problem.getRowShape(tile)[1];
      problem.isPlanar && run > tile::kMaxPanelWidth)
    return makeError(
        "a tile of {0} pixels reads {1} of a channels-first image, "
        "but the limit is {2}",
        tile[0], run, tile::kMaxPanelWidth);
  if (!hasRegisters())
    return makeError("the window and the weights need about {0} registers in "
                     "each thread, but the limit with {1} warps is {2}; use a "
                     "smaller tile, or drop strip",
                     getStep().registers, warps, roles.computeRegisters);
  if (int64_t needed = getSharedBytes(stages); needed > chip.sharedBytes)
    return makeError("{0} stages need {1} bytes of shared memory, but the "
                     "limit on {2} is {3}; use fewer stages or a smaller tile",
                     stages, needed, chip.name, chip.sharedBytes);
  return llvm::Error::success();
}

int64_t StripBlock::countResident(int64_t stages) const {
  // With `setmaxnreg` a block starts with all registers.
  if (roles.producerRegisters > 0)
    return 1;
  constexpr int64_t kMostBlocks = 16;
  int64_t eachWarp = divideCeilSigned<int64_t>(getStep().registers, 8) * 8 *
                     kLanesPerWarp * kWarpsPerWarpgroup;
  int64_t byRegisters = kRegistersPerMultiprocessor / eachWarp *
                        kWarpsPerWarpgroup / roles.getBlockWarps();
  return std::clamp<int64_t>(
      std::min(byRegisters, chip.sharedBytes / getSharedBytes(stages)), 1,
      kMostBlocks);
}

/// As many as cost no resident block, until enough bytes are in flight.
int64_t StripBlock::chooseStages() const {
  constexpr int64_t kInFlight = 64 << 10;
  int64_t stages = 2;
  if (!chip.hasAsyncCopy)
    return stages;
  int64_t resident = countResident(stages + 1);
  while (stages < kMostStages &&
         (stages - 1) * resident * getSlotBytes() < kInFlight &&
         resident * getSharedBytes(stages + 1) <= chip.sharedBytes)
    ++stages;
  return stages;
}

//===----------------------------------------------------------------------===//
// What it costs
//===----------------------------------------------------------------------===//

SmallVector<double> StripBlock::estimate(int64_t stages,
                                         ArrayRef<int64_t> strips) const {
  constexpr double kSharedBytes = 128, kStepLatency = 200, kRunOverhead = 8,
                   kSyncRate = 0.6, kUnhidden = 0.5;
  const Card &card = chip.card;
  Step step = getStep();
  int64_t height = guess(problem.height, kUsualHeight),
          width = guessWidth(problem), resident = countResident(stages);
  // The last tile of an unknown width is half empty, on average.
  double across = ShapedType::isDynamic(problem.width) && !problem.widest
                      ? real(width) / real(tile[0]) + 0.5
                      : real(divideCeilSigned(width, tile[0]));
  double images = real(guess(problem.images, problem.likelyImages)),
         tiles = across * real(divideCeilSigned(problem.columns, tile[1]));

  // One step of a block: its turn on each shared unit, and its own latency.
  double tensor = step.products / real(card.productsPerClock) /
                  (chip.hasWgmma && !usesWgmma(problem, chip) ? kSyncRate : 1);
  double turn = std::max({step.instructions * real(warps) / kWarpsPerWarpgroup,
                          tensor, step.sharedBytes / kSharedBytes});
  double latency =
      std::max(kStepLatency + tensor + 2 * step.instructions,
               kLoadLatency / real(std::max<int64_t>(stages - 1, 1)));
  // Its bytes, of which short runs of memory cost more.
  // A transposed tile is stored in panels that divide its rows.
  constexpr int64_t kLine = 128;
  auto getPenalty = [&](int64_t run) {
    // Device memory moves two sectors at once.
    constexpr int64_t kSector = 32;
    return 1 +
           (kRunOverhead * (run < 2 * kSector ? 3 : 1) + real(run % kSector)) /
               real(run);
  };
  double penalty = tile[1] < problem.columns ? getPenalty(tile[1] * bytes) : 1;
  double stored =
      real(width * problem.columns *
           (problem.resultBytes + problem.fetchedBytes)) /
      tiles *
      (problem.isChannelsFirst
           ? getPenalty(std::gcd(tile[0] * problem.resultBytes, kLine))
           : penalty);
  double loaded =
      real(newRows) * penalty *
      std::min(real(getRowBytes()),
               real(width * problem.across.stride * problem.channels * bytes) *
                   real(divideCeilSigned(tile[1], problem.filters)));
  double rate = card.getMemoryBytesPerClock() / real(card.multiprocessors);

  return llvm::map_to_vector(strips, [&](int64_t strip) {
    double rows = real(std::min(strip, height)),
           steps = rows + real(problem.getLag());
    double blocks =
        std::ceil(images * tiles * real(divideCeilSigned(height, strip)) /
                  real(card.multiprocessors));
    // The units overlap the better, the more one of them dominates.
    auto getWave = [&](double count) {
      return std::hypot(count * (steps * loaded + rows * stored) / rate,
                        count * steps * turn,
                        2 * kLoadLatency + steps * latency) +
             kUnhidden * count * steps * turn;
    };
    // The last wave of an unknown batch is half empty too.
    if (ShapedType::isDynamic(problem.images) && blocks > real(resident))
      return (blocks / real(resident) + 0.5) * getWave(real(resident));
    double rest = std::fmod(blocks, real(resident));
    return std::floor(blocks / real(resident)) * getWave(real(resident)) +
           (rest > 0 ? getWave(rest) : 0);
  });
}

//===----------------------------------------------------------------------===//
// The search
//===----------------------------------------------------------------------===//

/// Fewest warps first.
static SmallVector<Coord> getGrids(const StripProblem &problem,
                                   const Chip &chip) {
  if (usesWgmma(problem, chip))
    return {{kWarpsPerWarpgroup, 1}, {2 * kWarpsPerWarpgroup, 1}};
  SmallVector<Coord> grids;
  for (int64_t warps : llvm::seq_inclusive<int64_t>(1, kMostWarps))
    for (int64_t columns : {1, 2, 4})
      if (warps % columns == 0 &&
          (columns == 1 || problem.kind == Kind::Folded))
        grids.push_back({warps / columns, columns});
  return grids;
}

/// A warp that gathers for fewer than 16 filters would do little else.
static Coord getLeastTile(const StripProblem &problem, const Chip &chip,
                          Coord grid) {
  Coord tile = StripBlock(problem, chip, {}, grid).getUnit();
  if (problem.kind == Kind::Folded)
    tile[1] *= 2;
  return tile;
}

bool tc::suitsStrips(const StripProblem &problem, const Chip &chip) {
  // Few rows would be mostly lag, and with no lag there is nothing to slide.
  constexpr int64_t kLeastRows = 4;
  Coord grid = getGrids(problem, chip).front(),
        tile = getLeastTile(problem, chip, grid);
  StripBlock block(problem, chip, tile, grid);
  return (problem.kind == Kind::Folded ? problem.across.filter > 1
                                       : problem.getLag() > 0) &&
         guess(problem.height, kUsualHeight) >= kLeastRows &&
         2 * guessWidth(problem) >= tile[0] &&
         !llvm::errorToBool(block.check(kMostStages / 2));
}

/// The lengths that cut the rows into equal strips, each about two thirds of
/// the one before.
static SmallVector<int64_t> getStrips(const StripProblem &problem) {
  constexpr int64_t kLongest = 256, kForAnyHeight = 32;
  int64_t height = problem.height;
  if (ShapedType::isDynamic(height))
    return {kForAnyHeight};
  SmallVector<int64_t> strips;
  for (int64_t count = divideCeilSigned(height, kLongest);
       strips.empty() || strips.back() > 1; count += (count + 3) / 4)
    if (int64_t rows = divideCeilSigned(height, count);
        !llvm::is_contained(strips, rows))
      strips.push_back(rows);
  return strips;
}

static SmallVector<Coord> getTiles(const StripProblem &problem,
                                   const Chip &chip, Coord grid) {
  Coord unit = getLeastTile(problem, chip, grid);
  int64_t width = guessWidth(problem);
  SmallVector<Coord> tiles;
  for (int64_t rows = unit[0];
       rows == unit[0] || rows < std::min(width + unit[0], kMostPixels + 1);
       rows += unit[0])
    for (int64_t columns = unit[1];
         columns == unit[1] ||
         columns < std::min(problem.columns + unit[1], kMostColumns + 1);
         columns += unit[1])
      tiles.push_back({rows, columns});
  return tiles;
}

llvm::Expected<SmallVector<ScheduleAttr>>
tc::rankStripSchedules(const StripProblem &problem, const Chip &chip,
                       ScheduleAttr given, size_t count) {
  MLIRContext *context = problem.operand.getContext();
  ArrayRef<int64_t> givenTile, givenWarps;
  std::optional<int64_t> givenStages, givenStrip;
  BoolAttr earlyLaunch;
  if (given) {
    givenTile = given.getTile();
    givenWarps = given.getWarps();
    givenStages = given.getStages();
    givenStrip = given.getStrip();
    earlyLaunch = given.getEarlyLaunch();
  }
  if (earlyLaunch && earlyLaunch.getValue() && !chip.hasEarlyLaunch)
    return makeError("{0} cannot launch a kernel early", chip.name);

  struct Candidate {
    double clocks;
    Coord tile, grid;
    int64_t stages, strip;
  };
  std::vector<Candidate> candidates;
  SmallVector<int64_t> strips =
      givenStrip ? SmallVector<int64_t>{*givenStrip} : getStrips(problem);
  std::string reason;
  for (Coord grid : givenWarps.empty()
                        ? getGrids(problem, chip)
                        : SmallVector<Coord>{{givenWarps[0], givenWarps[1]}}) {
    for (Coord tile : givenTile.empty()
                          ? getTiles(problem, chip, grid)
                          : SmallVector<Coord>{{givenTile[0], givenTile[1]}}) {
      StripBlock block(problem, chip, tile, grid);
      if (!reason.empty() && !(block.isWhole() && block.hasRegisters()))
        continue;
      if (llvm::Error error = block.check(givenStages.value_or(2))) {
        std::string message = llvm::toString(std::move(error));
        reason = reason.empty() ? message : reason;
        continue;
      }
      int64_t stages = givenStages ? *givenStages : block.chooseStages();
      SmallVector<double> clocks = block.estimate(stages, strips);
      const double *least = llvm::min_element(clocks);
      candidates.push_back(
          {*least, tile, grid, stages, strips[least - clocks.begin()]});
    }
  }
  if (candidates.empty())
    return makeError("{0}", reason);

  // Ties are broken the same way everywhere.
  llvm::sort(candidates, [](const Candidate &a, const Candidate &b) {
    return std::tie(a.clocks, a.grid, a.tile) <
           std::tie(b.clocks, b.grid, b.tile);
  });
  return llvm::map_to_vector(
      ArrayRef(candidates).take_front(count), [&](const Candidate &each) {
        return ScheduleAttr::get(
            context, each.tile, each.stages, each.grid, /*cluster=*/{},
            /*band=*/std::nullopt, /*passes=*/{}, /*radices=*/{}, each.strip,
            /*tensor_cores=*/{}, /*halo=*/{}, /*swap=*/{}, /*pingpong=*/{},
            /*split=*/std::nullopt,
            /*tail=*/std::nullopt, earlyLaunch, /*evict=*/{});
      });
}
