//===- Tuner.h - Finding the fastest schedules ------------------*- C++ -*-===//
//
// A candidate is timed in its place, by calls of the whole function, since its
// cache hints and its overlap with other kernels count too. Problems are tuned
// one after another, and the ops that share a problem change together.
//
//===----------------------------------------------------------------------===//

#ifndef TC_TUNING_TUNER_H
#define TC_TUNING_TUNER_H

#include "tc/Runner/Execution.h"

namespace mlir::tc {

inline constexpr unsigned kDefaultCandidates = 8;

struct Trial {
  std::string schedule;
  /// Of a call of the whole function; 0 after a failure.
  double microseconds = 0;
  /// Why it was left out, or empty.
  std::string failure;
};

struct TunedProblem {
  std::string problem;
  /// In the cost model's order.
  std::vector<Trial> trials;
  size_t winner = 0;
  /// The path of its record.
  std::string record;
};

/// Fails unless functions of `source` can be tuned on `device`.
llvm::Error checkTunable(Source &source, const tcrt::Device &device);

/// Times up to `candidates` schedules for each problem of `function` with the
/// arguments of `invocation`, and records the winners. Every run has device
/// memory of its own. The invocation's results are overwritten.
llvm::Expected<std::vector<TunedProblem>>
tune(Source &source, func::FuncOp function, const Chip &chip,
     const tcrt::Device &device, Invocation &invocation, unsigned candidates);

} // namespace mlir::tc

#endif // TC_TUNING_TUNER_H
