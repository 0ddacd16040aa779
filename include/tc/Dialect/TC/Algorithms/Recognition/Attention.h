//===- Attention.h - Attention among groups ---------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_ALGORITHMS_RECOGNITION_ATTENTION_H
#define TC_DIALECT_TC_ALGORITHMS_RECOGNITION_ATTENTION_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Extents.h"

namespace mlir::tc {

/// Two products that may be those of attention.
struct ProductPair {
  ContractOp first, second;
  /// The operand of the second that is computed from the first.
  unsigned weights;
  /// The group of the first, and all ops from there to that operand. Nothing
  /// else uses them.
  SetVector<Operation *> chain;
};

/// Replaces the second product by the result of a `tc.attention`, if that gives
/// the same. The chain is then unused.
LogicalResult replaceByAttention(const ProductPair &pair, Extents &extents);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_RECOGNITION_ATTENTION_H
