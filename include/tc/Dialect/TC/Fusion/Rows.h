//===- Rows.h - Fusing ops that use positions -------------------*- C++ -*-===//
//
// An elementwise region means the same wherever it is moved. One that has a
// `tc.index` or a `tc.reduce` names dimensions, which must be found again in
// the op that it joins.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_ROWS_H
#define TC_DIALECT_TC_FUSION_ROWS_H

#include "tc/Dialect/TC/Utils/Fused.h"

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace mlir::tc {

/// Whether positions allow the producer of `input` to merge into `consumer`.
bool canSharePositions(FusedOp consumer, Mapped input);

/// Readies `consumer` for that merge. The result maps its positions to all of
/// the producer's, with the row that either reduces away.
AffineMap sharePositions(FusedOp consumer, Mapped input);

/// The neighbouring dimensions of `consumer`, if there are several, that
/// together are the row which the producer of `input` reduces.
ReassociationIndices findSplitRow(FusedOp consumer, Mapped input);

/// Rewrites an op of the producer, which now stands in the consumer, for that
/// map. Returns what gives its results.
Operation *renumber(Operation *op, AffineMap map);

/// `input`, with 0 as the index of each size of 1.
Mapped withoutUnitDims(Mapped input);

/// Reads a reduction's result through the reshapes that add or drop sizes of 1,
/// as front ends write `keepdim`.
bool foldUnitReshape(FusedOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_ROWS_H
