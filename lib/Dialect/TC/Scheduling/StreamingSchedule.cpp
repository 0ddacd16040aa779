//===- StreamingSchedule.cpp - Tiles for streaming ------------------------===//

#include "tc/Dialect/TC/Scheduling/StreamingSchedule.h"

#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Ragged.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

//===----------------------------------------------------------------------===//
// The axes
//===----------------------------------------------------------------------===//

StreamingSpace::StreamingSpace(ImplicitLocOpBuilder &b, GroupOp group)
    : KernelSpace(b, group), inputs(group.getIns().size()) {
  GroupDims dims(group);
  for (unsigned dim : dims.getSwept().list())
    if (!isUnit(dim))
      swept.insert(dim);
  placed = getPlacedDims(group, dims);
  // A block makes one partial result, so those never lie along a tile.
  auto partials = findPartials(group);
  DimSet parts = partials ? DimSet{partials->first} : DimSet();
  take((dims.ofResults() | swept) - parts, dims.getNamed());

  std::optional<std::array<unsigned, 2>> required;
  bool needsAxis = dims.ofResults().meets(swept);
  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    required = required ? required : primitive.getRequiredAxes();
    needsAxis |= primitive.sweeps() && !primitive.isDecomposable();
  }
  if (required) {
    setAxes((*required)[0], (*required)[1]);
    for (unsigned dim : *required)
      if (swept.contains(dim))
        row = dim;
  } else {
    arith::CmpIOp end = findRaggedEnd(group, dims);
    isRagged = end && arrangeRagged(dims.of(end.getRhs()));
    if (!isRagged && !arrangeRows(needsAxis))
      arrangeElementwise();
  }
  llvm::erase_if(
      order, [&](unsigned dim) { return swept.contains(dim) && dim != row; });
  if (partials)
    order.insert(order.begin(), partials->first);
  if (swept.empty() && !required)
    findTransposed();
}

/// The `lengths` stay off the axes. That is not worth it for terms that lie
/// side by side in an input, nor if a warp would be left with a few of them.
bool StreamingSpace::arrangeRagged(DimSet lengths) {
  if (swept.empty())
    return false;
  unsigned terms = swept.list().front();
  std::optional<unsigned> columns =
      pickDim(getContiguousDim(inputs), [&](unsigned dim) {
        return isFree(dim) && !lengths.contains(dim);
      });
  if ((!columns && getUpperBound(sizes[terms]) <= kLanesPerWarp) ||
      llvm::any_of(llvm::seq(inputs),
                   [&](unsigned input) { return has(input, terms); }))
    return false;
  row = terms;
  setAxes(columns ? row : std::nullopt, columns ? columns : row);
  return true;
}

/// Columns are contiguous in the first result, and rows in an input that
/// differs.
void StreamingSpace::arrangeElementwise() {
  std::optional<unsigned> columns = pickDim(
      getContiguousDim(inputs), [&](unsigned dim) { return isFree(dim); });
  std::optional<unsigned> other;
  for (unsigned input : llvm::seq(inputs))
    if (getContiguousDim(input) && getContiguousDim(input) != columns)
      other = getContiguousDim(input);
  setAxes(pickDim(other,
                  [&](unsigned dim) { return dim != columns && isFree(dim); }),
          columns);
}

/// Columns are contiguous in the swept input with the most dimensions. If no
/// input is swept, as in pooling, a thread does best to loop by itself.
bool StreamingSpace::arrangeRows(bool needsAxis) {
  std::optional<unsigned> columns;
  int64_t most = 0;
  for (unsigned input : llvm::seq(inputs)) {
    auto isOwn = [&](unsigned dim) { return has(input, dim); };
    int64_t count = llvm::count_if(order, isOwn);
    if (llvm::any_of(swept.list(), isOwn) && count > most) {
      most = count;
      columns = getContiguousDim(input);
    }
  }
  std::array<double, 2> positions{1, 1};
  for (unsigned dim : order)
    positions[swept.contains(dim)] *=
        static_cast<double>(guessSize(sizes[dim]));
  if (swept.empty() || (most == 0 && !needsAxis && positions[0] > positions[1]))
    return false;

  auto isSwept = [&](unsigned dim) { return swept.contains(dim); };
  row = pickDim(columns, isSwept);
  if (columns && isFree(*columns) && llvm::is_contained(order, *columns))
    setAxes(row, columns);
  else
    setAxes(pickDim(std::nullopt, [&](unsigned dim) { return isFree(dim); }),
            row);
  return true;
}

void StreamingSpace::findTransposed() {
  // With so few columns, a warp's lanes run along the rows anyway.
  constexpr int64_t kMostDirectColumns = 8;
  auto [rows, columns] = getAxes();
  if (getUpperBound(sizes[columns]) <= kMostDirectColumns)
    return;
  // Shared memory has room for two.
  for (unsigned input : llvm::seq(inputs))
    if (transposed.size() < 2 && getContiguousDim(input) == rows &&
        getStaticValue(arrays[input].strides[columns]) != 0)
      transposed.push_back(input);
}

//===----------------------------------------------------------------------===//
// The tile
//===----------------------------------------------------------------------===//

/// What a warp takes with one 16-byte access of 16-bit elements.
static constexpr int64_t kWarpRun = 256;
/// The elements of a tile of short rows, and of one that loops. Each thread
/// gets 16, so that it has several loads in flight.
static constexpr int64_t kSmallTile = 2048, kLoopTile = 4096;
static constexpr int64_t kLoopWarps = 8;
/// Beyond 16 warps, a thread has too few registers to hold its elements.
static constexpr int64_t kMaxWarps = 16;

namespace {
struct Tiling {
  tile::Coord tile;
  int64_t warps;
};
} // namespace

static int64_t roundToPower(int64_t size) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(size, 1)));
}

/// For `count` contiguous rows of `length`, of which a thread can hold `held`
/// elements. As few warps as possible share a row: one needs no barrier.
static Tiling tileAlongColumns(int64_t count, int64_t length, int64_t held) {
  if (length > kMaxWarps * kLanesPerWarp * held)
    return {{1, kLoopTile}, kLoopWarps};
  int64_t sharing =
      roundToPower(llvm::divideCeilSigned(length, kLanesPerWarp * held));
  int64_t unit = std::min(roundToPower(length), kWarpRun * sharing);
  int64_t width = std::max(llvm::divideCeilSigned(length, unit) * unit, unit);
  int64_t warps = std::max(sharing, kWarpsPerWarpgroup);
  int64_t rows =
      std::min(std::max(warps / sharing, kSmallTile / roundToPower(width)),
               roundToPower(count));
  return {{rows, width}, std::clamp<int64_t>(rows * unit / kWarpRun, 1, warps)};
}

/// For strided rows, of which `count` lie side by side. A tile takes enough of
/// them to move whole sectors.
static Tiling tileAlongRows(int64_t count, int64_t length, int64_t held) {
  int64_t side = std::min(roundToPower(count), kLanesPerWarp);
  if (length * side > kLoopWarps * kLanesPerWarp * held)
    return {{kLoopTile / side, side}, kLoopWarps};
  int64_t height = roundToPower(length);
  side = std::min(roundToPower(count), std::max(side, kSmallTile / height));
  return {{height, side},
          std::clamp<int64_t>(height * side * kLoopWarps / kLoopTile, 1,
                              kLoopWarps)};
}

/// For such rows. A thread holds its part of the tile once for each reduction,
/// and in the end a value of each from every warp. So many reductions, like the
/// taps of a depthwise weight gradient, take fewer rows and fewer warps.
static Tiling makeRoomForSums(GroupOp group, Tiling tiling) {
  constexpr int64_t kManySums = 5, kTile = 1024;
  if (llvm::count_if(group.getPrimitives(), [](PrimitiveOpInterface each) {
        return each.sweeps() && each.isDecomposable();
      }) < kManySums)
    return tiling;
  auto [rows, columns] = tiling.tile;
  return {{std::clamp<int64_t>(kTile / columns, 1, rows), columns},
          std::min(tiling.warps, kWarpsPerWarpgroup)};
}

/// The elements of `bytes` that a thread holds.
static int64_t countHeld(int64_t bytes) {
  constexpr int64_t kHeldBytes = 128;
  return kHeldBytes / bytes;
}

int64_t tc::getLongestHeldRow(bool isContiguous) {
  return (isContiguous ? kMaxWarps * kLanesPerWarp : kLoopWarps) *
         countHeld(sizeof(float));
}

static int64_t getLongestRow(const StreamingSpace &space) {
  return std::min(getUpperBound(space.sizes[*space.row]), tile::kMaxExtent);
}

/// Most rows of a ragged reduction have few terms, so a step is short. Only one
/// warp shares a column, and so an empty row costs no barrier.
static Tiling tileRagged(const StreamingSpace &space) {
  constexpr int64_t kMostColumns = 4 * kWarpRun;
  if (space.row == space.order.back())
    return {{1, kLanesPerWarp}, 1};
  int64_t columns = roundToPower(
      std::min(guessSize(space.sizes[space.order.back()]), kMostColumns));
  return {{std::clamp<int64_t>(kWarpRun / columns, 1, kLanesPerWarp), columns},
          columns == kMostColumns ? 2 : 1};
}

static Tiling tileRows(GroupOp group, const StreamingSpace &space) {
  if (space.isRagged)
    return tileRagged(space);
  bool isLast = space.row == space.order.back();
  int64_t bytes = sizeof(float);
  for (PrimitiveOpInterface primitive : group.getPrimitives())
    if (primitive.sweeps())
      bytes = std::max(bytes, tile::getElementBytes(getStorageType(
                                  primitive->getResult(0).getType())));
  int64_t count = std::min(guessSize(space.sizes[space.getAxes()[!isLast]]),
                           tile::kMaxExtent);
  int64_t length = getLongestRow(space), held = countHeld(bytes);
  return isLast ? tileAlongColumns(count, length, held)
                : makeRoomForSums(group, tileAlongRows(count, length, held));
}

/// Both sides of a transpose move whole cache lines. A short side, such as a
/// few channels, gives its share of the tile to the other.
static Tiling tileTranspose(const StreamingSpace &space) {
  bool hasOnlyBytes = llvm::all_of(space.arrays, [](const Strided &array) {
    return array.getElementBytes() == 1;
  });
  int64_t side = hasOnlyBytes ? 128 : 64;
  auto cover = [&](int dim, int64_t most) {
    int64_t size = getUpperBound(space.sizes[space.getAxes()[dim]]);
    return std::max(roundToPower(std::min(size, most)), kVectorBytes);
  };
  int64_t rows = cover(0, side * side / cover(1, side));
  int64_t columns = cover(1, side * side / rows);
  return {{rows, columns},
          std::clamp<int64_t>(rows * columns * kLoopWarps / kLoopTile, 1,
                              kLoopWarps)};
}

/// Each thread gets 16 elements, so that it has several loads in flight.
static Tiling tileElements(const StreamingSpace &space) {
  if (!space.transposed.empty())
    return tileTranspose(space);
  constexpr int64_t kElements = 1024;
  auto cover = [&](int dim, int64_t most) {
    std::optional<int64_t> size =
        getConstantIntValue(space.sizes[space.getAxes()[dim]]);
    return roundToPower(std::min(size.value_or(most), most));
  };
  int64_t rows = cover(0, kElements / cover(1, kWarpRun));
  return {{rows, cover(1, kElements / rows)}, 2};
}

double tc::estimateIdleClocks(const Chip &chip, double bytes, double blocks) {
  double busy = std::clamp(std::max(blocks, 1.0) /
                               static_cast<double>(chip.card.multiprocessors),
                           0.0, 1.0);
  return getMemoryClocks(chip, bytes) * (1 / busy - 1);
}

/// The blocks over which to spread each reduction, so that they fill the card.
static int64_t chooseSplit(GroupOp group, const StreamingSpace &space,
                           tile::Coord tile) {
  constexpr double kBlocksEach = 4, kLeastSteps = 2, kMostParts = 256;
  // A dynamic length without a bound is taken to be long.
  constexpr int64_t kLongRow = int64_t{1} << 20;
  double blocks = 1, steps = 1, bytes = guessBytes(group);
  DimSet all = space.swept;
  for (unsigned dim : space.order)
    all.insert(dim);
  for (unsigned dim : all.list()) {
    int64_t size = guessSize(space.sizes[dim]);
    if (dim == space.row && getUpperBound(space.sizes[dim]) == INT64_MAX)
      bytes *= kLongRow / static_cast<double>(std::exchange(size, kLongRow));
    auto [rows, columns] = space.getAxes();
    int64_t side = dim == rows ? tile[0] : dim == columns ? tile[1] : 1;
    (space.swept.contains(dim) ? steps : blocks) *=
        static_cast<double>(llvm::divideCeilSigned(size, side));
  }
  Chip chip = getDeviceChip(group);
  double parts = std::min(
      {kMostParts, std::floor(steps / kLeastSteps),
       std::ceil(kBlocksEach * static_cast<double>(chip.card.multiprocessors) /
                 std::max(blocks, 1.0))});
  bool pays =
      parts > 1 && estimateIdleClocks(chip, bytes, blocks) -
                           estimateIdleClocks(chip, bytes, blocks * parts) >
                       getLaunchClocks(chip) + kLoadLatency;
  return pays && canSplitIntoPartials(group, GroupDims(group).getSwept())
             ? static_cast<int64_t>(parts)
             : 1;
}

//===----------------------------------------------------------------------===//
// The schedule
//===----------------------------------------------------------------------===//

static ScheduleAttr getAttr(MLIRContext *context, ArrayRef<int64_t> tile,
                            ArrayRef<int64_t> warps,
                            std::optional<int64_t> split,
                            BoolAttr earlyLaunch) {
  return ScheduleAttr::get(context, tile, /*stages=*/{}, warps, /*cluster=*/{},
                           /*band=*/{}, /*passes=*/{},
                           /*radices=*/{}, /*strip=*/{}, /*tensor_cores=*/{},
                           /*halo=*/{},
                           /*swap=*/{}, /*pingpong=*/{}, split,
                           /*tail=*/{}, earlyLaunch, /*evict=*/{});
}

/// Later passes check the limits of registers and shared memory.
static llvm::Error check(GroupOp group, ScheduleAttr given,
                         const StreamingSpace &space, const Chip &chip) {
  ArrayRef<int64_t> tile = given.getTile();
  BoolAttr early = given.getEarlyLaunch();
  if (tile.size() == 3 ||
      given != getAttr(given.getContext(), tile, given.getWarps(),
                       given.getSplit(), early))
    return makeError("an op without products takes only 'warps', 'split', "
                     "'early_launch' and a 'tile' of rows and columns");
  if (given.getNumPartials() > 1 && !findPartials(group) &&
      !canSplitIntoPartials(group, GroupDims(group).getSwept()))
    return makeError(
        "'split' needs reductions whose results no later op of the kernel "
        "spreads along the rows again, in a function that allows a further "
        "launch");
  if (early && early.getValue() && !chip.hasEarlyLaunch)
    return makeError("{0} cannot launch a kernel early", chip.name);
  if (int64_t warps = llvm::product_of(given.getWarps());
      warps > kMaxWarpsPerBlock)
    return makeError("the block would have {0} warps, but the limit is {1}",
                     warps, kMaxWarpsPerBlock);
  for (int64_t side : tile)
    if (!space.transposed.empty() && side % kVectorBytes != 0)
      return makeError(
          "the tile has a side of {0}, but a transpose needs a multiple of {1}",
          side, kVectorBytes);
  return llvm::Error::success();
}

FailureOr<ScheduleAttr>
tc::completeStreamingSchedule(GroupOp group, const StreamingSpace &space) {
  ScheduleAttr given =
      group.getSchedule().value_or(getAttr(group.getContext(), {}, {}, {}, {}));
  if (llvm::Error error = check(group, given, space, getChip(group)))
    return emitError(group.getLoc(), "impossible schedule: ")
           << llvm::toString(std::move(error));
  Tiling tiling = space.row ? tileRows(group, space) : tileElements(space);
  std::optional<int64_t> split = given.getSplit();
  if (!split && given.getTile().empty() && !space.swept.empty())
    if (int64_t parts = chooseSplit(group, space, tiling.tile); parts > 1)
      split = parts;
  tile::Coord warps{tiling.warps, 1};
  return getAttr(group.getContext(),
                 given.getTile().empty() ? tiling.tile : given.getTile(),
                 given.getWarps().empty() ? warps : given.getWarps(), split,
                 given.getEarlyLaunch());
}

SmallVector<int64_t> tc::getShortRowBounds(GroupOp group,
                                           const StreamingSpace &space) {
  ScheduleAttr given = group.getScheduleAttr();
  if (!space.row || space.isRagged ||
      getConstantIntValue(space.sizes[*space.row]) ||
      (given && (!given.getTile().empty() || given.getSplit())))
    return {};
  // Each is a kernel more to compile, and none idles over half its lanes.
  SmallVector<int64_t> bounds;
  for (int64_t bound = kWarpRun; bound <= 2 * kLoopTile; bound *= 2)
    bounds.push_back(bound);
  if (space.row != space.order.back())
    bounds = {getLongestHeldRow(/*isContiguous=*/false)};
  int64_t most = getLongestRow(space);
  return llvm::filter_to_vector(bounds,
                                [&](int64_t bound) { return bound < most; });
}
