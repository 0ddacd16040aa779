//===- Function.h - A program that is ready to run --------------*- C++ -*-===//

#ifndef TC_RUNTIME_FUNCTION_H
#define TC_RUNTIME_FUNCTION_H

#include "tc-c/Program.h"
#include "tc/Runtime/Module.h"

#include <span>

namespace tcrt {

/// A program with its kernels loaded on a device, both of which must outlive
/// it. It checks all that host code takes for granted.
class Function {
public:
  static Result<Function> load(const Device &device, const TcProgram &program);

  const TcProgram &getProgram() const { return *program; }

  /// The argument whose buffer may also be given for `result`, to save a copy.
  std::optional<unsigned> getInPlaceArgument(unsigned result) const;

  /// `tensors` has the arguments and then the results. Reads the arguments'
  /// sizes and the scalars, writes the results' sizes, and returns the bytes of
  /// workspace that such a call needs.
  Result<int64_t> query(std::span<TcTensor> tensors) const;

  /// Enqueues one call, with memory of the sizes that `query` gave.
  Status enqueue(std::span<const TcTensor> tensors, Workspace workspace,
                 cu::Stream stream) const;

private:
  Function(const TcProgram &program, std::unique_ptr<Module> kernels)
      : program(&program), kernels(std::move(kernels)) {}

  const TcProgram *program;
  std::unique_ptr<Module> kernels;
};

} // namespace tcrt

#endif // TC_RUNTIME_FUNCTION_H
