//===- Sums.h - How far a kernel's sum of products may be off ---*- C++ -*-===//
//
// An addition loses a fraction of a unit in the last place of the accumulator,
// so the bound follows the partial sums, as in Wilkinson's running error
// analysis. The usual bound takes the sum of the terms' sizes in their place,
// which for terms of both signs is √K times too large, and soon admits zero.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_REFERENCE_SUMS_H
#define TC_LIB_REFERENCE_SUMS_H

#include "Interpreter.h"
#include "Multiply.h"

namespace mlir::tc::reference {

/// How many times larger than the reference's a kernel's partial sums are taken
/// to be at most, where it is asked whether they are exact.
constexpr double kOrderMargin = 16;

/// An element as a factor. A product in it has been rounded by then.
Real getFactor(const ReferenceTensor &tensor, int64_t index);

/// What `kStepTerms` typical terms add to a sum of `count`, whose terms have
/// the L2 norm `norm`.
double getStep(double sum, double norm, double count);

/// A or B, as a stack of matrices.
struct Operand {
  Operand(const ReferenceTensor &tensor, bool transposed, bool tf32);

  MatrixView select(const std::vector<double> &elements, int64_t matrix,
                    double (*map)(double) = nullptr) const;
  /// Zeroes the values of `kStepTerms` columns of each matrix: of the steps
  /// that add anything to the product with `right`, the one of median size.
  void loseStep(const Operand &right);
  int64_t getRows() const { return shape.take_back(2)[transposed]; }
  int64_t getColumns() const { return shape.take_back(2)[!transposed]; }

  ArrayRef<int64_t> shape;
  bool transposed;
  std::vector<double> values;
  /// At least the absolute value of each element that the kernel sees.
  std::vector<double> magnitudes;
  /// Empty if all are exact.
  std::vector<double> radii;
  /// The greatest of the magnitudes, and the greatest power of two of which all
  /// values are multiples.
  double largest = 0, quantum = HUGE_VAL;
};

/// One element of A·B.
struct Sum {
  double value;
  /// The size of the largest partial sum or term.
  double peak;
  /// What the kernel's additions may lose.
  double error;
  /// What the operands' own errors can add: Ea·|B| + |A|·Eb.
  double inherited;
  /// What one step along K adds.
  double step;
};

/// Matrix `left` of A times matrix `right` of B, with no allowance for errors.
std::vector<Sum> computeValues(const Operand &a, int64_t left, const Operand &b,
                               int64_t right);

/// Likewise with the allowances for the format of `product`.
std::vector<Sum> computeSums(const Product &product, const Operand &a,
                             int64_t left, const Operand &b, int64_t right);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_SUMS_H
