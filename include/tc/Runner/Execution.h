//===- Execution.h - Running and timing a function --------------*- C++ -*-===//

#ifndef TC_RUNNER_EXECUTION_H
#define TC_RUNNER_EXECUTION_H

#include "tc/Compiler/Executable.h"
#include "tc/Runner/Tensor.h"

namespace mlir::tc {

/// Calls `executable` once and fills `results`. Their memory on the device
/// starts as all ones, a NaN, so an element that no kernel writes stands out.
tcrt::Status execute(const Executable &executable, const tcrt::Device &device,
                     ArrayRef<Tensor> arguments,
                     MutableArrayRef<Tensor> results);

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

/// Times `executable` on a GPU. `results` gives only their sizes.
tcrt::Result<Timing> benchmark(const Executable &executable,
                               const tcrt::Device &device,
                               ArrayRef<Tensor> arguments,
                               ArrayRef<Tensor> results);

} // namespace mlir::tc

#endif // TC_RUNNER_EXECUTION_H
