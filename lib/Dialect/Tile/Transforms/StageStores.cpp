//===- StageStores.cpp - Stores through shared memory ---------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESTAGESTORES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// A chunk's rows fill a cache line.
static constexpr int64_t kChunkRowBytes = 128;

/// Whether a buffer would make the store's accesses wider or better coalesced.
static bool needsStaging(StoreOp store) {
  LayoutAttr layout = getLayout(store.getValue().getType());
  int64_t bytes = getElementBytes(store.getValue().getType());
  auto [rows, columns] = layout.getShape();
  int64_t warps = store->getParentOfType<KernelOp>().getComputeWarps();
  return store.getViewOp().getStrides().back() == 1 &&
         rows % kSwizzleRows == 0 && columns * bytes % tc::kVectorBytes == 0 &&
         layout != getCoalescedLayout(store.getContext(), {rows, columns},
                                      layout.getVectorWidth(1), warps);
}

/// Chooses the columns and then the rows: the most up to the target that the
/// layout can be cut to, or failing that the fewest.
static Coord chooseChunk(Type type) {
  LayoutAttr layout = getLayout(type);
  int64_t bytes = getElementBytes(type);
  Coord chunk = layout.getShape();
  auto shrink = [&](int dim, int64_t unit, int64_t target) {
    for (Coord next = chunk; chunk[dim] > target && next[dim] > 0;
         next[dim] -= unit)
      if (layout.slice(next))
        chunk = next;
  };
  shrink(1, tc::kVectorBytes / bytes, kChunkRowBytes / bytes);
  shrink(0, kSwizzleRows, kChunkBytes / (chunk[1] * bytes));
  return chunk;
}

namespace {
/// Computes one chunk of register tiles, at the builder's position.
class ChunkBuilder {
public:
  ChunkBuilder(ImplicitLocOpBuilder &b, StoreOp store, Coord offsets,
               Coord shape)
      : b(b), loop(store->getParentOfType<scf::ForOp>()), offsets(offsets),
        shape(shape) {}

  Value get(Value tile) {
    if (!chunks.contains(tile))
      chunks.map(tile, build(tile));
    return chunks.lookup(tile);
  }

  /// The chunk's place in a finer view of the same tensor.
  std::pair<Value, SmallVector<Value>> locate(ViewOp view,
                                              ValueRange tileIndices) {
    Value finer = b.clone(*view)->getResult(0);
    finer.setType(ViewType::get(b.getContext(), shape[0], shape[1],
                                view.getType().getElementType()));
    SmallVector<Value> indices(tileIndices);
    for (int dim : {0, 1}) {
      Value &index = indices.end()[dim - 2];
      index = Int(b, index) * (view.getType().getShape()[dim] / shape[dim]) +
              offsets[dim] / shape[dim];
    }
    return {finer, indices};
  }

private:
  Type getChunkType(Value tile) {
    return getRegisterType(getLayout(tile.getType()).slice(shape),
                           getTileElementType(tile.getType()));
  }

  Value build(Value tile) {
    // What was computed outside the store's loop stays there.
    Operation *op = tile.getDefiningOp();
    bool isLocal = op && op->getParentOfType<scf::ForOp>() == loop;
    if (auto load = dyn_cast_if_present<LoadOp>(op); load && isLocal) {
      auto [view, indices] = locate(load.getViewOp(), load.getIndices());
      return LoadOp::create(b, getChunkType(tile), view, indices);
    }
    if (!isa_and_present<tensor::SplatOp>(op) &&
        !(isLocal && op->hasTrait<OpTrait::Elementwise>()))
      return b.createOrFold<SliceOp>(tile, offsets, shape);
    for (Value operand : op->getOperands())
      if (isa<TensorType>(operand.getType()))
        get(operand);
    for (Value result : b.clone(*op, chunks)->getResults())
      result.setType(getChunkType(result));
    return chunks.lookup(tile);
  }

  ImplicitLocOpBuilder &b;
  scf::ForOp loop;
  Coord offsets, shape;
  IRMapping chunks;
};
} // namespace

/// Writes the chunks of `store` before it, through `slots` buffers in turn.
static void emitChunks(StoreOp store, Coord chunk, int64_t slots) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Type element = getTileElementType(store.getValue().getType());
  BufferType type = getSwizzledType(
      store, BufferType::get(b.getContext(), chunk[0], chunk[1], element, {}),
      chunk[1]);
  Coord shape = getTileShape(store.getValue().getType());
  SmallVector<Value> buffers;
  int64_t count = 0;
  for (int64_t row = 0; row < shape[0]; row += chunk[0]) {
    for (int64_t column = 0; column < shape[1]; column += chunk[1], ++count) {
      if (count < slots)
        buffers.push_back(AllocOp::create(b, type));
      ChunkBuilder chunks(b, store, {row, column}, chunk);
      WriteOp::create(b, chunks.get(store.getValue()), buffers[count % slots]);
      auto [view, indices] =
          chunks.locate(store.getViewOp(), store.getIndices());
      CopyOutOp::create(b, buffers[count % slots], view, indices,
                        getFastestWriter(view.getDefiningOp<ViewOp>()));
    }
  }
}

static void stageStore(StoreOp store) {
  auto kernel = store->getParentOfType<KernelOp>();
  int64_t limit = tc::getChip(kernel).sharedBytes;
  // If the kernel cannot fit at all, the allocator will say so.
  if (getFootprint(planSharedMemory(kernel)) > limit)
    return;
  Coord chunk = chooseChunk(store.getValue().getType());
  for (int64_t slots : {2, 1}) {
    Operation *before = store->getPrevNode();
    emitChunks(store, chunk, slots);
    if (getFootprint(planSharedMemory(kernel)) <= limit)
      return store.erase();
    while (store->getPrevNode() != before)
      store->getPrevNode()->erase();
  }
  emitRemark(store.getLoc(),
             "the result is stored straight from registers, because no "
             "shared memory is left to stage it; fewer stages would make room");
}

namespace {
struct StageStores : tile::impl::TileStageStoresBase<StageStores> {
  void runOnOperation() override {
    if (failed(requireLayouts(getOperation())))
      return signalPassFailure();
    SmallVector<StoreOp> stores;
    getOperation().walk([&](StoreOp store) {
      if (needsStaging(store))
        stores.push_back(store);
    });
    llvm::for_each(stores, stageStore);
  }
};
} // namespace
