//===- BindTensorMaps.cpp - Tensor maps as arguments ----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Target/Chip.h"

#include <map>

namespace mlir::tile {
#define GEN_PASS_DEF_TILEBINDTENSORMAPS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static void bindTensorMaps(KernelOp kernel, ArrayRef<LaunchOp> launches) {
  // By the argument that is viewed, the box, the swizzle, the rounding, the
  // window and the patches.
  std::map<std::tuple<unsigned, Coord, int64_t, bool, const void *, bool>,
           Value>
      maps;
  auto bind = [&](auto copy) {
    ViewOp view = copy.getViewOp();
    if (copy.getEngine() != Engine::Tma || view.getMap())
      return;
    unsigned argument = cast<BlockArgument>(view.getSource()).getArgNumber();
    Coord box = TmaPlan::get(copy).box;
    SharedAttr layout = copy.getBuffer().getType().getLayout();
    int64_t swizzle =
        layout.isUnswizzled() ? tc::kVectorBytes : layout.getSwizzle();
    auto copyIn = dyn_cast<CopyInOp>(*copy);
    bool tf32 = copyIn && copyIn.getTf32();
    Value &map =
        maps[{argument, box, swizzle, tf32,
              view.getWindowAttr().getAsOpaquePointer(), hasPatches(view)}];
    if (!map) {
      map = kernel.getBody()->addArgument(
          TensorMapType::get(kernel.getContext()), view.getLoc());
      for (LaunchOp launch : launches) {
        ImplicitLocOpBuilder b(launch.getLoc(), launch);
        Value made =
            TensorMapOp::create(b, launch.getArguments()[argument], box,
                                swizzle, tf32, view.getWindowAttr());
        if (hasPatches(view))
          setPatches(made.getDefiningOp());
        launch.getArgumentsMutable().append(made);
      }
    }
    // Other copies may use the same view with another box.
    auto bound = cast<ViewOp>(OpBuilder(view).clone(*view));
    bound.getMapMutable().assign(map);
    copy.getViewMutable().set(bound);
  };
  kernel.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op).Case<CopyInOp, CopyOutOp>(bind);
  });
}

namespace {
struct BindTensorMaps : tile::impl::TileBindTensorMapsBase<BindTensorMaps> {
  void runOnOperation() override {
    for (auto &[kernel, launches] : getLaunches(getOperation())) {
      if (failed(requireLayouts(kernel)))
        return signalPassFailure();
      bindTensorMaps(kernel, launches);
    }
  }
};
} // namespace
