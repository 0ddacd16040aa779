//===- Segments.h - A region between its transforms -------------*- C++ -*-===//
//
// The `tc.dft`s cut the region of a `tc.fused` into segments. Each ends in a
// transform or in the terminator, and has a shape of its own, since a real
// transform changes a size.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_IR_SEGMENTS_H
#define TC_DIALECT_TC_IR_SEGMENTS_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// The ends of the segments that use `value`.
SmallVector<Operation *> getSegmentEnds(Value value);

/// The end of the first segment of `op`.
Operation *getFirstSegmentEnd(FusedOp op);

/// The positions of the segment that ends in `end`.
SmallVector<int64_t> getSegmentShape(Operation *end);

/// Fails unless the transforms of `op` are a chain whose sizes fit together.
LogicalResult verifySegments(FusedOp op);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_IR_SEGMENTS_H
