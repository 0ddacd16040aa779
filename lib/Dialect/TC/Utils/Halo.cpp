//===- Halo.cpp - One copy of the pixels that all taps read ---------------===//

#include "tc/Dialect/TC/Utils/Halo.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;

std::optional<Halo> Halo::get(tile::WindowAttr window,
                              ArrayRef<int64_t> sizes) {
  if (ShapedType::isDynamicShape(sizes))
    return std::nullopt;
  Halo halo;
  halo.context = window.getContext();
  for (auto [dim, size] :
       llvm::zip(llvm::reverse(window.getDims()), llvm::reverse(sizes))) {
    // Every position must start in its own row, so that origins only grow.
    int64_t positions = dim.countPositions(size);
    int64_t padded = std::max(size + std::max(dim.before, dim.after),
                              (positions - 1) * dim.stride + 1);
    halo.dims.push_back({dim, size, padded, positions, halo.imagePitch});
    halo.imagePitch *= padded;
    if (halo.imagePitch > tile::kMaxWindowExtent)
      return std::nullopt;
  }
  return halo;
}

tile::WindowAttr Halo::getPaddingWindow() const {
  SmallVector<tile::WindowDim> padding;
  for (const Dim &dim : llvm::reverse(dims))
    padding.push_back({.before = dim.window.before,
                       .after = dim.padded - dim.size - dim.window.before});
  return tile::WindowAttr::get(context, padding);
}

AffineExpr Halo::getOrigin(AffineExpr position) const {
  AffineExpr origin = getAffineConstantExpr(0, context);
  for (const Dim &dim : dims) {
    origin =
        origin + position % dim.positions * (dim.window.stride * dim.pitch);
    position = position.floorDiv(dim.positions);
  }
  return origin + position * imagePitch;
}

AffineExpr Halo::getDistance(AffineExpr tap) const {
  AffineExpr distance = getAffineConstantExpr(0, context);
  for (const Dim &dim : dims) {
    distance =
        distance + (&dim == &dims.back() ? tap : tap % dim.window.filter) *
                       (dim.window.dilation * dim.pitch);
    tap = tap.floorDiv(dim.window.filter);
  }
  return distance;
}

int64_t Halo::countRows(int64_t positions) const {
  int64_t rows = (positions - 1) * dims.front().window.stride + 1, period = 1;
  for (auto [index, dim] : llvm::enumerate(dims)) {
    // The origin jumps wherever the positions wrap around along a dimension,
    // and a tile may start at any multiple of the gcd.
    period *= dim.positions;
    int64_t wraps =
        (period - std::gcd(period, positions) + positions - 1) / period;
    int64_t outerStep =
        index + 1 == dims.size()
            ? imagePitch
            : dims[index + 1].window.stride * dims[index + 1].pitch;
    int64_t jump = outerStep - dim.positions * dim.window.stride * dim.pitch;
    rows += wraps * std::clamp<int64_t>(jump, 0, imagePitch) +
            dim.window.getReach() * dim.pitch;
  }
  // Both the boxes of TMA and the threads that gather need equal shares.
  constexpr int64_t kLargestUnit = 128;
  int64_t unit =
      std::clamp(static_cast<int64_t>(llvm::bit_floor<uint64_t>(rows)) / 8,
                 tile::kSwizzleRows, kLargestUnit);
  return llvm::divideCeilSigned(rows, unit) * unit;
}
