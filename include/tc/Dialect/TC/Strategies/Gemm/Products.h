//===- Products.h - The K loop of a matrix product --------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_GEMM_PRODUCTS_H
#define TC_DIALECT_TC_STRATEGIES_GEMM_PRODUCTS_H

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {

/// A or B, if it is no prologue.
KernelOperand getFetched(GroupKernel &kernel, const Gemm &gemm, unsigned index);

/// An accumulator for products of `operand`.
Value getZeroSum(ImplicitLocOpBuilder &b, tile::Coord shape, Type operand);

/// Emits `sums = step(index, sums)` for `count` indices from 0.
using SumStep = function_ref<SmallVector<Value>(Value index, ValueRange sums)>;
SmallVector<Value> accumulate(ImplicitLocOpBuilder &b, Value count,
                              ValueRange sums, SumStep step);

/// How one block sums over K.
struct Summation {
  ScheduleAttr schedule;
  const Gemm &gemm;
  /// Which of the schedule's parts of K the block has. Null if it has all.
  Value part = {};

  bool roundsToTf32(Type operand) const {
    return operand.isF32() && !gemm.splitsF32();
  }

  /// The sums of the block's share of `steps`, for so many `products`. The last
  /// part may go beyond those, where views give zeros.
  SmallVector<Value> emitLoop(ImplicitLocOpBuilder &b, Value steps,
                              Type operand, size_t products,
                              SumStep step) const;

  /// The tile of a B for one step, as `emitStep` takes it. `indices` end with
  /// the step along K and the column.
  Value fetchB(ImplicitLocOpBuilder &b, KernelOperand operand,
               SmallVector<Value> indices) const;

  /// One such step: adds `lhs` times each of `rhs` to `totals`. Each is a
  /// buffer, or a tile in registers, which with a swap is transposed already.
  /// `lowRhs` is the low part of the only `rhs`, if 3xTF32 has that already.
  SmallVector<Value> emitStep(ImplicitLocOpBuilder &b, Value lhs,
                              ValueRange rhs, ValueRange totals,
                              Value lowRhs = {}) const;
};

/// Emits the loop along K for the tile of `scope`, and returns the accumulator
/// of each contraction. Batches broadcast as in NumPy.
SmallVector<Value> emitProducts(TileScope &scope, const Summation &summation);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_GEMM_PRODUCTS_H
