//===- Loops.h - Loops that end with their call -----------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_HOSTTOLLVM_LOOPS_H
#define TC_LIB_CONVERSION_HOSTTOLLVM_LOOPS_H

#include "RuntimeCalls.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc {

/// Moves the body of `loop` into an `scf.while` that also stops once the call
/// has failed, so that no bad bound or step can keep the host busy. Returns the
/// values that replace the loop's results.
SmallVector<Value> lowerLoop(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                             scf::ForOp loop);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_HOSTTOLLVM_LOOPS_H
