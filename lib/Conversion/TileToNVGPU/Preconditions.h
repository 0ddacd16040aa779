//===- Preconditions.h - What can be lowered --------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_PRECONDITIONS_H
#define TC_LIB_CONVERSION_TILETONVGPU_PRECONDITIONS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// Fails, naming the pass that is missing, unless `kernel` is ready to become
/// code for one thread. The patterns themselves cannot fail.
LogicalResult checkReadyToLower(KernelOp kernel);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_PRECONDITIONS_H
