//===- Partials.h - Reductions over several blocks --------------*- C++ -*-===//
//
// A reduction that one block would not finish, or not quickly, becomes two
// groups. The first keeps the work, and gives a partial result for each part of
// the reduced dimensions. The second combines those in a fixed order:
//
//   mean = reduce(f(x) along n) / count
//
//   parts = reduce(f(x) along n onto p)       p has one position for each block
//   mean  = reduce(parts along p) / count
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_PARTIALS_H
#define TC_DIALECT_TC_SCHEDULING_PARTIALS_H

#include "tc/Dialect/TC/IR/GroupDims.h"

namespace mlir::tc {

/// Whether the primitives of `group` that sweep `swept` can give partial
/// results, and its function allows a further launch.
bool canSplitIntoPartials(GroupOp group, DimSet swept);

/// Makes them give `count` partial results. `group` is on memrefs. Returns the
/// new group after it, whose schedule is still to be completed.
GroupOp splitIntoPartials(GroupOp group, DimSet swept, OpFoldResult count);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_PARTIALS_H
