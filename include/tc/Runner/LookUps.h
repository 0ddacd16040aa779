//===- LookUps.h - Random arguments that are indices ------------*- C++ -*-===//

#ifndef TC_RUNNER_LOOKUPS_H
#define TC_RUNNER_LOOKUPS_H

#include "tc/Runner/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// If `function` uses argument `index` to look elements up, as a model does its
/// token numbers, this takes its values modulo the size of the table. Random
/// ones would all miss it, and the model would run on zeros. Likewise it keeps
/// the offset of a slice where the slice fits, and a loop short.
void keepInsideTables(func::FuncOp function, unsigned index,
                      MutableArrayRef<Tensor> arguments);

} // namespace mlir::tc

#endif // TC_RUNNER_LOOKUPS_H
