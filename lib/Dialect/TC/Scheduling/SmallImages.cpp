//===- SmallImages.cpp - Channels-first results of few pixels -------------===//

#include "tc/Dialect/TC/Scheduling/SmallImages.h"

#include "tc/Dialect/TC/Algorithms/Conv/Algorithms.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;

bool tc::wantsSpanningTiles(int64_t positions) {
  constexpr int64_t kUsualRows = 128;
  int64_t padded = llvm::divideCeilSigned(positions, kUsualRows) * kUsualRows;
  return positions > 0 && positions < kManyPositions &&
         10 * positions < 9 * padded;
}

bool tc::hasTailOverImages(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  if (!gemm.getWindow() || !gemm.getImageDim() || !group.getSchedule() ||
      !group.getSchedule()->hasTail())
    return false;
  int64_t positions = group.getStaticSizes()[gemm.getWindow().getPositionDim()];
  if (positions < 1 || group.getSchedule()->getTile().size() < 2)
    return false;
  return positions < kManyPositions ||
         Tail::of(group.getScheduleAttr(),
                  {positions,
                   group.getStaticSizes()[gemm.getWindowedDims(1).front()]})
                 .first < 1;
}

bool tc::repaysTilesPerImage(ConvOp op, int64_t positions) {
  constexpr int64_t kLikelyImages = 32, kLeastChannels = 16;
  ConvProblem conv = ConvProblem::of(op);
  Chip chip = getDeviceChip(op);
  // A schedule is written for the tiles of the whole batch.
  if (ShapedType::isDynamicShape(conv.filter) || op.getSchedule() ||
      isBatchInvariant(op) || conv.operand.getIntOrFloatBitWidth() < 8 ||
      llvm::errorToBool(tile::checkOperands(
          chip, conv.operand, op.getFilter().getType().getElementType())))
    return false;
  int64_t images = ShapedType::isDynamic(conv.image.front())
                       ? kLikelyImages
                       : std::min(conv.image.front(), tile::kMaxExtent),
          bytes = tile::getElementBytes(op.getType().getElementType());
  double stored = static_cast<double>(images * positions * bytes) *
                  static_cast<double>(conv.filter.front());
  // Strips end with each image anyway.
  if (conv.groups > 1 && conv.filter.back() <= kLeastChannels)
    return true;

  MatmulProblem whole{conv.groups,
                      std::min(images * positions, tile::kMaxExtent),
                      conv.filter.front() / conv.groups,
                      conv.filter.back(),
                      conv.operand,
                      conv.operand.isF32() && !conv.tf32,
                      /*products=*/1};
  whole.taps = conv.window.isPointwise() ? 0 : conv.window.getNumTaps();
  whole.resultBytes = bytes;
  MatmulProblem each = whole;
  each.batch = std::min(each.batch * images, tile::kMaxExtent);
  each.m = positions;
  each.batchesAreImages = conv.groups == 1;
  each.isResultTransposed = true;
  each.resultVectorBytes = std::gcd(positions * bytes, kVectorBytes);
  auto getClocks = [&](const MatmulProblem &problem) {
    std::optional<Schedule> best =
        llvm::expectedToOptional(completeSchedule(problem, chip, {}));
    return best ? estimate(problem, chip, *best).clocks : HUGE_VAL;
  };
  return getClocks(each) < getClocks(whole) + getLaunchClocks(chip) +
                               getMemoryClocks(chip, 2 * stored);
}
