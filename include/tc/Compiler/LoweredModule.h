//===- LoweredModule.h - What the pipeline ends in --------------*- C++ -*-===//
//
// Users store and edit the output of `--lower-to-tensorcore`, so it is checked
// again before it runs. docs/tools.md describes its form.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_LOWEREDMODULE_H
#define TC_COMPILER_LOWEREDMODULE_H

#include "tc/Target/Chip.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tc {

/// Whether `module` says that it has been through the whole pipeline.
bool isLowered(ModuleOp module);

/// Checks that `module` is lowered for `chip` and for this runtime.
LogicalResult verifyLoweredModule(ModuleOp module, const Chip &chip);

/// What a host function of a verified module takes and returns: ranked tensors,
/// and scalars among its arguments.
FunctionType getTensorSignature(func::FuncOp function);

/// For each result of such a function, the argument whose buffer it may share.
SmallVector<std::optional<unsigned>> getInPlaceArguments(func::FuncOp function);

/// A function of HostAbi.h.
struct RuntimeFunction {
  StringRef name;
  /// As the llvm dialect prints it.
  StringRef type;
  void *address;
};

/// The only external functions that host code may call.
ArrayRef<RuntimeFunction> getRuntimeFunctions();

} // namespace mlir::tc

#endif // TC_COMPILER_LOWEREDMODULE_H
