//===- Host.h - Machine code for this processor -----------------*- C++ -*-===//

#ifndef TC_TARGET_HOST_H
#define TC_TARGET_HOST_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::tc {

/// Readies LLVM's back end for the host. Any thread may call it, at any time.
llvm::Error initializeHostTarget();

/// A position-independent object file. It uses no optional instructions, since
/// it may be run on another machine.
llvm::Expected<std::string> emitHostObject(llvm::Module &module);

} // namespace mlir::tc

#endif // TC_TARGET_HOST_H
