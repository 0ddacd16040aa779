//===- Fft.h - What may share an FFT's kernel -------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_FUSION_FFT_H
#define TC_DIALECT_TC_FUSION_FFT_H

#include "tc/Dialect/TC/Utils/Fused.h"

namespace mlir::tc {

/// Whether the producer of `input` can merge into `consumer`, when one of the
/// two has a `tc.dft`.
bool canFuseWithTransforms(FusedOp consumer, Mapped input);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_FFT_H
