//===- AllocateShared.cpp - Places in shared memory -----------------------===//

#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEALLOCATESHARED
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

namespace {
struct AllocateShared : tile::impl::TileAllocateSharedBase<AllocateShared> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    SmallVector<Allocation> plan = planSharedMemory(kernel);
    const tc::Chip &chip = tc::getChip(kernel);
    int64_t bytes = getFootprint(plan);
    if (bytes > chip.sharedBytes) {
      emitError(kernel.getLoc(), "the kernel needs ")
          << bytes << " bytes of shared memory, but the limit on " << chip.name
          << " is " << chip.sharedBytes
          << "; use fewer stages or a smaller tile";
      return signalPassFailure();
    }
    kernel.setSharedBytes(bytes);
    for (const Allocation &allocation : plan) {
      llvm::TypeSwitch<Operation *>(allocation.op)
          .Case<AllocOp, RingOp>(
              [&](auto op) { op.setOffset(allocation.offset); });
      if (auto alloc = dyn_cast<AllocOp>(allocation.op);
          alloc && allocation.consumerStride)
        alloc.setTeamStride(allocation.consumerStride);
    }
  }
};
} // namespace
