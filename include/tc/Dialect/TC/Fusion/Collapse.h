//===- Collapse.h - Fusing across reshapes ----------------------*- C++ -*-===//
//
// An elementwise op means the same with neighbouring dimensions merged. These
// steps of `tc-fuse` use that to get a reshape out from between two ops.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_COLLAPSE_H
#define TC_DIALECT_TC_FUSION_COLLAPSE_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Takes one such step for `op`, and returns whether there was one.
bool moveReshape(GroupOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_COLLAPSE_H
