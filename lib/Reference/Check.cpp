//===- Check.cpp - The verdict of --check ---------------------------------===//

#include "tc/Reference/Check.h"
#include "tc/Runner/TensorIO.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::Error;

static constexpr StringLiteral kWayOut =
    "give other inputs, or hold the result to the reference's values with "
    "--rtol and --atol";

/// Some elements of a correct result lie on a pole or a tie, but not one in
/// four.
static bool isJudged(int64_t unjudged, int64_t size) {
  return 4 * unjudged <= size;
}

Error tc::report(size_t index, const Twine &origin,
                 const Comparison &comparison, raw_ostream &out) {
  if (comparison.mismatches > 0)
    return makeError("result {0} differs from {1}: {2}", index, origin.str(),
                     comparison.summary);
  out << "result " << index << " matches " << origin << ": "
      << comparison.summary << "\n";
  return Error::success();
}

llvm::Expected<Check> Check::create(Source &source, func::FuncOp function,
                                    ArrayRef<Tensor> arguments,
                                    std::optional<Tolerance> tolerance) {
  Check check(source, function, arguments, tolerance);
  if (Error error = source.diagnose([&]() -> LogicalResult {
        FailureOr<Reference> reference =
            computeReference(function, arguments, /*mayEstimate=*/!tolerance);
        if (succeeded(reference))
          check.reference = std::move(*reference);
        return reference;
      }))
    return error;
  return check;
}

Error Check::judgeBounds(ArrayRef<Tensor> results, raw_ostream &out) const {
  auto judgeOne = [&](size_t index, const Tensor &result,
                      const ReferenceTensor &expected) -> Error {
    if (expected.getShape() != result.getType().getShape())
      return makeError(
          "result {0} is a {1}, but the reference has the sizes ({2})", index,
          result.getType(), llvm::iterator_range(expected.getShape()));
    Comparison comparison = compare(result, expected, tolerance);
    if (comparison.mismatches == 0 &&
        !isJudged(comparison.unjudged, result.size()))
      return makeError(
          "--check cannot judge result {0}: {1} of its {2} elements have no "
          "useful bound, and at most a quarter may; {3}",
          index, comparison.unjudged, result.size(),
          tolerance ? "the program leaves their values undefined"
                    : kWayOut.str());
    // The elements that have bounds may all be zeros, as under a mask.
    if (comparison.mismatches == 0 && comparison.unjudged > 0 && !tolerance) {
      llvm::Expected<Tensor> zeros = Tensor::create(result.getType());
      if (!zeros)
        return zeros.takeError();
      if (compare(*zeros, expected).mismatches == 0)
        return makeError(
            "--check cannot judge result {0}: all zeros would pass; {1}", index,
            kWayOut);
    }
    if (reference.isEstimated)
      comparison.summary += llvm::formatv(
          "; bounds are estimated from {0} perturbed runs", kTrials);
    return report(index, "the reference", comparison, out);
  };
  Error errors = Error::success();
  for (auto [index, result, expected] :
       llvm::enumerate(results, reference.results))
    errors =
        llvm::joinErrors(std::move(errors), judgeOne(index, result, expected));
  return errors;
}

Operation *Check::findSuspect(ArrayRef<Tensor> results) const {
  if (reference.blurredProduct || reference.faintSteps.empty())
    return reference.blurredProduct;
  // The bounds allow for any correct kernel, and most do far better. One that
  // had lost a step could not be this much closer than the run that lost one.
  constexpr double kCloser = 4;
  SmallVector<double, 1> errors;
  for (auto [result, expected] : llvm::zip_equal(results, reference.results))
    errors.push_back(getDistance(ReferenceTensor(result), expected).total);
  const FaintStep &worst = *llvm::max_element(
      reference.faintSteps, [&](const FaintStep &x, const FaintStep &y) {
        return errors[x.result] / x.distance < errors[y.result] / y.distance;
      });
  return kCloser * errors[worst.result] < worst.distance ? nullptr
                                                         : worst.product;
}

/// `arguments`, with small integers in each tensor of floats. The others may be
/// sizes, indices or factors, and stay.
static llvm::Expected<std::vector<Tensor>>
makeIntegerArguments(ArrayRef<Tensor> arguments) {
  std::mt19937_64 generator(arguments.size());
  std::vector<Tensor> copies;
  for (const Tensor &argument : arguments) {
    llvm::Expected<Tensor> copy =
        Tensor::create(argument.getType(), argument.getSpans());
    if (!copy)
      return copy.takeError();
    if (!argument.getFormat().isInteger() && argument.size() > 1)
      fillRandomly(*copy, Distribution::Integers, generator);
    else
      for (auto [first, count] : argument.getSpans())
        for (int64_t index : llvm::seq(first, first + count))
          copy->set(index, argument.get(index));
    copies.push_back(std::move(*copy));
  }
  return copies;
}

llvm::Expected<Operation *>
Check::judgeOnIntegers(Call call, Operation *suspect, raw_ostream &out) const {
  // The reference refers to one set of arguments, and the call takes the other.
  std::vector<Tensor> integers, passed;
  for (std::vector<Tensor> *set : {&integers, &passed})
    if (Error error = makeIntegerArguments(arguments).moveInto(*set))
      return error;
  llvm::Expected<Check> exact = create(*source, function, integers, tolerance);
  // The program may assert something of its arguments that these do not meet.
  if (!exact) {
    llvm::consumeError(exact.takeError());
    return suspect;
  }
  // The ops before a long sum may make fractions of the integers.
  if (2 * exact->reference.blur >
          std::max(reference.blur, suspect ? 1.0 : 0.0) ||
      !llvm::all_of(exact->reference.results, [](const ReferenceTensor &x) {
        return isJudged(x.countLoose(kUselessShare), x.size());
      }))
    return suspect;

  llvm::Expected<std::vector<Tensor>> results = call(std::move(passed));
  constexpr StringLiteral context = "on small integers, whose sums are exact";
  if (!results)
    return withContext(context, results.takeError());
  llvm::raw_null_ostream nowhere;
  if (Error error = exact->judgeBounds(*results, nowhere))
    return withContext(context, std::move(error));
  out << "a second call is right " << context << "\n";
  // Integers say nothing of a product if they saturate the ops after it.
  if (suspect && exact->reference.hasIdleProduct)
    return suspect;
  return exact->findSuspect(*results);
}

Error Check::judge(ArrayRef<Tensor> results, Call call,
                   raw_ostream &out) const {
  // No line says that a result matches until all of the check has passed.
  std::string lines;
  llvm::raw_string_ostream stream(lines);
  if (Error error = judgeBounds(results, stream))
    return error;
  Operation *suspect = findSuspect(results);
  if (!tolerance && (suspect || reference.blur > kSharpBlur)) {
    llvm::Expected<Operation *> blurred =
        judgeOnIntegers(call, suspect, stream);
    if (!blurred)
      return blurred.takeError();
    if (*blurred)
      return source->diagnose([&] {
        return (*blurred)->emitError("--check cannot judge this product: "
                                     "rounding errors could hide the loss of ")
               << kStepTerms
               << " terms of its sums, though the results are within their "
                  "bounds; check a smaller part of the program, "
               << kWayOut;
      });
  }
  out << lines;
  return Error::success();
}
