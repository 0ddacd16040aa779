//===- Placement.h - How a kernel obeys tc.place ----------------*- C++ -*-===//
//
// The view of a placed result has a further batch dimension for each offset,
// along which it holds the slice at every offset that is in bounds. The offset
// is then one more index of the store, and the view's bounds guard it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_PRIMITIVES_PLACEMENT_H
#define TC_DIALECT_TC_PRIMITIVES_PLACEMENT_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc {

/// Puts those dimensions, if there are any, before the others of `view`.
void addPositionDims(ImplicitLocOpBuilder &host, GroupOp group, unsigned result,
                     Strided &view);
/// The indices along them.
SmallVector<Value> emitPosition(TileScope &scope, unsigned result);

void attachPlacementModels(MLIRContext &context);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_PRIMITIVES_PLACEMENT_H
