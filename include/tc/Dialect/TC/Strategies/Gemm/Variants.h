//===- Variants.h - A GEMM of a dynamic size --------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_VARIANTS_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_VARIANTS_H

#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

namespace mlir::tc {

/// For the first of M, N and the batch that is dynamic. There are none if the
/// schedule has a tile or warps, which hold at every size.
Variants specializeGemm(const Gemm &gemm);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_VARIANTS_H
