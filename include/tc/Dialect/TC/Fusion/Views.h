//===- Views.h - Reading and writing through views --------------*- C++ -*-===//
//
// A transpose merges into the group beside it, but a reshape or a slice between
// the two hides it from the rule. Attention meets that on each side: heads are
// slices of a packed projection, and grouped heads are a reshape. Unlike a GEMM
// it has no prologue, so each such transpose would be a launch.
//
//     attend(expand(transpose(x)))       is   attend(expand(x)), by another map
//     transpose(collapse(attend(...)))   is   collapse(transpose(attend(...)))
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_VIEWS_H
#define TC_DIALECT_TC_FUSION_VIEWS_H

#include "mlir/IR/Block.h"

namespace mlir::tc {

/// Takes those steps for each group of `block` that fetches its operands and is
/// no GEMM. Its look-ups at plain positions become inputs too, which a kernel
/// loads as whole tiles. This comes before the merges of `tc-fuse`.
void bypassViews(Block &block);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_VIEWS_H
