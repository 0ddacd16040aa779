//===- SelectEngines.cpp - TMA, cp.async or threads -----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Copies.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILESELECTENGINES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

namespace {
struct SelectEngines : tile::impl::TileSelectEnginesBase<SelectEngines> {
  void runOnOperation() override {
    getOperation().walk([](CopyInOp copy) {
      if (isStreamable(copy))
        copy.setEngine(getFastestReader(copy.getViewOp()));
      else
        emitRemark(copy.getLoc(),
                   "this copy is not pipelined: its buffer has another writer, "
                   "or a reader that does not follow it in its block");
    });
    getOperation().walk([](CopyOutOp copy) {
      // TMA cannot transpose.
      if (copy.getBuffer().getDefiningOp<AllocOp>())
        copy.setEngine(getFastestWriter(copy.getViewOp()));
    });
  }
};
} // namespace
