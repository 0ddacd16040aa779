//===- Trials.h - Bounds from runs with perturbed roundings -----*- C++ -*-===//
//
// Intervals assume that all errors in a sum pull the same way, so each product
// widens them by √K more than it widens real errors, and after a few they say
// nothing. Monte Carlo arithmetic measures the real growth instead. A trial
// runs the program on single values, and moves each result that a kernel rounds
// by several times what a kernel may. A correct kernel then ends up closer to
// the reference than the trials do.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_REFERENCE_TRIALS_H
#define TC_LIB_REFERENCE_TRIALS_H

#include "Interpreter.h"

namespace mlir::tc::reference {

/// False of an op that only chooses or moves values. That gets no noise, so
/// that an element still equals its row's maximum.
bool rounds(Operation *op);

/// Whether the bounds of `results` are wide, for a reason that trials can mend.
bool needsTrials(ArrayRef<ReferenceTensor> results, const Survey &survey);

/// The noise of one run. It depends on the seed and the program alone.
class Trial {
public:
  Trial(const Survey &survey, uint64_t seed) : survey(survey), seed(seed) {}

  /// `tensor`, which is the value of `result`, with noise if its op rounds.
  ReferenceTensor perturb(Value result, const ReferenceTensor &tensor);
  /// `tensor`, which is the value of `operand`, with the noise of tf32.
  ReferenceTensor perturbTf32(Value operand, const ReferenceTensor &tensor);

private:
  /// With `keepsExact`, an element that has only one right value gets none.
  ReferenceTensor addNoise(Value value, const ReferenceTensor &tensor,
                           double epsilon, bool keepsExact = false);

  const Survey &survey;
  uint64_t seed, draws = 0;
  /// Numbers the values in the order in which they get noise.
  DenseMap<Value, uint64_t> ordinals;
};

/// How far the trials have been from each element of one result.
class Spread {
public:
  explicit Spread(const ReferenceTensor &result)
      : result(result), distances(result.size()) {}

  void include(const ReferenceTensor &trial);
  /// The result, with each bound cut down to what the trials suggest.
  ReferenceTensor narrow() const;

private:
  ReferenceTensor result;
  std::vector<double> distances;
};

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_TRIALS_H
