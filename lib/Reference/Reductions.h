//===- Reductions.h - Sums in any order, and softmax ------------*- C++ -*-===//

#ifndef TC_LIB_REFERENCE_REDUCTIONS_H
#define TC_LIB_REFERENCE_REDUCTIONS_H

#include "Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc::reference {

/// Sums or products of floats, one for each element of a tensor. A kernel may
/// take their terms in any order, in f32 or f64, and rounds each result once.
class Totals {
public:
  /// For the result of `op` that starts as `init`, if the body does nothing
  /// with it but add or multiply.
  static std::optional<Totals> match(linalg::LinalgOp op, OpOperand &init,
                                     const ReferenceTensor &start);

  /// With this as the result so far, the body gives just its term.
  ReferenceTensor getIdentity() const;
  void include(const ReferenceTensor &terms);
  ReferenceTensor finish(Operation *op, Frame &frame) const;

private:
  struct Total {
    Real range;
    /// Bounds on the size of any partial result that is finite and not zero.
    double most, least;
    /// Of a sum: the largest size that it had on the way, and the sum of its
    /// terms' squares.
    double peak = 0, squares = 0;
  };

  Totals(bool multiplies, const ReferenceTensor &start);
  /// How far the rounding of its partial results may move a sum.
  double getSumError(const Total &total, const NumberFormat &wide) const;
  double getNeutral() const { return multiplies ? 1 : -0.0; }

  bool multiplies;
  NumberFormat format;
  SmallVector<int64_t> shape;
  std::vector<Total> totals;
  int64_t count = 0;
  /// Whether every term so far is exactly a whole number.
  bool isWhole = true;
};

FailureOr<ReferenceTensor> evaluateSoftmax(linalg::SoftmaxOp op, Frame &frame);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_REDUCTIONS_H
