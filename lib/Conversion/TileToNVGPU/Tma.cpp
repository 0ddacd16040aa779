//===- Tma.cpp - Bulk tensor copies ---------------------------------------===//

#include "Tma.h"
#include "GlobalAccess.h"
#include "WindowAccess.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tile;

/// The coordinates of a box that starts `corner` elements into a tile,
/// innermost first. Through a window, those of its tap follow.
static SmallVector<Value> getCoordinates(Emitter &b, ViewOp view,
                                         ValueRange indices,
                                         std::array<Int, 2> corner) {
  if (view.hasRange() || hasPatches(view)) {
    SmallVector<Value> coordinates;
    for (auto [dim, index] : llvm::enumerate(indices))
      coordinates.insert(coordinates.begin(),
                         getTileStart(b, view, index, dim));
    coordinates[0] = corner[1] + coordinates[0];
    if (hasPatches(view))
      coordinates[2] = corner[0] / kPatchWidth + coordinates[2];
    else
      coordinates[1] = corner[0] + coordinates[1];
    return coordinates;
  }
  Int column = Int(b, indices.back()) * view.getType().getColumns() + corner[1];
  Int row = getFirstRow(b, view, indices) + corner[0];
  SmallVector<Value> coordinates{column, row};
  if (!view.getWindow()) {
    llvm::append_range(coordinates, llvm::reverse(indices.drop_back(2)));
    return coordinates;
  }
  std::optional<TapColumn> tap;
  if (view.getAllTaps())
    column = tap.emplace(b, view, column).channel;
  if (view.getNumBatches())
    column = column +
             Int(b, indices.front()) * view.getSourceType().getShape().back();
  // A box behind the last tap lies behind the channels too, and is all zeros.
  coordinates = {tap ? tap->isInside.select(column, kMaxExtent) : column};
  for (Int coordinate :
       WindowPositions(b, view.getWindowAttr(), view.getSource()).locate(row))
    coordinates.insert(coordinates.begin() + 1, coordinate);
  SmallVector<Int> shifts = tap ? tap->shifts : getTapShifts(b, view, indices);
  for (Int shift : llvm::reverse(shifts))
    coordinates.push_back(shift.to(b.getI16Type()));
  return coordinates;
}

/// Calls `emit` for each box of one part of a copy, with its offset in shared
/// memory and its coordinates in the tensor, innermost first.
template <typename CopyOpT>
static void
forEachBox(Emitter &b, CopyOpT copy, const TmaPlan &plan, Int part, Value base,
           function_ref<void(Int offset, ValueRange coordinates)> emit) {
  BufferType buffer = copy.getBuffer().getType();
  Coord step{0, 0};
  step[plan.dim] = plan.part[plan.dim];
  Int start = part * buffer.getUnswizzledOffset(step) + base;
  for (int64_t column = 0; column < plan.part[1]; column += plan.box[1]) {
    for (int64_t row = 0; row < plan.part[0]; row += plan.box[0]) {
      Coord corner{row, column};
      emit(start + buffer.getUnswizzledOffset(corner),
           getCoordinates(b, copy.getViewOp(), copy.getIndices(),
                          {part * step[0] + row, part * step[1] + column}));
    }
  }
}

static Value getMapPointer(Emitter &b, Value map) {
  return UnrealizedConversionCastOp::create(
             b, LLVM::LLVMPointerType::get(b.getContext()), map)
      .getResult(0);
}

/// The cache policy for the lines of `view`, or null for the default one.
/// `createpolicy` would make these same words at run time; CUTLASS also passes
/// them as constants.
static Value getCachePolicy(Emitter &b, ViewOp view) {
  constexpr int64_t kEvictFirst = 0x12F0'0000'0000'0000,
                    kEvictLast = 0x14F0'0000'0000'0000;
  if (view.getEvict() == Eviction::Normal)
    return {};
  return Int::i64(b, view.getEvict() == Eviction::First ? kEvictFirst
                                                        : kEvictLast);
}

void tile::emitTensorMapPrefetches(Emitter &b, ArrayRef<BlockArgument> maps) {
  for (Value map : maps)
    NVVM::PrefetchOp::create(b, NVVM::PrefetchCacheLevelAttr(),
                             NVVM::CacheEvictionPriorityAttr(),
                             getMapPointer(b, map),
                             /*predicate=*/Value(), /*tensormap=*/true);
}

void tile::emitTmaLoad(Emitter &b, const KernelContext &context, CopyInOp copy,
                       Value base, Value mbarrier) {
  TmaPlan plan = TmaPlan::get(copy);
  Int part = Int::i32(b, 0);
  Value mask;
  if (plan.receivers > 1) {
    Int rank(b, NVVM::ClusterId::create(b, b.getI32Type()));
    part = rank / plan.rankStride % plan.receivers;
    int64_t pattern = 0;
    for (int64_t receiver : llvm::seq(plan.receivers))
      pattern |= int64_t{1} << (receiver * plan.rankStride);
    mask = (Int::i32(b, pattern) << (rank - part * plan.rankStride))
               .to(b.getI16Type());
  }

  WindowAttr window = copy.getViewOp().getWindowAttr();
  auto emitPart = [&] {
    forEachBox(
        b, copy, plan, part, base, [&](Int offset, ValueRange coordinates) {
          ValueRange tap = coordinates.take_back(window ? window.getRank() : 0);
          NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
              b,
              context.getSharedPointer(b, offset,
                                       NVVM::NVVMMemorySpace::SharedCluster),
              getMapPointer(b, copy.getViewOp().getMap()),
              coordinates.drop_back(tap.size()),
              context.getSharedPointer(b, mbarrier), tap, mask,
              getCachePolicy(b, copy.getViewOp()),
              tap.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
              /*isCTAOnly=*/false, NVVM::CTAGroupKindAttr(),
              /*predicate=*/Value());
        });
  };
  if (plan.parts == plan.receivers)
    emitPart();
  else
    emitIf(b, part < plan.parts, emitPart);
}

void tile::emitTmaStore(Emitter &b, const KernelContext &context,
                        CopyOutOp copy, Value base) {
  forEachBox(b, copy, TmaPlan::get(copy), Int::i32(b, 0), base,
             [&](Int offset, ValueRange coordinates) {
               NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
                   b, getMapPointer(b, copy.getViewOp().getMap()),
                   context.getSharedPointer(b, offset), coordinates,
                   getCachePolicy(b, copy.getViewOp()),
                   NVVM::TMAStoreMode::TILE,
                   /*predicate=*/Value());
             });
  NVVM::CpAsyncBulkCommitGroupOp::create(b);
}

void tile::emitTmaPrefetch(Emitter &b, PrefetchOp prefetch) {
  ViewOp view = prefetch.getViewOp();
  auto metadata = memref::ExtractStridedMetadataOp::create(b, view.getSource());
  Int offset = Int::i64(b, metadata.getConstifiedMixedOffset()), left = offset;
  Int inside(b, arith::ConstantIntOp::create(b, 1, 1));
  for (auto [dim, index, size, stride] : llvm::enumerate(
           prefetch.getIndices(), metadata.getConstifiedMixedSizes(),
           metadata.getConstifiedMixedStrides())) {
    Int first =
        Int(b, index).toI64() * view.getTileSize(static_cast<int64_t>(dim));
    offset = offset + first * Int::i64(b, stride);
    inside = inside & (first < Int::i64(b, size));
    left = Int::i64(b, size) - first;
  }
  int64_t bytes = getElementBytes(view.getType());
  Int base(b,
           memref::ExtractAlignedPointerAsIndexOp::create(b, view.getSource()));
  Int begin = base.toI64() + offset * bytes,
      end = begin + left.minSigned(view.getType().getColumns()) * bytes;
  begin = (begin + (tc::kVectorBytes - 1)) & -tc::kVectorBytes;
  end = end & -tc::kVectorBytes;
  emitIf(b, inside & (begin < end), [&] {
    auto type = LLVM::LLVMPointerType::get(
        b.getContext(), static_cast<unsigned>(NVVM::NVVMMemorySpace::Global));
    NVVM::CpAsyncBulkPrefetchOp::create(
        b, LLVM::IntToPtrOp::create(b, type, Value(begin)),
        (end - begin).toI32(), /*l2CacheHint=*/Value());
  });
}
