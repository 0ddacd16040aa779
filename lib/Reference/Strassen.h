//===- Strassen.h - The operands of Strassen's products ---------*- C++ -*-===//

#ifndef TC_LIB_REFERENCE_STRASSEN_H
#define TC_LIB_REFERENCE_STRASSEN_H

#include "Interpreter.h"

namespace mlir::tc::reference {

/// One of the seven products.
struct StrassenTerm {
  /// Sums of quarters, padded with zeros and rounded as a kernel rounds them.
  ReferenceTensor a, b;
  /// Its sign in each quarter of the result, row by row, or 0.
  std::array<int, 4> signs;
};

/// Visits the terms for matrix `left` of A and matrix `right` of B.
void forEachStrassenTerm(const Product &product, int64_t left, int64_t right,
                         function_ref<void(const StrassenTerm &)> visit);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_STRASSEN_H
