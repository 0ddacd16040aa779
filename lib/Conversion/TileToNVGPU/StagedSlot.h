//===- StagedSlot.h - Copies that wait in registers -------------*- C++ -*-===//
//
// This is the `async` engine of a chip without `cp.async`. A `tile.produce`
// only loads, and nothing depends on its loads until a later op stores them to
// their slot. The MMAs in between hide their latency.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_STAGEDSLOT_H
#define TC_LIB_CONVERSION_TILETONVGPU_STAGEDSLOT_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/Builders.h"

namespace mlir::tile {

class KernelContext;

/// The one slot of a ring whose contents are on their way. Its state is in
/// variables, which LLVM moves into registers and mostly folds away.
class StagedSlot {
public:
  /// Emits the variables.
  StagedSlot(ImplicitLocOpBuilder &b, const KernelContext &context,
             RingOp ring);

  /// Forgets what is held.
  void clear(ImplicitLocOpBuilder &b) const;
  /// Starts the loads of `copies`, for the slot at the offset `start`.
  void load(ImplicitLocOpBuilder &b, const KernelContext &context,
            ArrayRef<CopyInOp> copies, Value start) const;
  /// Stores what is held, if anything is.
  void flush(ImplicitLocOpBuilder &b, const KernelContext &context) const;

private:
  /// The thread's part of one buffer.
  struct Part {
    RankedTensorType tile;
    Value elements;
  };

  RingType type;
  Value isHeld, offset;
  SmallVector<Part> parts;
};

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_STAGEDSLOT_H
