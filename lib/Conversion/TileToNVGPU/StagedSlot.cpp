//===- StagedSlot.cpp - Copies that wait in registers ---------------------===//

#include "StagedSlot.h"
#include "GlobalAccess.h"
#include "Registers.h"
#include "SharedAccess.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

static Value makeVariable(Emitter &b, ArrayRef<int64_t> shape, Type element) {
  return memref::AllocaOp::create(b, MemRefType::get(shape, element),
                                  b.getI64IntegerAttr(tc::kVectorBytes));
}

/// Given a short loop of such loads, ptxas unrolls all of it and then spills.
static void keepRolled(Operation *produce) {
  auto loop = produce->getParentOfType<scf::ForOp>();
  if (!loop)
    return;
  MLIRContext *context = loop.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

StagedSlot::StagedSlot(Emitter &b, const KernelContext &context, RingOp ring)
    : type(ring.getType()), isHeld(makeVariable(b, {}, b.getI1Type())),
      offset(makeVariable(b, {}, b.getI32Type())) {
  auto producers =
      llvm::filter_to_vector(ring->getUsers(), llvm::IsaPred<ProduceOp>);
  llvm::for_each(producers, keepRolled);
  if (producers.empty())
    return;
  // Any producer's layouts will do for the others.
  for (CopyInOp copy : cast<ProduceOp>(producers.front()).getOps<CopyInOp>()) {
    RankedTensorType tile = getCopyType(context, copy.getViewOp(),
                                        copy.getViewOp().getVectorBytes());
    parts.push_back(
        {tile, makeVariable(b, getLayout(tile).getCount(Owner::Register),
                            tile.getElementType())});
  }
}

void StagedSlot::clear(Emitter &b) const {
  memref::StoreOp::create(b, arith::ConstantIntOp::create(b, 0, 1), isHeld);
}

/// Loads in the widest vectors, unless one of them could hold the end of a row.
static SmallVector<Value> loadTile(Emitter &b, const KernelContext &context,
                                   CopyInOp copy, RankedTensorType tile) {
  ViewOp view = copy.getViewOp();
  auto load = [&](int64_t bytes) {
    return GlobalAccess(b, context, view, copy.getIndices(), getLayout(tile))
        .loadBy(bytes);
  };
  if (view.getWholeVectorBytes() == view.getVectorBytes() || view.hasRange())
    return load(view.getWholeVectorBytes());

  // Only one tile of each row can be partly inside.
  Int size = Int(b, b.createOrFold<memref::DimOp>(view.getSource(),
                                                  view.getRank() - 1))
                 .toI32();
  auto branch = scf::IfOp::create(
      b, getWordTypes(tile),
      (size / view.getType().getColumns()).equals(copy.getIndices().back()),
      /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, load(view.getWholeVectorBytes()));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, load(view.getVectorBytes()));
  return branch.getResults();
}

void StagedSlot::load(Emitter &b, const KernelContext &context,
                      ArrayRef<CopyInOp> copies, Value start) const {
  for (auto [part, copy] : llvm::zip_equal(parts, copies))
    for (auto [index, word] :
         llvm::enumerate(loadTile(b, context, copy, part.tile)))
      storeVector(b,
                  isa<VectorType>(word.getType()) ? word : makeVector(b, word),
                  part.elements, Int::i64(b, getPacking(part.tile)) * index);
  memref::StoreOp::create(b, start, offset);
  memref::StoreOp::create(b, arith::ConstantIntOp::create(b, 1, 1), isHeld);
}

void StagedSlot::flush(Emitter &b, const KernelContext &context) const {
  emitIf(b, memref::LoadOp::create(b, isHeld), [&] {
    Int start(b, memref::LoadOp::create(b, offset));
    for (auto [index, part] : llvm::enumerate(parts)) {
      int64_t packing = getPacking(part.tile);
      auto word = VectorType::get(packing, part.tile.getElementType());
      SmallVector<Value> words;
      for (int64_t reg = 0;
           reg < getLayout(part.tile).getCount(Owner::Register); reg += packing)
        words.push_back(loadVector(b, word, part.elements, Int::i64(b, reg)));
      SharedAccess{context, cast<BufferType>(type.getBuffers()[index]),
                   start + type.getBufferOffset(index), part.tile}
          .write(b, packing == 1 ? unpack(b, words) : words);
    }
  });
  clear(b);
}
