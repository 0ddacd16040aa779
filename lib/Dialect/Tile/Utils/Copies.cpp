//===- Copies.cpp - What the copy engines can do --------------------------===//

#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Utils/Windows.h"
#include "tc/Target/Chip.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tile;

static constexpr int64_t kMaxTmaRank = 5;
static constexpr int64_t kMaxBoxSide = 256;
static constexpr int64_t kMinAsyncBytes = 4;

/// An im2col map has no batches. It takes one as further channels, so its tiles
/// must not reach from one into the next.
static bool hasTmaDimensions(ViewOp view) {
  if (!view.getWindow())
    return view.getRank() <= kMaxTmaRank;
  int64_t channels = view.getSourceType().getShape().back();
  if (view.getAllTaps() &&
      channels * getElementBytes(view.getType()) % kLeastTapBytes != 0)
    return false;
  return fitsIm2col(view.getWindowAttr()) &&
         (view.getNumBatches() == 0 ||
          (view.getNumBatches() == 1 && ShapedType::isStatic(channels) &&
           view.getStrides().front() == channels &&
           (view.getAllTaps() || channels % view.getType().getColumns() == 0)));
}

static bool fitsTma(ViewOp view) {
  // A tensor map has no element of 16 bytes.
  return tc::getChip(view).hasTma && hasTmaDimensions(view) &&
         getElementBytes(view.getType()) < tc::kVectorBytes &&
         view.getVectorBytes() == tc::kVectorBytes &&
         llvm::all_of(
             view.getStrides(),
             [](int64_t stride) {
               return stride > 0 || ShapedType::isDynamic(stride);
             });
}

Engine tile::getFastestReader(ViewOp view) {
  // Both asynchronous engines fill with zeros, and a tensor map has the sizes
  // that the host knows.
  if (view.getPaddingValue() !=
      Builder(view.getContext()).getZeroAttr(view.getType().getElementType()))
    return Engine::Threads;
  if (fitsTma(view) && view.getEnd().empty())
    return Engine::Tma;
  return view.getVectorBytes() >= kMinAsyncBytes ? Engine::Async
                                                 : Engine::Threads;
}

Engine tile::getFastestWriter(ViewOp view) {
  // A TMA store may overwrite up to the next 16 bytes after the end of a row.
  // It must not start at a negative coordinate.
  return fitsTma(view) && !view.hasRange() &&
                 view.getWholeVectorBytes() == tc::kVectorBytes
             ? Engine::Tma
             : Engine::Threads;
}

bool tile::isStreamable(CopyInOp copy) {
  if (!copy.getBuffer().getDefiningOp<AllocOp>())
    return false;
  return llvm::all_of(getAccesses(copy.getBuffer()), [&](Operation *access) {
    Operation *sibling = copy->getBlock()->findAncestorOpInBlock(*access);
    return access == copy || (isa<ReadOp, GatherOp, MmaOp>(access) && sibling &&
                              copy->isBeforeInBlock(sibling));
  });
}

int64_t tile::getUnswizzledPanelWidth(BufferType buffer) {
  int64_t columns = buffer.getColumns();
  return columns <= kMaxPanelWidth ? columns
                                   : std::gcd(columns, kMaxPanelWidth);
}

bool tile::hasTmaShape(BufferType buffer) {
  // Each box must start at a multiple of 128 bytes.
  int64_t rows = buffer.getRows(), width = getUnswizzledPanelWidth(buffer);
  return rows % kSwizzleRows == 0 ||
         (rows <= kMaxBoxSide &&
          (width == buffer.getColumns() ||
           rows * width * getElementBytes(buffer) % 128 == 0));
}

/// A box is one panel wide, and starts where the swizzle does.
static TmaPlan planBoxes(BufferType buffer, int64_t receivers,
                         int64_t rankStride, int64_t mostRows = kMaxBoxSide) {
  TmaPlan plan{receivers, rankStride};
  int64_t rows = buffer.getRows();
  Coord unit{rows % kSwizzleRows == 0 ? kSwizzleRows : rows,
             buffer.getPanelWidth()};
  plan.part = buffer.getShape();
  auto getParts = [&](int dim) {
    return std::gcd(receivers, plan.part[dim] / unit[dim]);
  };
  plan.dim = getParts(1) >= getParts(0) ? 1 : 0;
  plan.parts = getParts(plan.dim);
  plan.part[plan.dim] /= plan.parts;

  plan.box = {std::min(plan.part[0], mostRows), unit[1]};
  while (plan.part[0] % plan.box[0] != 0)
    plan.box[0] -= kSwizzleRows;
  return plan;
}

TmaPlan TmaPlan::get(CopyInOp copy) {
  // A block's rank counts along the cluster's first dimension first.
  ArrayRef<int64_t> cluster = copy->getParentOfType<KernelOp>().getCluster();
  int64_t receivers = 1;
  for (int64_t dim : copy.getMulticast())
    receivers *= cluster[dim];
  return planBoxes(copy.getBuffer().getType(), receivers,
                   llvm::is_contained(copy.getMulticast(), 0) ? 1 : cluster[0],
                   copy.getViewOp().getWindow() ? kMaxIm2colPixels
                                                : kMaxBoxSide);
}

TmaPlan TmaPlan::get(CopyOutOp copy) {
  return planBoxes(copy.getBuffer().getType(), 1, 1);
}
