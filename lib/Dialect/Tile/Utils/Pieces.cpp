//===- Pieces.cpp - Computing a tile piece by piece -----------------------===//

#include "tc/Dialect/Tile/Utils/Pieces.h"
#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tile;

Value PieceBuilder::get(Value tile) {
  if (!pieces.contains(tile))
    pieces.map(tile, build(tile));
  return pieces.lookup(tile);
}

std::pair<Value, SmallVector<Value>>
PieceBuilder::locate(ViewOp view, ValueRange tileIndices) {
  Value finer = b.clone(*view)->getResult(0);
  finer.setType(ViewType::get(b.getContext(), shape[0], shape[1],
                              view.getType().getElementType()));
  SmallVector<Value> indices(tileIndices);
  for (int dim : {0, 1}) {
    // Pieces of a patch lie one below the other.
    Value &index = indices.end()[dim == 0 && hasPatches(view) ? -3 : dim - 2];
    index = Int(b, index) * (view.getType().getShape()[dim] / shape[dim]) +
            offsets[dim] / shape[dim];
  }
  return {finer, indices};
}

Type PieceBuilder::getPieceType(Value tile) const {
  return getRegisterType(getLayout(tile.getType()).slice(shape),
                         getTileElementType(tile.getType()));
}

/// Whether `read` takes a slot of a TMA ring that is still held at `here`.
/// Nothing can write such a slot.
static bool holdsSlot(ReadOp read, Operation *here) {
  auto ring = dyn_cast<RingOp>(getAllocation(read.getBuffer()));
  Operation *last = read->getBlock()->findAncestorOpInBlock(*here);
  return ring && ring.hasMbarriers() && last &&
         llvm::none_of(ring->getUsers(), [&](Operation *user) {
           Operation *sibling = read->getBlock()->findAncestorOpInBlock(*user);
           return isa<ReleaseOp>(user) && sibling &&
                  read->isBeforeInBlock(sibling) &&
                  !last->isBeforeInBlock(sibling);
         });
}

/// Whether `op` combines the results of more MMAs than a complex product has.
/// To repeat it later would keep all of those in registers.
static bool gathersProducts(Operation *op) {
  constexpr int64_t kMostProducts = 4;
  SetVector<Operation *> sources;
  sources.insert(op);
  int64_t products = 0;
  for (size_t i = 0; i < sources.size() && products <= kMostProducts; ++i) {
    products += isa<MmaOp>(sources[i]);
    if (sources[i]->hasTrait<OpTrait::Elementwise>())
      for (Value operand : sources[i]->getOperands())
        if (Operation *maker = operand.getDefiningOp())
          sources.insert(maker);
  }
  return products > kMostProducts;
}

bool PieceBuilder::canRepeat(Operation *op) const {
  // It runs in a trip of its own.
  if (op->hasAttr(kStageAttrName))
    return false;
  Operation *here = &*b.getInsertionPoint();
  if (auto read = dyn_cast<ReadOp>(op))
    return keepsBuffers(op, here) || holdsSlot(read, here);
  if (auto load = dyn_cast<LoadOp>(op);
      load && hasPatches(load.getViewOp()) && shape[0] % kPatchWidth != 0)
    return false;
  // What was computed outside a loop stays there.
  return isa<tensor::SplatOp, BroadcastOp>(op) ||
         ((isa<LoadOp>(op) || op->hasTrait<OpTrait::Elementwise>()) &&
          op->getParentOfType<scf::ForOp>() ==
              here->getParentOfType<scf::ForOp>() &&
          !gathersProducts(op));
}

Value PieceBuilder::build(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (!op || !canRepeat(op))
    return b.createOrFold<SliceOp>(tile, offsets, shape);
  if (auto load = dyn_cast<LoadOp>(op)) {
    auto [view, indices] = locate(load.getViewOp(), load.getIndices());
    Value mask = load.getMask() ? get(load.getMask()) : Value();
    return LoadOp::create(b, getPieceType(tile), view, indices, mask);
  }
  if (auto read = dyn_cast<ReadOp>(op))
    return ReadOp::create(b, getPieceType(tile), read.getBuffer(),
                          offsets +
                              Coord{read.getOffsets()[0], read.getOffsets()[1]},
                          read.getRowsAttr(), read.getSymbols());
  if (auto broadcast = dyn_cast<BroadcastOp>(op)) {
    PieceBuilder narrow(b, offsets, shape);
    for (int dim : {0, 1})
      if (broadcast.getSource().getType().getDimSize(dim) == 1)
        std::tie(narrow.offsets[dim], narrow.shape[dim]) = std::pair(0, 1);
    return BroadcastOp::create(b, getPieceType(tile),
                               narrow.get(broadcast.getSource()));
  }
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()))
      get(operand);
  for (Value result : b.clone(*op, pieces)->getResults())
    result.setType(getPieceType(result));
  return pieces.lookup(tile);
}
