//===- Arguments.h - What the host passes to a kernel -----------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_ARGUMENTS_H
#define TC_LIB_CONVERSION_TCTOTILE_ARGUMENTS_H

#include "Region.h"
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
};

/// The arguments of each kernel of a `tc.fused`, in this order.
struct KernelArguments {
  /// The factors, the inputs and the output.
  ArrayRef<KernelOperand> operands;
  /// What the op's region takes from outside.
  ArrayRef<Value> scalars;
  /// The op's scratch memory, the dynamic length of its rows, or null.
  Value extra;

  SmallVector<Value> getValues() const;

  /// Makes an empty kernel that takes them, and moves `b` into it.
  tile::KernelOp beginKernel(ImplicitLocOpBuilder &b, const Twine &name,
                             ScheduleAttr schedule) const;
  /// Cuts operand `index` of `kernel` into tiles of `shape` in the op.
  tile::ViewOp view(ImplicitLocOpBuilder &b, tile::KernelOp kernel,
                    size_t index, tile::Coord shape) const;
  void bindScalars(RegionTiles &region, tile::KernelOp kernel) const;
  static Value getExtra(tile::KernelOp kernel) {
    return kernel.getBody()->getArguments().back();
  }
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_ARGUMENTS_H
