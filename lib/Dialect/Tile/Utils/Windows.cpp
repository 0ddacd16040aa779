//===- Windows.cpp - Rows of a windowed view, at run time -----------------===//

#include "tc/Dialect/Tile/Utils/Windows.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tile;

WindowPositions::WindowPositions(ImplicitLocOpBuilder &b, WindowAttr window,
                                 Value source)
    : window(window) {
  int64_t channels = cast<MemRefType>(source.getType()).getRank() - 1;
  for (int64_t dim : llvm::seq(channels - window.getRank() - 1, channels))
    sizes.push_back(Int(b, b.createOrFold<memref::DimOp>(source, dim)).toI32());
  // A divisor that cannot be zero lets LLVM move the division out of loops.
  for (auto [dim, size] : llvm::zip(window.getDims(), llvm::drop_begin(sizes)))
    positions.push_back(dim.countPositions(size).maxSigned(1));
}

Int WindowPositions::count() const {
  Int total = sizes.front().toI64();
  for (Int along : positions)
    total = total.minSigned(kMaxExtent + 1) * along.toI64();
  return total;
}

SmallVector<Int> WindowPositions::locate(Int row) const {
  // A number that is known to have 31 bits divides in fewer instructions.
  SmallVector<Int> coordinates = delinearize(row & INT32_MAX, positions);
  for (auto [dim, at] :
       llvm::zip(window.getDims(), llvm::drop_begin(coordinates)))
    at = at * dim.stride - dim.before;
  return coordinates;
}

bool tile::fitsIm2col(WindowAttr window) {
  // The dimensions share 16 bits for each signed corner, and 16 for the tap.
  constexpr int64_t kMaxStride = 8;
  unsigned bits = 16 / window.getRank();
  return llvm::all_of(window.getDims(), [&](const WindowDim &dim) {
    return dim.stride <= kMaxStride && llvm::isIntN(bits, -dim.before) &&
           llvm::isIntN(bits, dim.getOverhang()) &&
           llvm::isUIntN(bits, dim.getReach());
  });
}
