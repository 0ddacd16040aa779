//===- InlinePtx.h - Instructions that MLIR lacks ---------------*- C++ -*-===//
//
// What other libraries need of `TileToNVGPU/InlinePtx.cpp`, the only place
// where the compiler spells PTX.
//
//===----------------------------------------------------------------------===//

#ifndef TC_CONVERSION_INLINEPTX_H
#define TC_CONVERSION_INLINEPTX_H

#include "mlir/IR/Builders.h"

namespace mlir::tile {

/// The quotient or remainder of two `i32`s. As assembly, LLVM can neither
/// narrow it, nor assume that the zeros which pad a tile are never its divisor.
Value emitDivision32(ImplicitLocOpBuilder &b, Value x, Value y, bool isSigned,
                     bool remainder);

} // namespace mlir::tile

#endif // TC_CONVERSION_INLINEPTX_H
