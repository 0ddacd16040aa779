//===- Formula.h - One element of a tensor, as scalar code ------*- C++ -*-===//
//
// Front ends spread attention over some twenty groups and views, in shapes of
// their own. Following one weight back through all of them leaves what they
// have in common:
//
//     %x = select (%key <= %query), %product * 0.125, -inf
//     %e = exp (%x - tc.reduce maximumf %x)
//     %w = %e / tc.reduce addf %e
//
// Those ops lie in a block of their own, which is no part of the function.
// Equal ops are one, and constants are folded.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_FORMULA_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_FORMULA_H

#include "tc/Dialect/TC/Utils/Axes.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

namespace mlir::tc {

class Formula {
public:
  /// The one contraction that a formula may have.
  struct Product {
    ContractOp op;
    /// An f32, or null until a trace has reached the op.
    Value value = {};
    SmallVector<Digits> positions = {};
    Digits depth = {};
  };

  /// `chain` has the ops that depend on `product`, with its group. Their
  /// reductions must run along `keys`.
  Formula(Axes &axes, Extents &extents, ContractOp product,
          const SetVector<Operation *> &chain, Digits keys);

  /// These give null for what no formula can express. A tensor outside the
  /// chain is computed if that is cheap, and otherwise read by
  /// `tensor.extract`.
  Value trace(const Element &element);
  Value trace(Value member, ArrayRef<Digits> positions);

  const Product &getProduct() const { return product; }
  bool needsProduct(Value value) const { return dependents.contains(value); }
  /// The other arguments of the block are `i64`: positions along free axes, and
  /// dynamic sizes.
  ArrayRef<std::pair<Value, Digits>> getPositions() const { return places; }
  ArrayRef<std::pair<Value, Extent>> getSizes() const { return sizes; }
  /// `root` and what it is computed from, in this block and from outside.
  SetVector<Value> getSlice(Value root) const;
  bool owns(Value value) const {
    return value.getParentBlock() == b.getInsertionBlock();
  }

  Axes &axes;

private:
  Value remember(Value value, ArrayRef<Digits> indices,
                 function_ref<Value()> compute);
  Value compute(const Element &element);
  Value computeMember(Value member, ArrayRef<Digits> positions);
  Value reduce(ReduceOp op, ArrayRef<Digits> positions);
  Value contract(ArrayRef<Digits> positions);
  Value extract(Value tensor, ValueRange positions);
  Value load(const Element &element);
  /// For a constant tensor with a pattern, or null.
  Value computeTable(TableOp table, ArrayRef<Digits> indices);

  Value getPosition(ArrayRef<Axis> digits);
  Value getNumber(const Extent &extent);
  Value getConstant(TypedAttr value);
  template <typename OpT>
  Value make(const auto &...arguments) {
    return finish(OpT::create(b, arguments...));
  }
  Value apply(Operation *like, ValueRange operands);
  Value finish(Operation *op);
  Value fold(Operation *op, ValueRange operands);
  Value distribute(Operation *op);
  Value simplifySelect(arith::SelectOp op);

  Extents &extents;
  const SetVector<Operation *> &chain;
  Digits keys;
  ScratchBuilder b;
  Product product;
  DenseSet<Value> dependents;
  SmallVector<std::pair<Value, Digits>> places;
  SmallVector<std::pair<Value, Extent>> sizes;
  DenseMap<Attribute, Value> constants;
  DenseMap<Value, SmallVector<std::pair<SmallVector<Digits>, Value>, 0>> known;
  /// The steps that are left, which bound the time and the depth of a trace.
  int budget = 1024;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_FORMULA_H
