//===- LookUps.h - Random arguments that are indices ------------*- C++ -*-===//

#ifndef TC_RUNNER_LOOKUPS_H
#define TC_RUNNER_LOOKUPS_H

#include "tc/Runner/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// The values that stand for `use` in a body, a loop or a callee, or outside
/// the one that it leaves. Null if its op does not just pass it on.
std::optional<SmallVector<Value>> followIntoRegions(OpOperand &use,
                                                    func::FuncOp entry);

/// If `function` uses argument `index` to look elements up, as a model does its
/// token numbers, this takes its values modulo the size of the table. Random
/// ones would all miss it, and the model would run on zeros. Likewise it keeps
/// the offset of a slice where the slice fits, a loop short, and the lengths
/// and the pages of attention inside its cache.
void keepInsideTables(func::FuncOp function, unsigned index,
                      MutableArrayRef<Tensor> arguments);

} // namespace mlir::tc

#endif // TC_RUNNER_LOOKUPS_H
