//===- Body.h - The body of a linalg op, as a region ------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_BODY_H
#define TC_LIB_CONVERSION_LINALGTOTC_BODY_H

#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// Leaves only what a kernel can compute in the body of `op`, or fails with an
/// error at what cannot go.
LogicalResult prepareBody(linalg::LinalgOp op);

/// Whether the body of `op` has a `cf.assert`.
bool hasAssertions(linalg::LinalgOp op);

/// The accumulators in the body of `op`, and all that is computed from them.
DenseSet<Value> getRunningValues(linalg::LinalgOp op);

/// The results of `op` that are needed, in sets that can share a `tc.group`.
SmallVector<SmallVector<OpOperand *>> getResultSets(linalg::LinalgOp op);

/// Creates the group for one such set, and puts its results in their places in
/// `results`. They have the first of `sizes`.
GroupOp createResults(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                      ArrayRef<OpOperand *> inits, ValueRange sizes,
                      ArrayRef<Mapped> inputs, MultiBodyBuilder body,
                      MutableArrayRef<Value> results);

/// Values of a prepared body, as the inputs and the region of a `tc.group`.
class ScalarBody {
public:
  /// `toLoops` maps the positions of the `tc.group` to the loops of `op`.
  ScalarBody(linalg::LinalgOp op, ValueRange wanted, AffineMap toLoops);

  ArrayRef<Mapped> getInputs() const { return inputs; }
  /// Whether a value needs the index along dimension `dim` of the group.
  bool usesIndex(AffineExpr dim) const;

  /// Computes the values from the inputs' `elements`, and makes the body's
  /// assertions on the way to the first. An `index` becomes an `i64`.
  SmallVector<Value> emit(ImplicitLocOpBuilder &b, ValueRange elements);

private:
  Value get(ImplicitLocOpBuilder &b, Value scalar);
  void emit(ImplicitLocOpBuilder &b, Operation *op);

  SmallVector<Value> wanted;
  AffineMap toLoops;
  SmallVector<Mapped> inputs;
  /// The argument of the body for each input.
  SmallVector<Value> arguments;
  /// The ops that the values need, the last first.
  SmallVector<Operation *> needed;
  IRMapping mapping;
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_BODY_H
