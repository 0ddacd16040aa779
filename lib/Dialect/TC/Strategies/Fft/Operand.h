//===- Operand.h - A tensor that a kernel reads or writes -------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_OPERAND_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_OPERAND_H

#include "Frame.h"

namespace mlir::tc::fft {

/// A tensor as a kernel reaches it: by gathers and scatters at the positions of
/// a chunk. Those that exist must be inside it.
class Operand {
public:
  /// `tensor` in global memory. If real points are packed along `packedDim`,
  /// both of a pair move at once where the tensor allows it.
  Operand(Frame &kernel, const Strided &tensor,
          std::optional<unsigned> packedDim = std::nullopt);

  /// The part of `tensor` that the block of `plan` needs, which is copied to
  /// shared memory here. `work` numbers that part along each dimension.
  static Operand fetch(Frame &kernel, const Strided &tensor,
                       const BlockPlan &plan, ArrayRef<Value> work);

  Numbers load(const Chunk &chunk, Type element) const;
  void store(Numbers points, const Chunk &chunk) const;

private:
  explicit Operand(Frame &kernel) : kernel(&kernel) {}
  Int getOffsets(const Chunk &chunk) const;
  bool movesPairs(const Chunk &chunk) const { return hasPairs && chunk.half; }

  Frame *kernel;
  /// A view or a buffer.
  Value memory;
  /// Scalars of the type of its offsets: that of position 0, and the strides.
  Value start;
  SmallVector<Value> strides;
  bool hasPairs = false;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_OPERAND_H
