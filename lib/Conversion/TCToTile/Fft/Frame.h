//===- Frame.h - A kernel and its arguments ---------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_FFT_FRAME_H
#define TC_LIB_CONVERSION_TCTOTILE_FFT_FRAME_H

#include "Tiles.h"
#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include <complex>

namespace mlir::tc::fft {

/// A kernel that is being built, and its launch. Values of the host become its
/// arguments when they are first needed.
class Frame {
public:
  /// The launch will stand at `host`. `b` stands in the kernel from now on.
  Frame(ImplicitLocOpBuilder &host, SymbolTable &symbols, int64_t warps,
        int64_t stages, int64_t cluster);

  /// Opens the loop over all work, with extents of the host, and gives its
  /// indices.
  ValueRange beginWork(ValueRange extents);
  void launch(bool isSerial);

  /// The argument that holds a scalar of the host.
  Value getScalar(Value scalar);
  /// A view of `operand`, in which the chunk's dimensions come last.
  tile::ViewOp getView(Strided operand, const ChunkShape &chunk);
  /// A buffer for `points` that lasts as long as the block.
  Value allocate(int64_t points);
  /// The same, filled with `table` before the block's first work.
  Value getTable(ArrayRef<std::complex<float>> table);

  ImplicitLocOpBuilder &host;
  ImplicitLocOpBuilder b;

private:
  Value addArgument(Value value);

  SymbolTable &symbols;
  tile::KernelOp kernel;
  /// Stands before the loop over the work.
  ImplicitLocOpBuilder setUp;
  SmallVector<Value> arguments;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_CONVERSION_TCTOTILE_FFT_FRAME_H
