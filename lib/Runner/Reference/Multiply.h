//===- Multiply.h - A fast matrix product in f64 ----------------*- C++ -*-===//

#ifndef TC_LIB_RUNNER_REFERENCE_MULTIPLY_H
#define TC_LIB_RUNNER_REFERENCE_MULTIPLY_H

#include <cstdint>
#include <vector>

namespace mlir::tc {

/// A matrix with any strides, which count elements.
struct MatrixView {
  const double *data;
  int64_t rows, columns, rowStride, columnStride;

  MatrixView transposed() const {
    return {data, columns, rows, columnStride, rowStride};
  }
};

/// A·B in row-major order, computed on all cores.
std::vector<double> multiply(MatrixView a, MatrixView b);

} // namespace mlir::tc

#endif // TC_LIB_RUNNER_REFERENCE_MULTIPLY_H
