//===- Check.h - The verdict of --check -------------------------*- C++ -*-===//

#ifndef TC_REFERENCE_CHECK_H
#define TC_REFERENCE_CHECK_H

#include "tc/Compiler/Source.h"
#include "tc/Reference/Reference.h"
#include "tc/Runner/Compare.h"

namespace mlir::tc {

/// Prints that result `index` matches `origin`. Fails if it does not.
llvm::Error report(size_t index, const Twine &origin,
                   const Comparison &comparison, raw_ostream &out);

/// Judges one call of a function by its reference. Passing means that a result
/// of zeros would have failed, and so would a product that lost a step along K.
class Check {
public:
  /// Calls the function under test.
  using Call =
      function_ref<llvm::Expected<std::vector<Tensor>>(std::vector<Tensor>)>;

  /// Computes the reference. A tolerance replaces its bounds.
  static llvm::Expected<Check> create(Source &source, func::FuncOp function,
                                      ArrayRef<Tensor> arguments,
                                      std::optional<Tolerance> tolerance);

  /// Prints a line for each of `results`. Fails if one is wrong, or cannot be
  /// judged. Where rounding errors could hide a lost step,
  /// this uses `call` to check the function on small integers as well.
  llvm::Error judge(ArrayRef<Tensor> results, Call call,
                    raw_ostream &out) const;

private:
  Check(Source &source, func::FuncOp function, ArrayRef<Tensor> arguments,
        std::optional<Tolerance> tolerance)
      : source(&source), function(function), arguments(arguments),
        tolerance(tolerance) {}

  llvm::Error judgeBounds(ArrayRef<Tensor> results, raw_ostream &out) const;
  /// A product that could have lost a step on the way to `results`, or null.
  Operation *findSuspect(ArrayRef<Tensor> results) const;
  /// Returns a product that could still have lost a step, or null.
  llvm::Expected<Operation *> judgeOnIntegers(Call call, Operation *suspect,
                                              raw_ostream &out) const;

  Source *source;
  func::FuncOp function;
  ArrayRef<Tensor> arguments;
  std::optional<Tolerance> tolerance;
  Reference reference;
};

} // namespace mlir::tc

#endif // TC_REFERENCE_CHECK_H
