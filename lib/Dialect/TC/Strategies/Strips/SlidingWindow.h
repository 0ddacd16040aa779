//===- SlidingWindow.h - What passes from step to step ----------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_STRIPS_SLIDINGWINDOW_H
#define TC_LIB_DIALECT_TC_STRATEGIES_STRIPS_SLIDINGWINDOW_H

#include "tc/Dialect/TC/Emission/GroupKernel.h"
#include "tc/Dialect/TC/Scheduling/StripProblem.h"

namespace mlir::tc {

/// The strip of one block.
struct Strip {
  const Gemm &gemm;
  const StripProblem &problem;
  GroupKernel &kernel;
  /// The pixels and the output channels of a tile.
  tile::Coord shape;
  /// The numbers of its image, and of its tile along a row and the channels.
  Value image, across, column;

  /// The filter, along its rows, its columns and then `last`.
  KernelOperand getFilter(std::array<unsigned, 2> last) const;
};

/// The arithmetic of a strip. It builds at the kernel's builder, and loads its
/// weights when it is created.
class SlidingWindow {
public:
  virtual ~SlidingWindow() = default;

  /// Copies the strip's part of an image row to a buffer, and returns that. A
  /// row outside the image gives zeros.
  virtual Value copyRow(Value row) = 0;
  /// The tiles that the first step starts with.
  virtual SmallVector<Value> start() = 0;
  /// Takes in the buffers of a step's new rows, and returns the tiles that the
  /// next step starts with.
  virtual SmallVector<Value> slide(ValueRange rows, ValueRange carried) = 0;
  /// After that: the sums of the result's row that is now complete.
  virtual Value getSums() = 0;
};

/// A power of two of equal tiles, side by side.
Value concatenate(ImplicitLocOpBuilder &b, ArrayRef<Value> tiles);

/// For a depthwise or a grouped convolution.
std::unique_ptr<SlidingWindow> createPartialSums(const Strip &strip);
/// For folded taps. The space has each channels-last image row as one run.
std::unique_ptr<SlidingWindow> createFoldedWindow(const Strip &strip);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_STRIPS_SLIDINGWINDOW_H
