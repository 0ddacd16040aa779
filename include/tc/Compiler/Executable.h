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

  /// Ranked tensors of static shape.
  FunctionType getSignature() const { return signature; }

  /// Enqueues one call. `buffers` has the device address of each argument and
  /// then of each result.
  tcrt::Status enqueue(ArrayRef<void *> buffers, tcrt::cu::Stream stream) const;

private:
  Executable();

  FunctionType signature;
  /// The sizes of the arguments and results, without addresses.
  SmallVector<TcTensor, 4> shapes;
  std::unique_ptr<ExecutionEngine> engine;
  TcHostFunction hostFunction = nullptr;
  std::unique_ptr<tcrt::Module> kernels;
};

} // namespace mlir::tc

#endif // TC_COMPILER_EXECUTABLE_H
