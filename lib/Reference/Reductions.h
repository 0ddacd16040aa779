//===- Reductions.h - Sums in any order, and softmax ------------*- C++ -*-===//

#ifndef TC_LIB_REFERENCE_REDUCTIONS_H
#define TC_LIB_REFERENCE_REDUCTIONS_H

#include "Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc::reference {

/// How many roundings of the largest partial result a sum of `count` terms may
/// be off by. Kernels round to nearest, so errors add up only where terms
/// repeat, and then in at least eight separate partial sums.
double countRoundings(double count);

/// Sums or products of floats, one for each element of a tensor. A kernel may
/// take their terms in any order, in f32 or f64, and rounds each result once.
class Totals {
public:
  /// With `mayBeSerial`, one thread may add all the terms of a long sum.
  Totals(bool multiplies, const ReferenceTensor &start,
         bool mayBeSerial = false);

  /// With this as the result so far, a combiner gives just its term.
  ReferenceTensor getIdentity() const;
  /// Takes one more term for each total, from element `first` of `terms` on.
  void include(const ReferenceTensor &terms, int64_t first = 0);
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

  /// How far the rounding of its partial results may move a sum.
  double getSumError(const Total &total, const NumberFormat &wide) const;
  double getNeutral() const { return multiplies ? 1 : -0.0; }

  bool multiplies, mayBeSerial;
  NumberFormat format;
  SmallVector<int64_t> shape;
  std::vector<Total> totals;
  int64_t count = 0;
  /// Whether every term so far is exactly a whole number.
  bool isWhole = true;
};

/// A result of a reduction whose body does nothing with it but combine it with
/// a term. The body can then compute the terms of many steps at once.
class Fold {
public:
  /// For the result of `op` that starts as `init`, whose value is `start`.
  static std::optional<Fold> match(linalg::LinalgOp op, OpOperand &init,
                                   const ReferenceTensor &start);

  /// The body's value that `include` takes.
  Value getTerm() const { return term; }
  /// Whether `op` is left out of the body, since `include` does its work.
  bool replaces(Operation *op) const { return !totals && op == combiner; }
  /// What the body gets as the result so far.
  ReferenceTensor getArgument() const;
  /// `terms` has those of `steps` steps, one step after the other.
  void include(const ReferenceTensor &terms, int64_t steps);
  ReferenceTensor finish(Operation *op, Frame &frame) const;

private:
  Fold(Operation *combiner, Value total, const ReferenceTensor &start);

  Operation *combiner;
  Value term;
  ReferenceTensor start;
  /// Either these, or a combiner whose order changes nothing and its results.
  std::optional<Totals> totals;
  ElementRule rule;
  std::vector<Element> elements;
};

FailureOr<ReferenceTensor> evaluateCumsum(CumsumOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateSoftmax(linalg::SoftmaxOp op, Frame &frame);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_REDUCTIONS_H
