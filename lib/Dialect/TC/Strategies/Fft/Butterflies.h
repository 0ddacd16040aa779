//===- Butterflies.h - The arithmetic of one stage --------------*- C++ -*-===//
//
// The rows of a stage's tiles are its butterflies. The two kinds differ only in
// how the points of a butterfly lie along the columns, and in what they
// compute.
//
//     kind            tiles of points    columns of each    a row belongs to
//     in registers    r                  1                  one thread
//     MMA, f32        2                  r / 2              four lanes
//     MMA, f16        r / 4              4                  four lanes
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H

#include "Frame.h"

namespace mlir::tc::fft {

class Butterflies {
public:
  /// One tile of their points.
  struct Slot {
    /// Which point of its butterfly each element is.
    Index point;
    /// Which elements are points; null if all are.
    Value mask = {};
  };

  virtual ~Butterflies() = default;
  virtual SmallVector<Slot> getInputs() const = 0;
  virtual SmallVector<Slot> getOutputs() const = 0;
  /// From the tiles of the inputs to those of the outputs, times their twiddle
  /// factors. `getTwiddleIndex` gives the j of each row, in a tile of any
  /// shape. If the plan pairs rows, both have that of the leading one.
  virtual SmallVector<Complex>
  transform(ArrayRef<Complex> points,
            function_ref<Int(Coord)> getTwiddleIndex) const = 0;
};

/// A thread has the rows g and g + 8 of an MMA. These give the number of a
/// row's pair, and whether it is the first of the two.
inline Int getPair(Int row) { return row / 16 * 8 + row % 8; }
inline Value leadsPair(Int row) { return (row & 8).equals(0); }

/// The twiddle indices of `stage`, padded so that a table's rows stay aligned.
inline int64_t getPaddedSpan(const Stage &stage) {
  return llvm::alignTo(stage.span, kWavefrontBytes / kVectorBytes);
}

/// Each builds what all steps of `stage` share, where the kernel stands. The
/// twiddle indices of a `twin` with the same radix follow its padded span.
std::unique_ptr<Butterflies>
makeRegisterButterflies(Frame &kernel, const BlockPlan &plan,
                        const Stage &stage, bool inverse, const Stage *twin);
std::unique_ptr<Butterflies> makeMatrixButterflies(Frame &kernel,
                                                   const BlockPlan &plan,
                                                   const Stage &stage,
                                                   bool inverse);

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_BUTTERFLIES_H
