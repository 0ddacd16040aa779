//===- Patches.cpp - A halo that wgmma reads in place ---------------------===//

#include "tc/Dialect/TC/Utils/Patches.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;

std::optional<Patches> Patches::get(tile::WindowAttr window,
                                    ArrayRef<int64_t> sizes) {
  if (window.getRank() != 2 || ShapedType::isDynamicShape(sizes))
    return std::nullopt;
  tile::WindowDim down = window.getDims().front(),
                  across = window.getDims().back();
  Patches patches{down, across, down.countPositions(sizes[0]),
                  across.countPositions(sizes[1])};
  if (down.stride != 1 || across.stride != 1 ||
      std::min(patches.height, patches.width) < 1)
    return std::nullopt;
  return patches;
}

tile::Coord Patches::countInImage(int64_t positions) const {
  return {
      divideCeilSigned(height, divideCeilSigned(positions, tile::kPatchWidth)),
      divideCeilSigned(width, tile::kPatchWidth)};
}

int64_t Patches::count(int64_t positions, int64_t all) const {
  return divideCeilSigned(all, height * width) *
         llvm::product_of(countInImage(positions));
}
