//===- Execution.h - Running and timing a function --------------*- C++ -*-===//

#ifndef TC_RUNNER_EXECUTION_H
#define TC_RUNNER_EXECUTION_H

#include "tc/Compiler/Executable.h"
#include "tc/Runner/Tensor.h"

namespace mlir::tc {

/// One call of a function, as the host holds it.
struct Invocation {
  /// Asks `executable` for the sizes of its results and workspace.
  static llvm::Expected<Invocation> create(const Executable &executable,
                                           std::vector<Tensor> arguments);

  /// Changes to another compilation of the same function.
  llvm::Error retarget(const Executable &other);

  const Executable *executable;
  std::vector<Tensor> arguments, results;
  int64_t workspaceBytes = 0;
  /// Whether a result shares an argument's device memory where it may. The
  /// argument on the host stays as it is.
  bool inPlace = true;
  /// If not, their memory on the device is neither filled nor read back.
  bool needsResults = true;
};

/// Makes the call and fills its results. Their memory on the device starts as
/// all ones, a NaN, so an element that no kernel writes stands out.
tcrt::Status execute(Invocation &invocation, const tcrt::Device &device);

/// Medians, in seconds for one call.
struct Timing {
  /// On the device: in the first milliseconds of work, and after a second of
  /// it, when the power limit may have lowered the clock.
  double burst, sustained;
  /// What it costs the host to enqueue a call.
  double host;
  /// The size of a call's arguments and results.
  int64_t bytes;
  /// How many copies of them the calls took turns with.
  int64_t copies;
};

/// Times the call on a GPU.
tcrt::Result<Timing> benchmark(const Invocation &invocation,
                               const tcrt::Device &device);

/// As `execute`, but the results come from a replay of the graph that
/// `benchmark` would time first, on two copies of the tensors. It needs no
/// clock.
tcrt::Status rehearseBenchmark(Invocation &invocation,
                               const tcrt::Device &device);

/// Only its `burst`, without the rest before it: some 20 ms of work. The
/// function must have been called once.
tcrt::Result<double> timeBurst(const Invocation &invocation,
                               const tcrt::Device &device);

} // namespace mlir::tc

#endif // TC_RUNNER_EXECUTION_H
