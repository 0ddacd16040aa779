//===- Matmul.h - What all forms of tc.matmul share -------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_MATMUL_H
#define TC_DIALECT_TC_UTILS_MATMUL_H

#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/IR/Builders.h"

namespace mlir::tc {

/// Fails, with an error, unless the chip has the types and factors of `op`.
LogicalResult checkSupported(MatmulOp op);

/// The sizes of the result of `op`, as its operands give them.
SmallVector<Value> getMatmulSizes(ImplicitLocOpBuilder &b, MatmulOp op);

/// The same for a convolution, channels last.
SmallVector<Value> getConvSizes(ImplicitLocOpBuilder &b, ConvOp op);

/// Whether the result may depend on C.
bool readsC(MatmulOp op);

/// C as an input of a group whose dimensions are those of the result.
Mapped mapAddend(MatmulOp op);

/// An element of the result, or one part of a complex one, inside a `tc.group`.
/// `elements` are the sum and, if it is read, C.
Value buildEpilogue(ImplicitLocOpBuilder &b, MatmulOp op, ValueRange elements);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_MATMUL_H
