//===- Collapse.h - Fusing across reshapes ----------------------*- C++ -*-===//
//
// An elementwise op means the same with neighbouring dimensions merged. These
// steps of `tc-fuse` use that to get a reshape out from between two ops. Each
// says whether it changed anything.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_COLLAPSE_H
#define TC_DIALECT_TC_FUSION_COLLAPSE_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Turns f(expand(product)) into expand(f(product)), as front ends emit the
/// former for a linear layer on a batch of sequences.
bool moveAboveExpand(FusedOp op);

/// Merges the dimensions along which `op` repeats a reduction's result, so that
/// they are one row, as they are for the reduction.
bool collapseIntoRow(FusedOp op);

/// Turns reduce(collapse(f(x))) into reduce(f(collapse(x))).
bool moveAboveCollapse(FusedOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_COLLAPSE_H
