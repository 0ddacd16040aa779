//===- Extents.h - Dynamic sizes as products of symbols ---------*- C++ -*-===//
//
// Front ends compute one size in many ways. Here each is a number times some
// symbols, so that the `8 * %n` of a reshape can be compared with, and divided
// by, the `%n` of the tensor before it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_EXTENTS_H
#define TC_DIALECT_TC_UTILS_EXTENTS_H

#include "mlir/IR/Dominance.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::tc {

struct Extent {
  /// A scalar and -1, or a tensor and one of its dimensions.
  using Symbol = std::pair<Value, int64_t>;

  int64_t constant = 1;
  SmallVector<Symbol, 2> symbols = {};

  bool isStatic() const { return symbols.empty(); }
  bool is(int64_t number) const { return isStatic() && constant == number; }
  bool operator==(const Extent &other) const;
  Extent operator*(const Extent &other) const;
  /// The quotient, if it is exact whatever the symbols are.
  std::optional<Extent> divide(const Extent &divisor) const;
  /// As an `index`. `b` inserts before an op of the host.
  Value build(ImplicitLocOpBuilder &b) const;
};

/// The extents of values, for the ops of one host block. Two that the host
/// function asserts to be equal get the same. No scalar of the host may be
/// erased meanwhile.
class Extents {
public:
  explicit Extents(Block *block) : block(block) {}

  Extent of(OpFoldResult number);
  Extent of(Value tensor, int64_t dim);
  SmallVector<Extent> ofShape(Value tensor);

private:
  void readAssertions();
  /// Makes the only symbol of `single` stand for its share of `other`, if that
  /// is known as early.
  bool equate(const Extent &single, const Extent &other,
              DominanceInfo &dominance);
  Extent substitute(const Extent &extent);
  std::optional<Extent> derive(Operation *op);

  Block *block;
  bool hasAssertions = false;
  DenseMap<Extent::Symbol, Extent> equals;
  DenseMap<Value, Extent> known;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_EXTENTS_H
