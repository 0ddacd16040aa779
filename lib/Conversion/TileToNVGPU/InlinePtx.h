//===- InlinePtx.h - Instructions that MLIR lacks ---------------*- C++ -*-===//
//
// This is the only place where the compiler spells PTX.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_INLINEPTX_H
#define TC_LIB_CONVERSION_TILETONVGPU_INLINEPTX_H

#include "Lowering.h"

namespace mlir::tile {

/// Ties each value to this point of the program, at no cost. `wgmma`'s fence
/// and wait have no operands, so LLVM could otherwise move arithmetic across
/// them.
SmallVector<Value> pin(Emitter &b, ValueRange values);

/// One `wgmma` with A in registers, four `i32`s. Returns the new accumulator.
SmallVector<Value> emitWgmmaFromRegisters(Emitter &b, NVVM::MMAShapeAttr shape,
                                          NVVM::WGMMATypes type, ValueRange a,
                                          Value descriptorB, bool transposeB,
                                          ValueRange acc, bool accumulate);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_INLINEPTX_H
