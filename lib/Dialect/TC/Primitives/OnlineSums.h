//===- OnlineSums.h - Sums about a total that is not yet known --*- C++ -*-===//
//
// The sums of a softmax and of a variance subtract an earlier total from their
// terms, so each would need a further loop over a long row. But both can be
// taken about any pivot p, and moved to the centre c once that is known:
//
//   Σ exp(x - c) = exp(p - c) Σ exp(x - p)
//   Σ (x - c)²   = Σ (x - p)² + 2 (p - c) Σ (x - p) + n (p - c)²
//
// So they join the loop of the maximum, or of the mean. Each element of the
// tile has a pivot of its own, which keeps barriers out of that loop.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_PRIMITIVES_ONLINESUMS_H
#define TC_LIB_DIALECT_TC_PRIMITIVES_ONLINESUMS_H

#include "tc/Dialect/TC/Emission/TileScope.h"

namespace mlir::tc {

class OnlineSum {
public:
  /// The sums that can join the loop of `leader`, which is one of `siblings`.
  static SmallVector<OnlineSum, 1> find(TileScope &scope, ReduceOp leader,
                                        ArrayRef<ReduceOp> siblings);

  /// The reduction whose loop `op` may be able to join, or null.
  static ReduceOp findLeader(const GroupDims &dims, ReduceOp op);

  /// Takes in one step of `sweep`, in which the leader combines `terms` with
  /// the tile `total` that it carries.
  void accumulate(Sweep &sweep, DimSet along, Value terms, Value total);
  /// After the loop, with the siblings bound in `scope`: a tile whose elements
  /// add up to the sum.
  Value finish(Sweep &sweep, TileScope &scope) const;

  ReduceOp getOp() const { return op; }

private:
  enum class Kind { Exponentials, Squares };

  OnlineSum(ReduceOp op, ReduceOp leader, Kind kind, Value centre, double rate)
      : op(op), leader(leader), kind(kind), centre(centre), rate(rate) {}
  static std::optional<OnlineSum> match(const GroupDims &dims, ReduceOp op,
                                        ReduceOp leader);
  void addExponentials(Sweep &sweep, DimSet along, Value terms, Value total);
  void addSquares(Sweep &sweep, DimSet along, Value terms);

  ReduceOp op, leader;
  Kind kind;
  Value centre;
  /// An exponential is 2 to the power of `rate` (x - c).
  double rate;
  /// What the loop carries.
  SmallVector<Value, 4> state;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_PRIMITIVES_ONLINESUMS_H
