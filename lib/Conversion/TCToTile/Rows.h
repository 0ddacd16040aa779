//===- Rows.h - The kernels of a tc.fused that reduces ----------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_ROWS_H
#define TC_LIB_CONVERSION_TCTOTILE_ROWS_H

#include "Arguments.h"

namespace mlir::tc {

/// Like `buildKernels`. Unless the length of the rows is a constant, it is the
/// extra argument, an `i32`.
tile::KernelOp buildRowKernel(FusedOp op, StringRef name,
                              const KernelArguments &arguments);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_ROWS_H
