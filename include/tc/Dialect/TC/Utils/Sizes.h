//===- Sizes.h - What is known of dynamic sizes -----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_SIZES_H
#define TC_DIALECT_TC_UTILS_SIZES_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::tc {

/// Builds arithmetic that is thrown away, where only its constants matter.
class ScratchBuilder : public ImplicitLocOpBuilder {
public:
  explicit ScratchBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op->getContext()) {
    setInsertionPointToStart(&scratch);
  }

private:
  Block scratch;
};

/// A size for choosing tiles: itself, or a large one if it is dynamic.
int64_t guessSize(OpFoldResult mixed);
/// The most that `size` can be, by its definition.
int64_t getUpperBound(Value size);
/// Whether the product of `sizes` is `total`, by their definitions or by the
/// assertions of the host function.
bool isKnownProduct(ArrayRef<OpFoldResult> sizes, OpFoldResult total);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_SIZES_H
