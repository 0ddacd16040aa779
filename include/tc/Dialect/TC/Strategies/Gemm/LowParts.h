//===- LowParts.h - The operands of 3xTF32 ----------------------*- C++ -*-===//
//
// 3xTF32 multiplies the high and the low parts of its operands. `wgmma` takes B
// from shared memory only, so a K step reads B, splits it, writes the low part
// back and waits for all warps. Each row of tiles repeats that. With many rows,
// a launch before the GEMM stores the low parts in the group's scratch memory
// instead, and TMA fetches them beside B. The results are the same.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_LOWPARTS_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_LOWPARTS_H

#include "tc/Dialect/TC/Emission/GroupKernel.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

#include <limits>

namespace mlir::tc {

inline constexpr double kLargestF32 = std::numeric_limits<float>::max();

/// What Tensor Cores read of an f32, and what they ignore. An infinity is all
/// in the low part. A NaN is in both, and quiet, so that Tensor Cores see it.
struct Tf32Parts {
  Value high, low;
};
/// `operand` is a buffer, or a tile in registers.
Tf32Parts splitForTf32(ImplicitLocOpBuilder &b, Value operand);

/// The scratch memory for the low parts of B, which is N x K with aligned rows.
/// It is null unless the GEMM's schedule splits B once.
MemRefType getLowPartsType(const Gemm &gemm);
/// Whether the group of `gemm` has that memory.
bool hasLowParts(const Gemm &gemm);
/// That memory, as an operand of `kernel` that takes the place of B.
KernelOperand getLowParts(GroupKernel &kernel);

/// Emits the work of the kernel that stores the low parts of `rhs` there.
void storeLowParts(GroupKernel &kernel, const KernelOperand &rhs);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_LOWPARTS_H
