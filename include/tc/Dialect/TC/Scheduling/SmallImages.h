//===- SmallImages.h - Tiles that end with an image -------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H
#define TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// For a channels-first result with so few `positions` in an image that tiles
/// which end with it are partly padding: whether those are still estimated to
/// beat one GEMM for all images and a pass that transposes its result.
bool repaysTilesPerImage(ConvOp op, int64_t positions);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H
