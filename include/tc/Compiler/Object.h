//===- Object.h - A function as an object file ------------------*- C++ -*-===//
//
// The object holds the function's host code and its kernels, and exports one
// TcProgram. It is what `tc-compile --emit=object` writes, and what the cache
// stores and this process links.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_OBJECT_H
#define TC_COMPILER_OBJECT_H

#include "tc/Compiler/Compile.h"

namespace mlir::tc {

struct ObjectOptions {
  /// The name of the TcProgram.
  StringRef symbol;
  /// Makes the cubin. Without one, the object has only PTX.
  std::optional<std::string> ptxas;
  Schedules schedules = {};
  /// Whether the object is a file, to which `Weights::appendTo` adds the
  /// weights. Otherwise whoever links it supplies them.
  bool definesWeights = false;
};

/// Compiles `function` to an object for any processor of the host's family.
llvm::Expected<std::string> compileToObject(Source &source,
                                            func::FuncOp function,
                                            const Chip &chip,
                                            const ObjectOptions &options);

} // namespace mlir::tc

#endif // TC_COMPILER_OBJECT_H
