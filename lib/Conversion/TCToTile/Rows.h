//===- Rows.h - The kernels of a tc.fused that reduces ----------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_ROWS_H
#define TC_LIB_CONVERSION_TCTOTILE_ROWS_H

#include "Kernel.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"

namespace mlir::tc {

/// How a kernel takes its rows. A row is what one reduction combines.
struct RowPlan {
  /// The dimension of the tile that rows run along.
  int axis;
  tile::Coord tile;
  int64_t warps;
  /// Whether rows may be longer than the tile, which then steps along them.
  bool loops;

  int64_t getWidth() const { return tile[axis]; }
};

/// The plans for `op`, whose dimensions are those of `nest`. A call takes the
/// first whose tile holds its rows, or else the last.
SmallVector<RowPlan> planRows(FusedOp op, const LoopNest &nest);

/// Like `buildKernels`. Unless the length of the rows is a constant, the kernel
/// takes it as one more argument, an `i32`.
tile::KernelOp buildRowKernel(FusedOp op, const RowPlan &plan, StringRef name,
                              ArrayRef<KernelOperand> operands,
                              ValueRange scalars);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_ROWS_H
