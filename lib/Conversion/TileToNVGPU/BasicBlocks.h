//===- BasicBlocks.h - Limits on ptxas's scheduling -------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_BASICBLOCKS_H
#define TC_LIB_CONVERSION_TILETONVGPU_BASICBLOCKS_H

#include "Lowering.h"

namespace mlir::tile {

/// Emits a loop that never repeats. ptxas moves nothing across it.
void endBasicBlock(Emitter &b);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_BASICBLOCKS_H
