//===- TakeTurns.cpp - Ping-pong consumer warpgroups ----------------------===//
//
// This pass only decides whether a kernel keeps its `pingpong`. The passes that
// follow plan for two consumers if it does, and `tile-expand-stages` makes
// them.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/Turns.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILETAKETURNS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Fails, with an error, if two consumers would be short of warps or registers.
static LogicalResult checkWarpsAndRegisters(KernelOp kernel) {
  RolePlan plan = RolePlan::get(tc::getChip(kernel),
                                kPingPongConsumers * kernel.getComputeWarps());
  if (plan.getBlockWarps() > tc::kMaxWarpsPerBlock)
    return kernel.emitOpError(
        "has no warps left for a second ping-pong consumer");
  return failure(
      kernel
          .walk([](MmaOp mma) -> WalkResult {
            if (llvm::Error error = WarpTiling(mma).check(
                    getTileShape(mma.getType()), 1, 0, kPingPongConsumers))
              return emitError(mma.getLoc(), llvm::toString(std::move(error)));
            return success();
          })
          .wasInterrupted());
}

namespace {
struct TakeTurns : tile::impl::TileTakeTurnsBase<TakeTurns> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!kernel.getPingpong() || !kernel.getOps<RolesOp>().empty())
      return;
    if (llvm::Error error = findPingPongLoop(kernel).takeError()) {
      emitRemark(
          kernel.getLoc(),
          "the kernel has one consumer instead of a ping-pong pair, because ")
          << llvm::toString(std::move(error));
      kernel.setPingpong(false);
    } else if (failed(checkWarpsAndRegisters(kernel))) {
      signalPassFailure();
    }
  }
};
} // namespace
