//===- Lookups.h - Fusing through index arithmetic --------------*- C++ -*-===//
//
// A group's maps only permute and broadcast. Any other data movement becomes
// indexing, by which a group computes each element from where it came from:
//
//     concat(a, b)[j]   is   j < n ? a[j] : b[j - n]
//     pad(x)[j]         is   j - low < n ? x[j - low] : value
//     slice(x)[j]       is   x[offset + j * step]
//     f(x)[i]           is   f(x[i])
//
// Such a group then joins its consumer like any other. These steps of `tc-fuse`
// come after the merges, when it is known which pieces a GEMM or a reduction
// stores straight into their place. None of them adds a launch.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_LOOKUPS_H
#define TC_DIALECT_TC_FUSION_LOOKUPS_H

#include "tc/Dialect/TC/Fusion/Overheads.h"

namespace mlir::tc {

/// Takes all such steps in `function`, and returns whether there was one.
bool fuseByIndexing(Operation *function, Overheads &overheads);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_LOOKUPS_H
