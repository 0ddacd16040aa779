//===- ZeroPoints.h - Quantised sums on Tensor Cores ------------*- C++ -*-===//
//
// An i8 less its zero point has nine bits, which Tensor Cores do not take. So
// they multiply the bytes, and the epilogue corrects the sum:
//
//   sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb)
//
// The two other sums are groups of their own, which join the GEMM where that
// pays.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_ZEROPOINTS_H
#define TC_LIB_CONVERSION_LINALGTOTC_ZEROPOINTS_H

#include "Operands.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

namespace mlir::tc {

/// Makes `contraction` read the bytes of `operands` as they say.
ContractOp setSigns(ContractOp contraction, const ProductOperands &operands);

/// In the region of a group: an element of operand `index` as the formula sums
/// it.
Value getSummand(ImplicitLocOpBuilder &b, const ProductOperands &operands,
                 unsigned index, Value element);
/// The formula's sum for operand `index` along its dimensions `summed`.
Value sumOperand(ImplicitLocOpBuilder &b, const ProductOperands &operands,
                 unsigned index, ArrayRef<int64_t> summed);

/// `products`, which are sum(a * b), corrected. `sum` gives the formula's sum
/// for an operand, with its map from the dimensions of `products`. It is called
/// only where the other operand has a zero point.
Value subtractZeroPoints(ImplicitLocOpBuilder &b, Value products,
                         const ProductOperands &operands,
                         function_ref<Mapped(unsigned index)> sum);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_ZEROPOINTS_H
