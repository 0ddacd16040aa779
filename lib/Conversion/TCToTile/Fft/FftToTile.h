//===- FftToTile.h - The kernels of a Fourier transform ---------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_FFT_FFTTOTILE_H
#define TC_LIB_CONVERSION_TCTOTILE_FFT_FFTTOTILE_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// Builds a kernel for each pass of the transforms of `op`, and launches them
/// before it. `scalars` are what its region takes from the host.
LogicalResult convertTransforms(FusedOp op, ValueRange scalars,
                                SymbolTable &symbols);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_FFT_FFTTOTILE_H
