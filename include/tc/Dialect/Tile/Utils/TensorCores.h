//===- TensorCores.h - What Tensor Cores multiply ---------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_TENSORCORES_H
#define TC_DIALECT_TILE_UTILS_TENSORCORES_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::tile {

/// Fails unless `chip` multiplies elements of `a` by elements of `b`. The error
/// names the chips that do.
llvm::Error checkOperands(const tc::Chip &chip, Type a, Type b);
llvm::Error checkOperands(MmaOp mma);

/// Whether MMAs on `operand` are `wgmma`s, and not `mma.sync`s.
bool usesWgmma(const tc::Chip &chip, Type operand);
bool usesWgmma(MmaOp mma);

/// Whether `wgmma` and `ldmatrix` can transpose elements of `operand`.
bool isTransposable(Type operand);

/// Whether `mma` alone uses a value that `loop` carries, and gives the next.
bool accumulatesIn(MmaOp mma, LoopLikeOpInterface loop);

/// An MMA that the contents of a buffer reach.
struct OperandUse {
  MmaOp mma;
  /// 0 for A, and 1 for B.
  unsigned index;
  /// Whether the buffer's rows run along K.
  bool isKMajor;
};

/// The MMAs that take `buffer`, as it is or by way of registers.
SmallVector<OperandUse> getOperandUses(Value buffer);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_TENSORCORES_H
