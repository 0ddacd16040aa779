//===- Link.h - Programs in this process ------------------------*- C++ -*-===//

#ifndef TC_COMPILER_LINK_H
#define TC_COMPILER_LINK_H

#include "tc-c/Program.h"
#include "tc/Compiler/Compile.h"
#include "tc/Compiler/Weights.h"
#include "tc/Runtime/Device.h"

namespace mlir::tc {

/// Keeps the program's host code in memory.
using LinkedProgram = std::shared_ptr<const TcProgram>;

/// Links an object from `compileToObject` into this process, with a copy of
/// `weights` unless it defines them itself.
llvm::Expected<LinkedProgram> linkObject(StringRef object, StringRef symbol,
                                         const Weights &weights = {});

/// Tells the cost model how many multiprocessors `device` has, if `chip` is its
/// own and the source does not say.
void describeCard(Source &source, const Chip &chip, const tcrt::Device &device);

/// What the tuning records of a device hold for a function.
struct Tuned {
  Schedules schedules;
  /// Whether the function has problems, and each has a record.
  bool isComplete = false;
};
llvm::Expected<Tuned> findTuned(Source &source, func::FuncOp function,
                                const Chip &chip, const tcrt::Device &device);

/// `function` in the form that `device` loads fastest: from the cache, or else
/// compiled and put there. It gets `schedules` or, if that is null, those that
/// have been tuned for the device.
llvm::Expected<LinkedProgram> getProgram(Source &source, func::FuncOp function,
                                         const Chip &chip,
                                         const tcrt::Device &device,
                                         const Schedules *schedules = nullptr);

} // namespace mlir::tc

#endif // TC_COMPILER_LINK_H
