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

/// The name in PTX of the elements of an operand or an accumulator.
StringRef getPtxType(MmaOp op, unsigned operand);

/// One `mma.sync` of 16 rows on the types of `op`. Returns the new accumulator.
SmallVector<Value> emitMmaSync(Emitter &b, MmaOp op, ValueRange lhs,
                               ValueRange rhs, ValueRange acc);

/// One `wgmma` on the types of `op`, with A in four `i32`s. Returns the new
/// accumulator.
SmallVector<Value> emitWgmmaFromRegisters(Emitter &b, MmaOp op,
                                          NVVM::MMAShapeAttr shape,
                                          ValueRange lhs, Value descriptorB,
                                          bool transposeB, ValueRange acc,
                                          bool accumulate);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_INLINEPTX_H
