//===- Operands.h - The operands of a linalg product ------------*- C++ -*-===//
//
// The body of a product or a convolution is `out + f(a) * g(b)`. Tensor Cores
// themselves widen an operand, signed or unsigned, and ZeroPoints.h subtracts a
// zero point after the sum. Any other f or g becomes an elementwise op of its
// own, which fusion may make the GEMM's prologue.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_OPERANDS_H
#define TC_LIB_CONVERSION_LINALGTOTC_OPERANDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

/// One side of a sum of products.
struct ProductOperand {
  Value tensor;
  bool isUnsigned = false;
  /// An `i32` that is subtracted from each element, or null.
  Value zeroPoint = {};
};
using ProductOperands = std::array<ProductOperand, 2>;

/// The first two inputs of `op`, if its body sums their products in a form that
/// needs no prologue.
std::optional<ProductOperands> matchSumOfProducts(linalg::LinalgOp op);

/// Gives that form to each op of `function` that is meant for Tensor Cores.
void separatePrologues(func::FuncOp function);

/// The operands of such an op, in types that Tensor Cores multiply and sum in
/// enough bits.
FailureOr<ProductOperands> getOperandsOf(ImplicitLocOpBuilder &b,
                                         linalg::LinalgOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_OPERANDS_H
