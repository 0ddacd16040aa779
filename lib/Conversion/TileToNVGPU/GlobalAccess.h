//===- GlobalAccess.h - Threads and views -----------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_GLOBALACCESS_H
#define TC_LIB_CONVERSION_TILETONVGPU_GLOBALACCESS_H

#include "Lowering.h"
#include "WindowAccess.h"

namespace mlir::tile {

/// The number of tiles along a dimension of `view`, as an `i32`.
Int getNumTiles(Emitter &b, ViewOp view, int64_t dim);

/// The element at which tile `index` of a view with `from` or `to` starts along
/// `dim`, as a signed `i32`. A tile far outside the tensor is moved to just
/// outside it, so that nothing can wrap around.
Int getTileStart(Emitter &b, ViewOp view, Value index, size_t dim);

/// The register tile through which the threads copy a tile of `view`, `bytes`
/// at a time.
RankedTensorType getCopyType(const KernelContext &context, ViewOp view,
                             int64_t bytes);

/// The thread's values of `op`, from its values of each tile of indices.
SmallVector<Value> lookUp(Emitter &b, LookupOp op,
                          ArrayRef<ValueRange> indices);

/// The memory of a view's tensor as one dimension, and the `i64` position of
/// the tensor's first element there.
std::pair<Value, Int> flatten(Emitter &b, ViewOp view);

/// One tile of a view, as one thread sees it through a register layout.
///
/// Addresses and bounds are each split into a part for the tile, a part for the
/// thread and a constant for the register, so that little is left in a loop.
class GlobalAccess {
public:
  GlobalAccess(Emitter &b, const KernelContext &context, ViewOp view,
               ValueRange indices, LayoutAttr layout);

  /// `mask` is empty, or has an `i1` for each of the thread's elements.
  SmallVector<Value> load(ValueRange mask = {});
  /// The same in vectors of up to `bytes`, none of which may reach over the end
  /// of a row.
  SmallVector<Value> loadBy(int64_t bytes, ValueRange mask = {});
  void store(ValueRange words, ValueRange mask = {});
  /// Starts `cp.async` copies of the thread's elements to a buffer.
  void copyAsync(BufferType buffer, Value base);

private:
  /// The position in `elements` of the thread's coordinate plus `constant`.
  Int getOffset(Coord constant);
  /// Whether that element is inside the tensor.
  Int isInside(Coord constant);
  /// The most elements that one access of at most `bytes` can take.
  int64_t getWidth(int64_t bytes);
  /// Whether the view is peeled, and its accesses could be wider than it
  /// promises.
  bool triesVectors();
  /// Whether `width` elements from there on are inside the tensor, and aligned.
  Int isWholeVector(Coord constant, int64_t width);
  /// For a view with patches: where the thread's row plus `constant` lies.
  WindowAccess::Pixel getPatchPixel(int64_t constant);
  SmallVector<Value> loadPeeled();
  void storePeeled(ArrayRef<Value> values);

  Emitter &b;
  const KernelContext &context;
  ViewOp view;
  LayoutAttr layout;
  std::array<Int, 2> thread;
  /// The tensor's memory, as one dimension.
  Value elements;
  Value start, tileInside;
  std::array<Value, 2> strides;
  /// How far the tensor reaches from the thread's coordinate. Null along a
  /// dimension where no tile is ragged.
  std::array<Value, 2> reach;
  /// The thread's coordinate in the tensor, where that may be negative.
  std::array<Value, 2> position;
  /// Gives the rows of a view with a window, in place of their stride and
  /// reach.
  std::optional<WindowAccess> window;
  /// So do the two sides of a patch. `end` is null along a stride of 0.
  struct PatchSide {
    Value first, end, stride;
  };
  SmallVector<PatchSide, 2> patch;
};

/// `GlobalAccess::load` for a tile that is the first operand of a `wgmma`. A
/// thread holds one word of each 16 bytes, so where it can, each of four lanes
/// loads a whole vector instead, and they exchange the words.
SmallVector<Value> loadOperand(Emitter &b, const KernelContext &context,
                               LoadOp op);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_GLOBALACCESS_H
