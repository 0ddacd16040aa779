//===- LaunchEarly.cpp - Programmatic dependent launch (PDL) --------------===//
//
// Every thread waits once, before any of them can touch global memory, so the
// kernel sees and overwrites memory exactly as if it had started late. It lets
// the next kernel in only after that wait. No more than two kernels are then in
// flight, and whoever waits for this one has waited for all before it.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Target/Chip.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILELAUNCHEARLY
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool touchesGlobalMemory(Operation &root) {
  return root
      .walk([](Operation *op) {
        return llvm::all_of(getDeclaredAccesses(op),
                            std::mem_fn(&MemoryAccess::isShared))
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      })
      .wasInterrupted();
}

/// The op of the first producer that holds its last copy, or null.
static Operation *findLastProducer(KernelOp kernel) {
  Operation *last = nullptr;
  kernel.walk([&](ProduceOp produce) {
    if (auto elect = produce->getParentOfType<ElectOp>();
        elect && !elect->hasAttr(kRoleAttrName))
      last = elect.getBody()->findAncestorOpInBlock(*produce);
  });
  return last;
}

namespace {
struct LaunchEarly : tile::impl::TileLaunchEarlyBase<LaunchEarly> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto first = llvm::find_if(*kernel.getBody(), touchesGlobalMemory);
    if (!tc::getChip(kernel).hasEarlyLaunch || kernel.getSerial() ||
        first == kernel.getBody()->end() ||
        !kernel.getOps<AwaitGridOp>().empty())
      return;

    ImplicitLocOpBuilder b(kernel.getLoc(), &*first);
    AwaitGridOp::create(b);
    // Blocks that came in sooner would only idle, and crowd onto the few
    // multiprocessors that happen to be free.
    if (Operation *producer = findLastProducer(kernel))
      b.setInsertionPointAfter(producer);
    AdmitGridOp::create(b);
  }
};
} // namespace
