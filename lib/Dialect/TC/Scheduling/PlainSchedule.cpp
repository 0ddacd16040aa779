//===- PlainSchedule.cpp - Schedules without Tensor Cores -----------------===//

#include "tc/Dialect/TC/Scheduling/PlainSchedule.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Support/Error.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tc;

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

static int64_t getLongestRow(FusedOp op, const LoopNest &nest) {
  return std::min({getUpperBound(op.getFirstReduction().getLength()),
                   getUpperBound(nest.sizes[*nest.row]), tile::kMaxExtent});
}

static Tiling tileRows(FusedOp op, const LoopNest &nest) {
  size_t dim = *nest.row;
  bool isLast = dim + 1 == nest.getRank();
  int64_t bytes = 4;
  for (ReduceOp reduce : op.getOps<ReduceOp>())
    bytes = std::max(bytes, tile::getElementBytes(reduce.getType()));
  int64_t count = std::min(guessSize(nest.sizes[isLast ? dim - 1 : dim + 1]),
                           tile::kMaxExtent);
  return (isLast ? tileAlongColumns : tileAlongRows)(
      count, getLongestRow(op, nest), /*held=*/128 / bytes);
}

/// Each thread gets 16 elements, so that it has several loads in flight.
static Tiling tileElements(const LoopNest &nest) {
  // Both sides of a transpose then move whole cache lines.
  if (!nest.transposed.empty())
    return {{64, 64}, 8};
  constexpr int64_t kElements = 1024;
  auto cover = [&](int dim, int64_t most) {
    std::optional<int64_t> size =
        getConstantIntValue(nest.sizes.end()[dim - 2]);
    return roundToPower(std::min(size.value_or(most), most));
  };
  int64_t rows = cover(0, kElements / cover(1, kWarpRun));
  return {{rows, cover(1, kElements / rows)}, 2};
}

static ScheduleAttr getAttr(MLIRContext *context, ArrayRef<int64_t> tile,
                            ArrayRef<int64_t> warps, BoolAttr earlyLaunch) {
  return ScheduleAttr::get(context, tile, /*stages=*/{}, warps, /*cluster=*/{},
                           /*band=*/{}, /*passes=*/{},
                           /*radices=*/{}, /*strip=*/{}, /*halo=*/{},
                           /*swap=*/{}, /*pingpong=*/{}, /*split=*/{},
                           /*tail=*/{}, earlyLaunch, /*evict=*/{});
}

/// Later passes check the limits of registers and shared memory.
static llvm::Error check(ScheduleAttr given, const LoopNest &nest,
                         const Chip &chip) {
  ArrayRef<int64_t> tile = given.getTile();
  BoolAttr early = given.getEarlyLaunch();
  if (tile.size() == 3 ||
      given != getAttr(given.getContext(), tile, given.getWarps(), early))
    return makeError("an op without products takes only 'warps', "
                     "'early_launch' and a 'tile' of rows and columns");
  if (early && early.getValue() && !chip.hasEarlyLaunch)
    return makeError("{0} cannot launch a kernel early", chip.name);
  if (int64_t warps = llvm::product_of(given.getWarps());
      warps > kMaxWarpsPerBlock)
    return makeError("the block would have {0} warps, but the limit is {1}",
                     warps, kMaxWarpsPerBlock);
  for (int64_t side : tile)
    if (!nest.transposed.empty() && side % kVectorBytes != 0)
      return makeError(
          "the tile has a side of {0}, but a transpose needs a multiple of {1}",
          side, kVectorBytes);
  return llvm::Error::success();
}

FailureOr<ScheduleAttr> tc::completePlainSchedule(FusedOp op,
                                                  const LoopNest &nest) {
  ScheduleAttr given =
      op.getSchedule().value_or(getAttr(op.getContext(), {}, {}, {}));
  if (llvm::Error error = check(given, nest, getChip(op)))
    return emitError(op.getLoc(), "impossible schedule: ")
           << llvm::toString(std::move(error));
  Tiling tiling = nest.row ? tileRows(op, nest) : tileElements(nest);
  tile::Coord warps{tiling.warps, 1};
  return getAttr(op.getContext(),
                 given.getTile().empty() ? tiling.tile : given.getTile(),
                 given.getWarps().empty() ? warps : given.getWarps(),
                 given.getEarlyLaunch());
}

SmallVector<int64_t> tc::getShortRowBounds(FusedOp op, const LoopNest &nest) {
  if (nest.row != nest.getRank() - 1 ||
      getConstantIntValue(nest.sizes.back()) ||
      (op.getSchedule() && !op.getSchedule()->getTile().empty()))
    return {};
  // Each is a kernel more to compile, and none idles more than 3 lanes in 4.
  int64_t most = getLongestRow(op, nest);
  return llvm::filter_to_vector(std::array{kWarpRun, 4 * kWarpRun, kLoopTile},
                                [&](int64_t bound) { return bound < most; });
}
