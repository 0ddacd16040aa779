//===- SelectEngines.cpp - TMA, cp.async or threads -----------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESELECTENGINES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Makes the readers of a buffer round what they get from it.
static void roundInReaders(Value buffer) {
  for (OpOperand &use : llvm::make_early_inc_range(buffer.getUses())) {
    Operation *user = use.getOwner();
    ImplicitLocOpBuilder b(user->getLoc(), user);
    if (auto transpose = dyn_cast<TransposeOp>(user)) {
      roundInReaders(transpose);
    } else if (isa<MmaOp>(user)) {
      use.set(RoundTf32Op::create(b, readWhole(b, buffer)));
    } else if (auto read = dyn_cast<ReadOp>(user)) {
      b.setInsertionPointAfter(read);
      auto rounded = RoundTf32Op::create(b, read);
      read.getResult().replaceAllUsesExcept(rounded, rounded);
    }
  }
}

/// Whether the cluster may meet at a barrier before `copy` is made. A producer
/// warp takes part in those only by exiting.
static bool followsClusterBarrier(CopyInOp copy) {
  Operation *own = getOutermost(copy);
  return copy->getParentOfType<KernelOp>()
      .walk([&](Operation *op) -> WalkResult {
        if (auto gather = dyn_cast<GatherOp>(op))
          return success(!gather.getBlock());
        return success(!isa<ReadPeerOp>(op) ||
                       (own->getBlock() == getOutermost(op)->getBlock() &&
                        own->isBeforeInBlock(getOutermost(op))));
      })
      .wasInterrupted();
}

static void selectReader(CopyInOp copy) {
  Engine engine = getFastestReader(copy.getViewOp());
  if (!hasTmaShape(copy.getBuffer().getType()) || followsClusterBarrier(copy))
    engine = std::min(engine, Engine::Async);
  // `mma.sync` wants a swizzle that TMA lacks, and reads that run ahead.
  for (OperandUse use : getOperandUses(copy.getBuffer()))
    if (!usesWgmma(use.mma))
      engine = std::min(engine, Engine::Async);
  // With one slot a persistent block could not load while it computes, but
  // several blocks that gather for themselves can take turns.
  if (copy.getViewOp().getWindow() &&
      getOperandUses(copy.getBuffer()).empty() &&
      copy->getParentOfType<KernelOp>().getStages() == 1)
    engine = std::min(engine, Engine::Async);
  copy.setEngine(engine);
  if (engine == Engine::Async && copy.getTf32()) {
    copy.setTf32(false);
    roundInReaders(copy.getBuffer());
  }
}

namespace {
struct SelectEngines : tile::impl::TileSelectEnginesBase<SelectEngines> {
  void runOnOperation() override {
    getOperation().walk([](CopyInOp copy) {
      if (isStreamable(copy))
        selectReader(copy);
      else
        emitRemark(
            copy.getLoc(),
            "this copy is not pipelined: its buffer is transposed, has another "
            "writer, or has a reader that does not follow it in its block");
    });
    getOperation().walk([](CopyOutOp copy) {
      // TMA cannot transpose.
      if (copy.getBuffer().getDefiningOp<AllocOp>() &&
          hasTmaShape(copy.getBuffer().getType()))
        copy.setEngine(getFastestWriter(copy.getViewOp()));
    });
  }
};
} // namespace
