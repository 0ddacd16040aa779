//===- GroupDims.h - Which dimensions a value has ---------------*- C++ -*-===//
//
// A value in the region of a `tc.group` has a scalar type, but stands for a
// tensor over some of the group's dimensions. For a linear layer and the
// maximum of each row, with the dimensions (m, n, k):
//
//   %x, %w, %bias                        (m, k), (k, n), (n)    from the maps
//   %sum = tc.contract %x, %w along [2]  (m, n)
//   %y   = arith.addf %sum, %bias        (m, n)
//   %top = tc.reduce maximumf %y along [1]   (m)
//
// No value counts as having a dimension whose size is a static 1.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_IR_GROUPDIMS_H
#define TC_DIALECT_TC_IR_GROUPDIMS_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include <bitset>

namespace mlir::tc {

inline constexpr unsigned kMaxGroupDims = 64;

/// A set of the dimensions of a group.
class DimSet {
public:
  DimSet() = default;
  DimSet(std::initializer_list<unsigned> dims) {
    for (unsigned dim : dims)
      insert(dim);
  }

  void insert(unsigned dim) { bits.set(dim); }
  bool contains(unsigned dim) const { return bits.test(dim); }
  bool contains(DimSet other) const { return (other - *this).empty(); }
  bool meets(DimSet other) const { return !(*this & other).empty(); }
  bool empty() const { return bits.none(); }
  size_t size() const { return bits.count(); }
  /// The members in rising order.
  SmallVector<unsigned> list() const;

  DimSet operator|(DimSet other) const { return DimSet(bits | other.bits); }
  DimSet operator&(DimSet other) const { return DimSet(bits & other.bits); }
  DimSet operator-(DimSet other) const { return DimSet(bits & ~other.bits); }
  DimSet &operator|=(DimSet other) { return *this = *this | other; }
  bool operator==(const DimSet &) const = default;

private:
  explicit DimSet(std::bitset<kMaxGroupDims> bits) : bits(bits) {}

  std::bitset<kMaxGroupDims> bits;
};

/// The dimensions of every value in one group.
class GroupDims {
public:
  explicit GroupDims(GroupOp group);

  /// A scalar from outside the region has none.
  DimSet of(Value value) const { return values.lookup(value).dims; }
  DimSet of(ArrayRef<int64_t> dims) const;
  DimSet ofResult(unsigned index) const { return results[index]; }
  /// Those of any result.
  DimSet ofResults() const;
  /// Those that any primitive sweeps.
  DimSet getSwept() const { return swept; }
  /// Those that any primitive names.
  DimSet getNamed() const { return named; }

  /// The longest chain of primitives with an `along` that ends in `value`.
  /// Those of one round do not depend on each other.
  unsigned getRound(Value value) const { return values.lookup(value).round; }

private:
  struct Facts {
    DimSet dims;
    unsigned round = 0;
  };

  DimSet units, swept, named;
  SmallVector<DimSet> results;
  DenseMap<Value, Facts> values;
};

/// The dimension of the partial results that `group` gives, and the dimensions
/// that they are parts of; or none.
std::optional<std::pair<unsigned, DimSet>> findPartials(GroupOp group);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_IR_GROUPDIMS_H
