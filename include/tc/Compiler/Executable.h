//===- Executable.h - A function that is ready to run -----------*- C++ -*-===//

#ifndef TC_COMPILER_EXECUTABLE_H
#define TC_COMPILER_EXECUTABLE_H

#include "tc/Compiler/Link.h"
#include "tc/Runtime/Function.h"

namespace mlir::tc {

/// One function of a program, loaded on a device, with its type in the Source's
/// context. Its Source and its device must outlive it.
class Executable : public tcrt::Function {
public:
  /// Prints the compiler's notes, whether it ran now or for the cache. The
  /// schedules are as for `getProgram`.
  static llvm::Expected<std::unique_ptr<Executable>>
  create(Source &source, func::FuncOp function, const Chip &chip,
         const tcrt::Device &device, const Schedules *schedules = nullptr);

  /// Ranked tensors, and scalars among the arguments.
  FunctionType getSignature() const { return signature; }

private:
  Executable(Function function, LinkedProgram code, FunctionType signature)
      : Function(std::move(function)), code(std::move(code)),
        signature(signature) {}

  LinkedProgram code;
  FunctionType signature;
};

} // namespace mlir::tc

#endif // TC_COMPILER_EXECUTABLE_H
