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

/// One value of a prepared body, as the inputs and the region of a `tc.group`.
class ScalarBody {
public:
  /// `toLoops` maps the positions of the `tc.group` to the loops of `op`.
  ScalarBody(linalg::LinalgOp op, Value wanted, AffineMap toLoops);

  ArrayRef<Mapped> getInputs() const { return inputs; }

  /// Computes the value from the inputs' `elements`, and makes the body's
  /// assertions. An `index` becomes an `i64`.
  Value emit(ImplicitLocOpBuilder &b, ValueRange elements);

private:
  Value get(ImplicitLocOpBuilder &b, Value scalar);
  void emit(ImplicitLocOpBuilder &b, Operation *op);

  Value wanted;
  AffineMap toLoops;
  SmallVector<Mapped> inputs;
  /// The argument of the body for each input.
  SmallVector<Value> arguments;
  /// The ops that the value needs, the last first.
  SmallVector<Operation *> needed;
  IRMapping mapping;
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_BODY_H
