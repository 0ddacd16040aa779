//===- ReferenceMatmul.cpp - The reference of tc.matmul -------------------===//

#include "Product.h"
#include "ReferenceOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// A or B, as a stack of matrices.
class Operand {
public:
  Operand(const ReferenceTensor &tensor, Type elementType, bool transposed)
      : tensor(tensor), transposed(transposed), magnitudes(tensor.values) {
    // Tensor cores align a subnormal as if it were the smallest normal number.
    double floor = getNumberFormat(elementType)->getSmallestNormal();
    for (auto [index, magnitude] : llvm::enumerate(magnitudes)) {
      magnitude = std::abs(magnitude) + tensor.getBound(index);
      if (magnitude != 0)
        magnitude = std::max(magnitude, floor);
    }
  }

  /// The matrix of `elements` that goes with matrix `batch` of the result.
  MatrixView select(const std::vector<double> &elements, int64_t batch,
                    ArrayRef<int64_t> batches) const {
    ArrayRef<int64_t> shape = tensor.shape;
    int64_t rows = shape.end()[-2], columns = shape.back();
    int64_t own = getBroadcastIndex(batch, shape.drop_back(2), batches);
    MatrixView matrix{elements.data() + own * rows * columns, rows, columns,
                      columns, 1};
    return transposed ? matrix.transposed() : matrix;
  }

  const ReferenceTensor &tensor;
  bool transposed;
  /// At least the absolute value of each element that the kernel sees.
  std::vector<double> magnitudes;
};
} // namespace

/// What the operands' own errors can add to A·B: Ea·|B| + |A|·Eb.
static std::vector<double> propagateBounds(const Operand &a, const Operand &b,
                                           int64_t batch,
                                           ArrayRef<int64_t> batches) {
  std::vector<double> total;
  auto add = [&](const std::vector<double> &left,
                 const std::vector<double> &right) {
    if (left.empty() || right.empty())
      return;
    std::vector<double> part = multiply(a.select(left, batch, batches),
                                        b.select(right, batch, batches));
    total.resize(part.size());
    for (auto [sum, term] : llvm::zip_equal(total, part))
      sum += term;
  };
  add(a.tensor.bounds, b.magnitudes);
  add(a.magnitudes, b.tensor.bounds);
  return total;
}

FailureOr<ReferenceTensor> tc::evaluate(MatmulOp op, ReferenceValues values) {
  Type aType = getElementTypeOrSelf(op.getA());
  Type bType = getElementTypeOrSelf(op.getB());
  if (!isa<Float16Type, BFloat16Type>(aType) || aType != bType)
    return op.emitError("--check has no error bound for products of ") << aType;
  if (op.getDynamicAlpha() || op.getDynamicBeta())
    return op.emitError("--check has no reference for run-time factors");

  Operand a(values(op.getA()), aType, op.getTransposeA());
  Operand b(values(op.getB()), bType, op.getTransposeB());
  double alpha = op.getAlpha().convertToDouble();
  double beta = op.getBeta().convertToDouble();
  const ReferenceTensor *c =
      op.getC() && beta != 0 ? &values(op.getC()) : nullptr;

  // Each term of the sum, and each step of the epilogue, may lose one unit in
  // the last place of an f32 as large as the sum of all magnitudes, or may be
  // flushed to zero.
  double steps = op.getK() + 8;
  double relative = std::ldexp(steps, -23), flushed = std::ldexp(steps, -126);

  ArrayRef<int64_t> shape = op.getType().getShape();
  ArrayRef<int64_t> batches = shape.drop_back(2);
  ReferenceTensor result{llvm::to_vector(shape)};
  size_t size = op.getType().getNumElements();
  if (llvm::Error error = checkHostMemory(size, 6 * sizeof(double)))
    return op.emitError("too large for --check: ")
           << toString(std::move(error));
  result.values.reserve(size);
  result.bounds.reserve(size);

  for (int64_t batch = 0; result.values.size() < size; ++batch) {
    std::vector<double> products =
        multiply(a.select(a.tensor.values, batch, batches),
                 b.select(b.tensor.values, batch, batches));
    std::vector<double> magnitudes =
        multiply(a.select(a.magnitudes, batch, batches),
                 b.select(b.magnitudes, batch, batches));
    std::vector<double> inherited = propagateBounds(a, b, batch, batches);
    for (size_t i = 0; i < products.size(); ++i) {
      double value = alpha * products[i];
      double bound = std::abs(alpha) * (relative * magnitudes[i] +
                                        (inherited.empty() ? 0 : inherited[i]));
      if (c) {
        int64_t index =
            getBroadcastIndex(result.values.size(), c->shape, shape);
        value += beta * c->values[index];
        bound += std::abs(beta) * (relative * std::abs(c->values[index]) +
                                   (1 + relative) * c->getBound(index));
      }
      result.values.push_back(value);
      result.bounds.push_back(bound + flushed);
    }
  }
  roundTo(*getNumberFormat(op.getType().getElementType()), result);
  return result;
}
