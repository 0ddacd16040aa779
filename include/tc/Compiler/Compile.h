//===- Compile.h - From a program to PTX and host code ----------*- C++ -*-===//

#ifndef TC_COMPILER_COMPILE_H
#define TC_COMPILER_COMPILE_H

#include "tc/Compiler/Source.h"

namespace mlir::tc {

struct CompiledProgram {
  /// Empty if the program has no kernels.
  std::string ptx;
  /// The lowered module without its kernels. It lives in the Source's context.
  OwningOpRef<ModuleOp> host;
};

/// Compiles a copy of `source` for `chip`: all its public functions, or just
/// `function` if that is given.
llvm::Expected<CompiledProgram> compile(Source &source, const Chip &chip,
                                        func::FuncOp function = nullptr);

} // namespace mlir::tc

#endif // TC_COMPILER_COMPILE_H
