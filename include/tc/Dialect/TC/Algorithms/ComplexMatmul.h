//===- ComplexMatmul.h - A complex product as real ones ---------*- C++ -*-===//
//
// Tensor Cores multiply real numbers. With the parts of the operands side by
// side along K, each part of the result is one real product:
//
//     A' = | Ar  Ai |        S = |  Bi |        Im D = A' · S[0 : 2K]
//                                |  Br |        Re D = A' · S[K : 3K]
//                                | -Bi |
//
// The two share A', so `tc-fuse` makes them one kernel, whose epilogue joins
// the parts. These are the four products of the definition. Three would do, but
// their sums of parts would round, and cancel in the imaginary part.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_COMPLEXMATMUL_H
#define TC_DIALECT_TC_ALGORITHMS_COMPLEXMATMUL_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Replaces `op`, which has complex operands, by elementwise groups and two
/// real `tc.matmul`s with its precision and its schedule.
void splitComplexMatmul(MatmulOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_COMPLEXMATMUL_H
