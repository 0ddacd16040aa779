//===- Concatenation.h - Products that share only A -------------*- C++ -*-===//
//
// Q, K and V are products of one A with Bs of any widths. As one group they
// have M and K in common, and each has its own N:
//
//   %q = tc.contract %x, %wq along [k]      (m, n0)
//   %k = tc.contract %x, %wk along [k]      (m, n1)
//   %v = tc.contract %x, %wv along [k]      (m, n2)
//
// Their kernel is that of one GEMM with the Bs side by side, though no B is
// copied. Its work runs over the tiles of all products, and branches to the K
// loop and the epilogue of the one that has the tile:
//
//   column of tiles   0   1   2   3 | 4 | 5
//   product           Q   Q   Q   Q | K | V
//
// So a tile is as large as that of a single product, and only the last wave of
// all is partly filled.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_CONCATENATION_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_CONCATENATION_H

#include "tc/Dialect/TC/Utils/Gemm.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

/// Fails, saying why, unless one kernel can hold the concatenated products.
llvm::Error checkConcatenation(const Gemm &gemm);

/// The clocks that they lose by having one schedule. It fails if they have
/// none.
llvm::Expected<double> estimateConcatenation(const Gemm &gemm);

/// The number of the result that `product` gives.
unsigned getResultOf(const Gemm &product);

/// Fusion sees no strides. This gives each product of a group on memrefs a
/// group of its own again, if they turn out to lie too differently to share the
/// buffers of a kernel.
void separateUnlikeProducts(GroupOp group);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_CONCATENATION_H
