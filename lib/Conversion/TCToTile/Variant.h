//===- Variant.h - What a kernel may assume ---------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_VARIANT_H
#define TC_LIB_CONVERSION_TCTOTILE_VARIANT_H

#include "Arguments.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

namespace mlir::tc {

/// The operands of one variant of a kernel. The aligned variant assumes the
/// best of dynamic values, and collects what the host must then check.
class Variant {
public:
  Variant(ImplicitLocOpBuilder &b, FusedOp op, const LoopNest &nest,
          bool aligned);

  ArrayRef<KernelOperand> getOperands() const { return operands; }
  Value getCondition() const { return condition; }

private:
  /// A dynamic size of 1 gets a stride of 0.
  Strided broadcast(Strided input, ArrayRef<Value> sizes, size_t minor);
  /// An input that is not used shrinks to nothing, which a view never reads.
  void emptyUnless(Value isUsed, Strided &input);
  /// The bytes that divide all of `counts`, up to `most`.
  int64_t promise(ValueRange counts, int64_t elementBytes, int64_t most);
  void add(Strided view, bool transposed, bool needsWholeRows);

  ImplicitLocOpBuilder &b;
  bool aligned;
  tile::Int condition;
  SmallVector<KernelOperand> operands;
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_VARIANT_H
