//===- Isolation.h - Running MLIR and LLVM in another's process -*- C++ -*-===//
//
// Both assume a process of their own: they recurse as deeply as their input
// nests, run to the end, and exit on some errors.
//
//===----------------------------------------------------------------------===//

#ifndef TC_SUPPORT_ISOLATION_H
#define TC_SUPPORT_ISOLATION_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace mlir {
class PassManager;
} // namespace mlir

namespace mlir::tc {

enum class OnInterrupt {
  Wait,
  /// Return at once, and let the work stop by itself. It must then own all that
  /// it uses.
  Leave,
};

/// Runs `work` under `catchFatalError`, on a thread with a stack of 256 MiB.
/// That thread's interrupt flag follows the caller's.
llvm::Error runIsolated(std::function<llvm::Error()> work,
                        OnInterrupt policy = OnInterrupt::Wait);

/// Runs `work`, and turns a `report_fatal_error` in it into an error. Its
/// frames are then left without their destructors, so `work` should own all the
/// LLVM objects that it changes.
llvm::Error catchFatalError(llvm::function_ref<void()> work);

/// Fails if this thread's interrupt flag is set.
llvm::Error checkInterrupt();

/// Makes `passes` fail, with no diagnostic, at the first pass that would start
/// after this thread's interrupt flag is set.
void stopOnInterrupt(PassManager &passes);

} // namespace mlir::tc

#endif // TC_SUPPORT_ISOLATION_H
