//===- Kernel.h - The kernel of a tc.fused ----------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_KERNEL_H
#define TC_LIB_CONVERSION_TCTOTILE_KERNEL_H

#include "Arguments.h"

namespace mlir::tc {

/// Builds the kernels of `op`, to be launched in order: one, or up to three if
/// its K is split. Its schedule is complete.
SmallVector<tile::KernelOp> buildKernels(FusedOp op, StringRef name,
                                         const KernelArguments &arguments);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_KERNEL_H
