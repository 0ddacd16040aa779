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
/// results, and its function allows a further launch. Such a primitive is
/// decomposable, or one for which `isCombined` holds.
bool canSplitIntoPartials(GroupOp group, DimSet swept,
                          function_ref<bool(Operation *)> isCombined = {});

/// Gives the results of some primitives from their partial results, which lie
/// along the dimension `part`.
using PartialsCombiner = function_ref<SmallVector<Value>(
    ImplicitLocOpBuilder &, ArrayRef<Operation *>, ValueRange, int64_t part)>;

/// Makes them give `count` partial results. `group` is on memrefs. Returns the
/// new group after it, whose schedule is still to be completed. Without
/// `combine`, it applies each primitive again.
GroupOp splitIntoPartials(GroupOp group, DimSet swept, OpFoldResult count,
                          PartialsCombiner combine = {});

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_PARTIALS_H
