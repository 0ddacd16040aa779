//===- MemoryOps.cpp - Buffers, loads, stores, copies ---------------------===//

#include "GlobalAccess.h"
#include "Registers.h"
#include "SharedAccess.h"
#include "Tma.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

using namespace mlir;
using namespace mlir::tile;

namespace {
struct LowerAlloc : TilePattern<AllocOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, AllocOp op, Adaptor) const override {
    return {{context.getConsumer(b) *
                 static_cast<int64_t>(op.getTeamStride().value_or(0)) +
             static_cast<int64_t>(*op.getOffset())}};
  }
};

struct LowerTranspose : TilePattern<TransposeOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &, TransposeOp, Adaptor adaptor) const override {
    return {adaptor.getSource()};
  }
};

struct LowerJoin : TilePattern<JoinOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &, JoinOp, Adaptor adaptor) const override {
    return {adaptor.getLeft()};
  }
};

struct LowerNumTiles : TilePattern<NumTilesOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, NumTilesOp op, Adaptor) const override {
    return {
        {getNumTiles(b, op.getView().getDefiningOp<ViewOp>(), op.getDim())}};
  }
};

struct LowerRead : TilePattern<ReadOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ReadOp op, Adaptor adaptor) const override {
    Coord origin{op.getOffsets()[0], op.getOffsets()[1]};
    RowMap rows{op.getRows() ? op.getRows()->getResult(0) : AffineExpr(),
                op.getSymbols()};
    return {SharedAccess{context, op.getBuffer().getType(),
                         adaptor.getBuffer().front(), op.getType(), origin,
                         rows}
                .read(b)};
  }
};

struct LowerWrite : TilePattern<WriteOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, WriteOp op, Adaptor adaptor) const override {
    SharedAccess{context, op.getBuffer().getType(), adaptor.getBuffer().front(),
                 op.getValue().getType()}
        .write(b, adaptor.getValue());
    return {};
  }
};

struct LowerLoad : TilePattern<LoadOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, LoadOp op, Adaptor adaptor) const override {
    if (!op.getMask() && llvm::any_of(op->getUses(), [](OpOperand &use) {
          auto mma = dyn_cast<MmaOp>(use.getOwner());
          return mma && usesWgmma(mma) && use.getOperandNumber() == 0;
        }))
      return {loadOperand(b, context, op)};
    return {GlobalAccess(b, context, op.getViewOp(), op.getIndices(),
                         getLayout(op.getType()))
                .load(adaptor.getMask())};
  }
};

struct LowerLoadElement : TilePattern<LoadElementOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, LoadElementOp op, Adaptor) const override {
    // In a layout without digits, every thread holds the one element.
    return {GlobalAccess(b, context, op.getViewOp(), op.getIndices(),
                         LayoutAttr::getNormalized(b.getContext(), {}, {}))
                .load()};
  }
};

struct LowerPrefetch : TilePattern<PrefetchOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, PrefetchOp op, Adaptor) const override {
    if (context.getChip().hasTma)
      context.elect(b, op, [&] { emitTmaPrefetch(b, op); });
    return {};
  }
};

struct LowerStore : TilePattern<StoreOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, StoreOp op, Adaptor adaptor) const override {
    GlobalAccess(b, context, op.getViewOp(), op.getIndices(),
                 getLayout(op.getValue().getType()))
        .store(adaptor.getValue(), adaptor.getMask());
    return {};
  }
};

/// A copy by threads passes through their registers. The other engines' copies
/// in are lowered with their `tile.produce`.
struct LowerCopyIn : TilePattern<CopyInOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, CopyInOp op, Adaptor adaptor) const override {
    RankedTensorType tile = getCopyType(context, op.getViewOp(),
                                        op.getViewOp().getWholeVectorBytes());
    SmallVector<Value> words = GlobalAccess(b, context, op.getViewOp(),
                                            op.getIndices(), getLayout(tile))
                                   .load();
    if (op.getTf32())
      words = roundToTf32(b, context.getChip(), words);
    SharedAccess{context, op.getBuffer().getType(), adaptor.getBuffer().front(),
                 tile}
        .write(b, words);
    return {};
  }
};

struct LowerCopyOut : TilePattern<CopyOutOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, CopyOutOp op, Adaptor adaptor) const override {
    Value base = adaptor.getBuffer().front();
    if (op.getEngine() == Engine::Tma) {
      context.elect(b, op, [&] { emitTmaStore(b, context, op, base); });
      return {};
    }
    RankedTensorType tile = getCopyType(context, op.getViewOp(),
                                        op.getViewOp().getWholeVectorBytes());
    SmallVector<Value> words =
        SharedAccess{context, op.getBuffer().getType(), base, tile}.read(b);
    GlobalAccess(b, context, op.getViewOp(), op.getIndices(), getLayout(tile))
        .store(words);
    return {};
  }
};
} // namespace

void tile::populateMemoryPatterns(const TypeConverter &converter,
                                  const KernelContext &context,
                                  RewritePatternSet &patterns) {
  patterns.add<LowerAlloc, LowerTranspose, LowerJoin, LowerNumTiles, LowerRead,
               LowerWrite, LowerLoad, LowerLoadElement, LowerPrefetch,
               LowerStore, LowerCopyIn, LowerCopyOut>(converter, context);
}
