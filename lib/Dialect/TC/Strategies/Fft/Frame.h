//===- Frame.h - A kernel and its arguments ---------------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H

#include "Tiles.h"
#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include <complex>

namespace mlir::tc::fft {

/// The kernel of some passes of a transform.
class Frame : public KernelFrame {
public:
  Frame(LaunchSite &site, ScheduleAttr schedule, int64_t warps, int64_t stages,
        int64_t cluster);

  /// Opens the loop over all work, with extents of the host, and gives its
  /// indices.
  ValueRange beginWork(ValueRange extents);

  /// A view of `operand`, in which the chunk's dimensions come last.
  tile::ViewOp getView(Strided operand, const ChunkShape &chunk);
  /// A buffer for `points` that lasts as long as the block.
  Value allocate(int64_t points);
  /// The same, filled with `table` before the block's first work.
  Value loadTable(ArrayRef<std::complex<float>> table);

private:
  /// Stands before the loop over the work.
  ImplicitLocOpBuilder setUp;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H
