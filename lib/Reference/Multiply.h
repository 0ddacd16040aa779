//===- Multiply.h - A fast matrix product in f64 ----------------*- C++ -*-===//

#ifndef TC_LIB_REFERENCE_MULTIPLY_H
#define TC_LIB_REFERENCE_MULTIPLY_H

#include <cstdint>
#include <vector>

namespace mlir::tc {

/// A matrix with any strides, which count elements.
struct MatrixView {
  const double *data;
  int64_t rows, columns, rowStride, columnStride;
  /// If there is one, it is applied to each element that is read.
  double (*map)(double) = nullptr;

  MatrixView transposed() const {
    return {data, columns, rows, columnStride, rowStride, map};
  }
};

/// An element of a product, and the largest size that it had on the way, seen
/// after every 16 terms.
struct RunningSum {
  double total, peak;
};

/// A·B in row-major order, computed on all cores.
std::vector<RunningSum> multiply(MatrixView a, MatrixView b);

} // namespace mlir::tc

#endif // TC_LIB_REFERENCE_MULTIPLY_H
