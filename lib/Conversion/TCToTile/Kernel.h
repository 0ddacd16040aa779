//===- Kernel.h - The kernel of a tc.fused ----------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_KERNEL_H
#define TC_LIB_CONVERSION_TCTOTILE_KERNEL_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

/// A `memref` argument of a kernel: batches, rows and columns, as it is stored.
struct KernelOperand {
  /// What the host passes.
  Value memref;
  /// Whether its last two dimensions are the op's in the other order.
  bool transposed;
  /// The promises of `tile.view`, in bytes.
  int64_t alignment, rowAlignment;

  /// Cuts the kernel's `argument` for it into tiles of `shape` in the op.
  tile::ViewOp view(ImplicitLocOpBuilder &b, Value argument,
                    tile::Coord shape) const;
};

/// Builds the kernels of `op`, to be launched in order: one, or up to three if
/// its K is split. The arguments of each are `operands`, which are the factors,
/// the inputs and the output; `scalars`, which are the values that the op's
/// region takes from outside; and the op's scratch memory, if it has any.
SmallVector<tile::KernelOp> buildKernels(FusedOp op, StringRef name,
                                         ArrayRef<KernelOperand> operands,
                                         ValueRange scalars);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_KERNEL_H
