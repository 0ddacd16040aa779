//===- Matmul.h - The algorithm of tc.matmul --------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_MATMUL_H
#define TC_LIB_CONVERSION_TCTOTILE_MATMUL_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

/// Builds a kernel on A, B and the result that follows the schedule of `op`.
tile::KernelOp buildMatmulKernel(MatmulOp op, StringRef name,
                                 TypeRange memrefs);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_MATMUL_H
