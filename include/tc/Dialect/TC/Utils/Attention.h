//===- Attention.h - The parts of an attention group ------------*- C++ -*-===//
//
// The forward pass and both halves of the backward pass have one form. A block
// keeps a tile of `rows`, and walks through the tiles of `columns`. Each step
// makes tiles of scores, turns them into weights by elementwise ops, and adds
// the products of those and some values to its accumulators:
//
//               rows      columns   tc.scores       tc.attend
//     forward   queries   keys      Q·Kᵀ            softmax(S)·V
//     dQ        queries   keys      Q·Kᵀ, dO·Vᵀ     dS·K, P·K
//     dK, dV    keys      queries   K·Qᵀ, V·dOᵀ     dSᵀ·Q, Pᵀ·dO
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_ATTENTION_H
#define TC_DIALECT_TC_UTILS_ATTENTION_H

#include "tc/Dialect/TC/IR/GroupDims.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

/// A group with a `tc.scores`.
class Attention {
public:
  explicit Attention(GroupOp group);

  /// Fails, saying why, unless the group has that form.
  llvm::Error check() const;

  /// An operand of a product, whose tiles hold all of `depth`.
  struct Operand {
    Value value;
    unsigned depth;

    CacheOp getCache() const { return value.getDefiningOp<CacheOp>(); }
    /// Null if it is computed.
    BlockArgument getInput() const;
    bool operator==(const Operand &) const = default;
  };
  static Operand getLhs(ScoresOp product);
  static Operand getRhs(ScoresOp product);
  static Operand getValues(AttendOp sum);
  /// Those that stay in shared memory, and those that each step fetches.
  SmallVector<Operand> getResident() const;
  SmallVector<Operand> getStreamed() const;

  static bool isTotal(Operation *op);
  /// The sums, and the totals of each row. The weights are their first
  /// operands.
  SmallVector<PrimitiveOpInterface> getTotals() const;
  /// What the steps compute with elementwise ops.
  SetVector<Value> getWeightsSlice() const;
  /// What a result's epilogue computes, down to the totals.
  SetVector<Value> getEpilogueSlice(unsigned result) const;
  /// The dimension along the columns of a result's tile, if it has any.
  std::optional<unsigned> getWidthDim(unsigned result) const;
  /// The dimensions that the blocks share out: batches, rows and parts.
  DimSet getWorkDims() const;
  /// The dimension of the partial results, if the group gives such.
  std::optional<unsigned> getPartDim() const;

  Type getElementType() const;
  /// Whether each product is made of six in bf16.
  bool splitsF32() const;

  GroupOp group;
  GroupDims dims;
  SmallVector<ScoresOp, 2> products;
  SmallVector<AttendOp, 2> sums;
  /// Any of these may be null.
  SoftmaxMaxOp softmaxMax;
  SoftmaxSumOp softmaxSum;
  SoftmaxMeanOp softmaxMean;
  /// The sum of weights that have no softmax.
  ReduceOp rowSum;
  CacheOp cache;
  unsigned rows, columns;
  /// The dimensions that a block walks through. The last is `columns`.
  SmallVector<int64_t, 2> walked;
  /// The factor of the softmax, or null if the weights are used as they are.
  FloatAttr softmax;

private:
  llvm::Error checkMembers() const;
  llvm::Error checkOperand(Operand operand, unsigned along, DimSet lacks) const;
  llvm::Error checkResults() const;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_ATTENTION_H
