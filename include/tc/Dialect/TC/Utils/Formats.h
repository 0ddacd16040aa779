//===- Formats.h - Number formats of products -------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_FORMATS_H
#define TC_DIALECT_TC_UTILS_FORMATS_H

#include "tc/Target/Chip.h"

#include "mlir/IR/Types.h"

namespace mlir::tc {

/// The type in which products of `operand` are summed: f32, f64 or i32.
Type getAccumulatorType(Type operand);

/// Whether a kernel can take such an operand only with K as its last dimension.
bool needsKMajor(const Chip &chip, Type operand);

/// Whether a kernel is much slower with any other operand of this type.
bool prefersKMajor(const Chip &chip, Type operand);

/// Whether Tensor Cores would lose too much in a long sum of such products.
/// Each step along K then starts from zero, and is added to the total in true
/// f32.
bool needsPartialSums(Type operand, bool splitF32);

/// The longest such step.
inline constexpr int64_t kMaxPartialSumDepth = 128;

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_FORMATS_H
