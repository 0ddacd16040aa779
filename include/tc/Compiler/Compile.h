//===- Compile.h - From a program to PTX and host code ----------*- C++ -*-===//

#ifndef TC_COMPILER_COMPILE_H
#define TC_COMPILER_COMPILE_H

#include "tc/Compiler/Source.h"

#include <map>

namespace mlir::tc {

/// Texts of `#tc.schedule`s, by what `describeProblem` gives. Each replaces the
/// schedule of the ops with that problem.
using Schedules = std::map<std::string, std::string>;

struct CompiledProgram {
  /// Empty if the program has no kernels.
  std::string ptx;
  /// The lowered module without its kernels. It lives in the Source's context.
  OwningOpRef<ModuleOp> host;
};

/// Compiles a copy of `source` for `chip`: all its public functions, or just
/// `function` if that is given. Different kernels compile in parallel.
llvm::Expected<CompiledProgram> compile(Source &source, const Chip &chip,
                                        func::FuncOp function = nullptr,
                                        const Schedules &schedules = {});

/// The first part of that, for a source that is not lowered: it ends before any
/// schedule is chosen.
llvm::Expected<OwningOpRef<ModuleOp>> fuse(Source &source, const Chip &chip,
                                           func::FuncOp function);

/// Gives `schedules` to the groups of such a module.
LogicalResult applySchedules(ModuleOp module, const Schedules &schedules);

} // namespace mlir::tc

#endif // TC_COMPILER_COMPILE_H
