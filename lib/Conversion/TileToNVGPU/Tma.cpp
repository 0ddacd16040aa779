//===- Tma.cpp - Bulk tensor copies ---------------------------------------===//

#include "Tma.h"
#include "tc/Dialect/Tile/Utils/Copies.h"

using namespace mlir;
using namespace mlir::tile;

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
      auto coordinates =
          llvm::to_vector_of<Value>(llvm::reverse(copy.getIndices()));
      for (int dim : {0, 1}) {
        Value &coordinate = coordinates[1 - dim];
        coordinate = Int(b, coordinate) * buffer.getShape()[dim] +
                     (part * step[dim] + corner[dim]);
      }
      emit(start + buffer.getUnswizzledOffset(corner), coordinates);
    }
  }
}

static Value getMapPointer(Emitter &b, Value map) {
  return UnrealizedConversionCastOp::create(
             b, LLVM::LLVMPointerType::get(b.getContext()), map)
      .getResult(0);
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

  auto emitPart = [&] {
    forEachBox(b, copy, plan, part, base,
               [&](Int offset, ValueRange coordinates) {
                 NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
                     b,
                     context.getSharedPointer(
                         b, offset, NVVM::NVVMMemorySpace::SharedCluster),
                     getMapPointer(b, copy.getViewOp().getMap()), coordinates,
                     context.getSharedPointer(b, mbarrier),
                     /*im2colOffsets=*/ValueRange(), mask,
                     /*l2CacheHint=*/Value(), NVVM::TMALoadMode::TILE,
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
                   /*l2CacheHint=*/Value(), NVVM::TMAStoreMode::TILE,
                   /*predicate=*/Value());
             });
  NVVM::CpAsyncBulkCommitGroupOp::create(b);
}
