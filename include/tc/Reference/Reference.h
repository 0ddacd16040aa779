//===- Reference.h - What a program should compute --------------*- C++ -*-===//
//
// An interpreter of source programs on the CPU. It knows the ops' definitions
// and nothing of how they are lowered.
//
// Each op's exact result is rounded to its type, as the op defines. Around that
// value goes the interval in which a correct kernel's value must lie, given the
// intervals of the operands. Where those grow too wide, as in a whole model,
// runs with perturbed roundings narrow them. docs/numerics.md derives both.
//
//===----------------------------------------------------------------------===//

#ifndef TC_REFERENCE_REFERENCE_H
#define TC_REFERENCE_REFERENCE_H

#include "tc/Runner/ReferenceTensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

using ReferenceTensors = SmallVector<ReferenceTensor, 1>;

/// How far a tensor is from a reference, over the elements that have bounds.
struct Distance {
  /// The sum of the errors, and the largest as a share of its bound.
  double total = 0, share = 0;
};
Distance getDistance(const ReferenceTensor &given,
                     const ReferenceTensor &expected);

/// A step along K that `product` might lose within the bounds. That would move
/// result number `result` by a total of `distance`.
struct FaintStep {
  Operation *product;
  size_t result;
  double distance;
};

struct Reference {
  ReferenceTensors results;
  /// Whether perturbed runs have narrowed the bounds.
  bool isEstimated = false;
  /// The largest allowance for the rounding of a sum, as a share of what
  /// `kStepTerms` of its terms add to it.
  double blur = 0;
  /// A product for which that is above 1, so that it could lose a step unseen.
  Operation *blurredProduct = nullptr;
  SmallVector<FaintStep, 0> faintSteps = {};
  /// Whether some product can lose a step and change no result at all.
  bool hasIdleProduct = false;
};

/// The terms in one step along K of a 16-bit MMA instruction.
constexpr int kStepTerms = 16;
/// Above this blur, a lost step may move too few elements out of their bounds.
constexpr double kSharpBlur = 1.0 / 8;
/// How many perturbed runs an estimate takes.
constexpr int kTrials = 16;

/// The results of `function`, which may refer to `arguments` and to the
/// function's constants. An op without a reference gets a diagnostic.
FailureOr<Reference> computeReference(func::FuncOp function,
                                      ArrayRef<Tensor> arguments,
                                      bool mayEstimate = true);

/// The useful operations in the products and transforms of one call of
/// `function`, or 0 if some have dynamic sizes or run a dynamic number of
/// times.
double countFlops(func::FuncOp function);

} // namespace mlir::tc

#endif // TC_REFERENCE_REFERENCE_H
