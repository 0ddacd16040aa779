//===- Executable.h - A function that is ready to run -----------*- C++ -*-===//

#ifndef TC_COMPILER_EXECUTABLE_H
#define TC_COMPILER_EXECUTABLE_H

#include "tc/Compiler/Source.h"
#include "tc/Runtime/Module.h"

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace mlir::tc {

/// One function of a program: its kernels loaded on a device, and its host code
/// compiled for this process. Its Source and its device must outlive it.
class Executable {
public:
  static llvm::Expected<std::unique_ptr<Executable>>
  create(Source &source, func::FuncOp function, const Chip &chip,
         const tcrt::Device &device);
  ~Executable();

  /// Ranked tensors, and scalars among the arguments.
  FunctionType getSignature() const { return signature; }

  /// The argument whose buffer may also be given for `result`, to save a copy.
  std::optional<unsigned> getInPlaceArgument(unsigned result) const {
    return inPlaceArguments[result];
  }

  /// `tensors` has the arguments and then the results. Reads the arguments'
  /// sizes and the scalars, writes the results' sizes, and returns the bytes of
  /// workspace that such a call needs.
  tcrt::Result<int64_t> query(MutableArrayRef<TcTensor> tensors) const;

  /// Enqueues one call, with memory of the sizes that `query` gave.
  tcrt::Status enqueue(ArrayRef<TcTensor> tensors, tcrt::Workspace workspace,
                       tcrt::cu::Stream stream) const;

private:
  Executable();

  FunctionType signature;
  SmallVector<std::optional<unsigned>> inPlaceArguments;
  std::unique_ptr<ExecutionEngine> engine;
  TcHostFunction hostFunction = nullptr;
  std::unique_ptr<tcrt::Module> kernels;
};

} // namespace mlir::tc

#endif // TC_COMPILER_EXECUTABLE_H
