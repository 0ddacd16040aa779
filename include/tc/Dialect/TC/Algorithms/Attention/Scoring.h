//===- Scoring.h - From a product to a masked score -------------*- C++ -*-===//
//
// The groups of one attention op all have the dimensions below. The query heads
// that share a KV head are a dimension of their own, so K and V need no copy.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_ATTENTION_SCORING_H
#define TC_DIALECT_TC_ALGORITHMS_ATTENTION_SCORING_H

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/Utils/Real.h"

namespace mlir::tc {

class Scoring {
public:
  enum Dim : int64_t {
    Batch,
    KvHead,
    /// The query head among those of its KV head.
    Member,
    Query,
    Key,
    /// The head size of Q and K, and that of V.
    Depth,
    Width,
    /// With a page table: a page, a slot in it, and an entry of the table.
    Page,
    Slot,
    Entry
  };

  Scoring(ImplicitLocOpBuilder &b, AttentionOp op);
  Scoring(ImplicitLocOpBuilder &b, AttentionBackwardOp op);

  //===--------------------------------------------------------------------===//
  // Around a group
  //===--------------------------------------------------------------------===//

  /// The dimensions of a tensor that has a row for each query, or for each key.
  SmallVector<int64_t> getQueryDims(ArrayRef<int64_t> rest = {}) const;
  SmallVector<int64_t> getKeyDims(Dim last) const;
  /// The dimension along which a tile of queries runs.
  Dim getQueryAxis() const;

  /// A group with results of `elements` along `resultDims`.
  GroupOp createGroup(ArrayRef<Type> elements,
                      ArrayRef<SmallVector<int64_t>> resultDims,
                      function_ref<SmallVector<Value>()> body);
  /// Such a result for each query, with its heads in one dimension again.
  Value joinHeads(Value tensor, Type type);

  //===--------------------------------------------------------------------===//
  // In a group
  //===--------------------------------------------------------------------===//

  /// The element of a new input.
  Value read(Value tensor, ArrayRef<int64_t> dims);
  /// The same for a tensor whose first sizes are Q's batch, heads and length.
  Value readForQuery(Value tensor, ArrayRef<int64_t> rest = {});
  /// Lk as an `i32`, or what `lengths` makes of it.
  Value getLength();

  /// Applies the soft cap and the score function to a scaled score.
  Value modify(tile::Real score);
  /// Applies the mask, and -∞ wherever the positions say so.
  Value mask(tile::Real score);

  /// Whether `modify` and `mask` may do more than select.
  bool changesScores() const { return softcap || mayShiftScores(); }
  /// Whether they may add any number to a score.
  bool mayShiftScores() const;
  float getScale() const { return scale; }
  bool isTf32() const { return tf32; }

private:
  template <typename OpT>
  void describe(OpT op);
  tile::Int getIndex(Dim dim);
  tile::Int getHead();
  tile::Int getQuery();
  Value readMask();

  ImplicitLocOpBuilder &b;
  SmallVector<Value> sizes;
  Value maskTensor, lengths, pages;
  Block *function = nullptr;
  float scale = 1;
  std::optional<float> softcap;
  bool tf32 = false, isLowerRight = false;
  /// The columns that are kept before and after the diagonal; -1 for all.
  int64_t before = -1, after = -1;
  /// The query heads of a KV head.
  int64_t members = 1;
  /// If few queries would leave a tile empty, those of all members are the rows
  /// of one matrix. This is then their number in each member, and otherwise 0.
  int64_t packedQueries = 0;
  /// Lq and Lk, as `i32` values of the host.
  Value queries, keys;
  /// What `getLength` gave in this group.
  Value length;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_ATTENTION_SCORING_H
