//===- StageStores.cpp - Stores through shared memory ---------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Pieces.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESTAGESTORES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// The stored tile, and the operands of the elementwise ops that compute it.
static SetVector<Value> getSources(StoreOp store) {
  SetVector<Value> reached;
  reached.insert(store.getValue());
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp();
        op && op->hasTrait<OpTrait::Elementwise>())
      reached.insert_range(op->getOperands());
  return reached;
}

/// Whether `store` keeps just one row or column of the totals of a reduction.
static bool storesTotals(StoreOp store) {
  ArrayRef<int64_t> sizes =
      store.getViewOp().getSourceType().getShape().take_back(2);
  return llvm::any_of(getSources(store), [&](Value source) {
    auto reduce = source.getDefiningOp<ReduceOp>();
    return reduce && sizes[reduce.getDim()] == 1;
  });
}

/// Whether a buffer would make the store's accesses wider or better coalesced.
static bool needsStaging(StoreOp store) {
  if (store.getMask() || storesTotals(store))
    return false;
  LayoutAttr layout = getLayout(store.getValue().getType());
  int64_t bytes = getElementBytes(store.getValue().getType());
  auto [rows, columns] = layout.getShape();
  int64_t warps = store->getParentOfType<KernelOp>().getComputeWarps();
  ViewOp view = store.getViewOp();
  // Whole vectors can leave straight from registers.
  if (std::min(layout.getVectorWidth(1) * bytes, view.getWholeVectorBytes()) ==
      tc::kVectorBytes)
    return false;
  return view.getStrides().back() == 1 && rows % kSwizzleRows == 0 &&
         columns * bytes % tc::kVectorBytes == 0 &&
         layout != getCoalescedLayout(store.getContext(), {rows, columns},
                                      layout.getVectorWidth(1), warps);
}

/// Writes the chunks of `store` before it, through `slots` buffers in turn.
static void emitChunks(StoreOp store, Coord chunk, int64_t slots) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Type element = getTileElementType(store.getValue().getType());
  // Four lanes hold 32 bytes of a row of a 32-bit accumulator.
  bool wide = getElementBytes(element) == 4 &&
              getFastestWriter(store.getViewOp()) != Engine::Tma;
  BufferType type = getSwizzledType(
      store, BufferType::get(b.getContext(), chunk[0], chunk[1], element, {}),
      chunk[1], wide ? 32 : tc::kVectorBytes);
  Coord shape = getTileShape(store.getValue().getType());
  SmallVector<Value> buffers;
  int64_t count = 0;
  for (int64_t row = 0; row < shape[0]; row += chunk[0]) {
    for (int64_t column = 0; column < shape[1]; column += chunk[1], ++count) {
      if (count < slots)
        buffers.push_back(AllocOp::create(b, type));
      PieceBuilder chunks(b, {row, column}, chunk);
      WriteOp::create(b, chunks.get(store.getValue()), buffers[count % slots]);
      auto [view, indices] =
          chunks.locate(store.getViewOp(), store.getIndices());
      CopyOutOp::create(b, buffers[count % slots], view, indices,
                        getFastestWriter(view.getDefiningOp<ViewOp>()));
    }
  }
}

/// Holds the slots of TMA rings that `store` is computed from until after it,
/// so that each chunk can read its own part of them.
static void delayReleases(StoreOp store) {
  for (Value source : getSources(store)) {
    auto read = source.getDefiningOp<ReadOp>();
    auto ring =
        read ? dyn_cast<RingOp>(getAllocation(read.getBuffer())) : RingOp();
    if (!ring || !ring.hasMbarriers())
      continue;
    // A further wait in between might need the slot.
    Block *block = read->getBlock();
    Operation *last = block->findAncestorOpInBlock(*store);
    auto between =
        llvm::filter_to_vector(ring->getUsers(), [&](Operation *user) {
          Operation *sibling = block->findAncestorOpInBlock(*user);
          return last && sibling && read->isBeforeInBlock(sibling) &&
                 !last->isBeforeInBlock(sibling);
        });
    if (between.size() == 1 && isa<ReleaseOp>(between.front()) &&
        between.front()->getBlock() == block)
      between.front()->moveAfter(last);
  }
}

static void stageStore(StoreOp store) {
  auto kernel = store->getParentOfType<KernelOp>();
  int64_t limit = tc::getChip(kernel).sharedBytes;
  // If the kernel cannot fit at all, the allocator will say so.
  if (getFootprint(planSharedMemory(kernel)) > limit)
    return;
  delayReleases(store);
  Type type = store.getValue().getType();
  Coord chunk = chooseChunk(getLayout(type), getElementBytes(type),
                            kernel.getNumConsumers());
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
