//===- Tuner.cpp - Finding the fastest schedules --------------------------===//

#include "tc/Tuning/Tuner.h"

#include "tc/Compiler/Compile.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Progress.h"
#include "tc/Compiler/TuningRecords.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Strategies/Problem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Runner/Compare.h"
#include "tc/Support/Error.h"
#include "tc/Support/Isolation.h"
#include "tc/Support/RuntimeError.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::Error;

/// The candidates take turns this often, so that a drifting clock favours none.
static constexpr int kRounds = 3;
/// A candidate must beat those that the model ranks higher by more than noise.
static constexpr double kMargin = 0.005;

/// How far two correct schedules may differ, as a share of a result's root mean
/// square. They sum in different orders, which flips roundings of the coarsest
/// format in `module`. The cap keeps a lost step of a sum in sight.
static double getNoise(ModuleOp module) {
  constexpr double kLeast = 1e-4, kMost = 1.0 / 32, kTf32Epsilon = 1.0 / 1024;
  double epsilon = 0;
  auto note = [&](Type type) {
    if (std::optional<NumberFormat> format = getNumberFormat(type))
      epsilon = std::max(epsilon, format->getEpsilon());
  };
  module.walk([&](GroupOp op) {
    for (PrimitiveOpInterface primitive : op.getPrimitives()) {
      if (primitive->hasAttr("tf32"))
        epsilon = std::max(epsilon, kTf32Epsilon);
      llvm::for_each(primitive->getOperandTypes(), note);
      llvm::for_each(primitive->getResultTypes(), note);
    }
    llvm::for_each(op.getBody()->getArgumentTypes(), note);
    llvm::for_each(op.getYielded().getTypes(), note);
  });
  return std::clamp(4 * epsilon, kLeast, kMost);
}

namespace {
class Tuner {
public:
  Tuner(Source &source, func::FuncOp function, const Chip &chip,
        const tcrt::Device &device, Invocation &invocation)
      : source(source), function(function), chip(chip), device(device),
        invocation(invocation), records(device, chip) {}

  llvm::Expected<std::vector<TunedProblem>> run(unsigned candidates);

private:
  Error listTrials(unsigned candidates);
  Error runUntuned();
  llvm::Expected<std::unique_ptr<Executable>> compileChosen() {
    return Executable::create(source, function, chip, device, &chosen);
  }
  Error call(const Executable &executable);
  std::string findMismatch() const;
  Error tuneProblem(TunedProblem &tuned, Progress &progress);

  Source &source;
  func::FuncOp function;
  const Chip &chip;
  const tcrt::Device &device;
  Invocation &invocation;
  TuningRecords records;

  std::vector<TunedProblem> problems;
  /// The winners so far, and the candidate at hand.
  Schedules chosen;
  /// The results with the cost model's choices.
  std::vector<Tensor> expected;
  std::vector<double> rootMeanSquares;
  double noise = 0;
};
} // namespace

Error Tuner::listTrials(unsigned candidates) {
  OwningOpRef<ModuleOp> module;
  if (Error error = fuse(source, chip, function).moveInto(module))
    return error;
  noise = getNoise(*module);
  return source.diagnose([&] {
    for (auto &[problem, ops] : getProblems(*module)) {
      FailureOr<SmallVector<ScheduleAttr>> schedules =
          getStrategy(ops.front()).rankSchedules(ops.front(), candidates);
      if (failed(schedules))
        return failure();
      // A record with a tile holds at every size, so it must beat the variants.
      // One with only the program's own fields keeps them.
      if (GroupOp op = ops.front();
          !getStrategy(op).specialize(op).ranges.empty()) {
        schedules->insert(
            schedules->begin(),
            Schedule::of(op.getScheduleAttr()).getAttr(op.getContext()));
        schedules->truncate(std::min<size_t>(schedules->size(), candidates));
      }
      problems.push_back(
          {.problem = problem, .record = records.getPath(problem)});
      for (ScheduleAttr schedule : *schedules)
        problems.back().trials.push_back({llvm::formatv("{0}", schedule)});
    }
    return success();
  });
}

Error Tuner::call(const Executable &executable) {
  if (Error error = invocation.retarget(executable))
    return error;
  return toError(execute(invocation, device));
}

Error Tuner::runUntuned() {
  llvm::Expected<std::unique_ptr<Executable>> untuned = compileChosen();
  if (!untuned)
    return untuned.takeError();
  if (Error error = call(**untuned))
    return error;
  for (const Tensor &result : invocation.results) {
    llvm::Expected<Tensor> copy = Tensor::create(result.getType());
    if (!copy)
      return copy.takeError();
    llvm::copy(result.getBytes(), copy->data());
    expected.push_back(std::move(*copy));
    rootMeanSquares.push_back(rootMeanSquare(ReferenceTensor(result)));
  }
  if (llvm::sum_of(rootMeanSquares) == 0)
    return makeError("cannot check the candidates: no element of a result is "
                     "finite and not zero; tune with realistic inputs");
  return Error::success();
}

std::string Tuner::findMismatch() const {
  for (auto [index, actual, wanted] :
       llvm::enumerate(invocation.results, expected)) {
    // Schedules that sum in the same order give the same bits.
    if (actual.getBytes() == wanted.getBytes())
      continue;
    Tolerance tolerance;
    if (!wanted.getFormat().isInteger())
      tolerance.absolute = noise * rootMeanSquares[index];
    Comparison comparison = compare(actual, ReferenceTensor(wanted), tolerance);
    if (comparison.mismatches > 0)
      return llvm::formatv("result {0} differs from the untuned one: {1}",
                           index, comparison.summary);
  }
  return "";
}

Error Tuner::tuneProblem(TunedProblem &tuned, Progress &progress) {
  struct Contender {
    Trial *trial;
    std::unique_ptr<Executable> executable;
    std::array<double, kRounds> seconds{};
  };
  std::vector<Contender> contenders;
  for (Trial &trial : tuned.trials) {
    chosen[tuned.problem] = trial.schedule;
    std::unique_ptr<Executable> executable;
    if (Error error = compileChosen().moveInto(executable))
      trial.failure = StringRef(toString(std::move(error))).split('\n').first;
    // A fault spoils the context, so nothing more can be timed.
    else if (Error fault = call(*executable))
      return withContext("while running " + trial.schedule, std::move(fault));
    else
      trial.failure = findMismatch();
    // An interrupted compilation says nothing about its candidate.
    if (Error error = checkInterrupt())
      return error;
    if (trial.failure.empty())
      contenders.push_back({&trial, std::move(executable)});
    progress.advance();
  }
  if (!tuned.trials.front().failure.empty())
    return makeError("cannot tune: the cost model's own choice fails: {0}",
                     tuned.trials.front().failure);

  for (int round = 0; round < kRounds; ++round) {
    for (Contender &contender : contenders) {
      if (Error error = checkInterrupt())
        return error;
      if (Error error = invocation.retarget(*contender.executable))
        return error;
      if (Error error = toExpected(timeBurst(invocation, device))
                            .moveInto(contender.seconds[round]))
        return error;
    }
  }

  Trial *best = &tuned.trials.front();
  for (auto &[trial, executable, seconds] : contenders) {
    llvm::sort(seconds);
    trial->microseconds = seconds[kRounds / 2] * 1e6;
    if (trial->microseconds < best->microseconds * (1 - kMargin))
      best = trial;
  }
  tuned.winner = best - tuned.trials.data();
  chosen[tuned.problem] = best->schedule;
  return records.store({tuned.problem, best->schedule, best->microseconds,
                        tuned.trials.front().microseconds});
}

llvm::Expected<std::vector<TunedProblem>> Tuner::run(unsigned candidates) {
  if (Error error = listTrials(candidates))
    return error;
  if (problems.empty())
    return problems;
  size_t trials = 0;
  for (const TunedProblem &tuned : problems) {
    if (Error error = records.checkWritable(tuned.problem))
      return error;
    trials += tuned.trials.size();
  }

  Progress progress("tuning", trials);
  if (Error error = runUntuned())
    return error;
  for (TunedProblem &tuned : problems)
    if (Error error = tuneProblem(tuned, progress))
      return error;
  return std::move(problems);
}

Error tc::checkTunable(Source &source, const tcrt::Device &device) {
  if (device.isEmulator())
    return makeError("tuning needs a GPU; the emulator has no clock");
  if (isLowered(source.getModule()))
    return makeError("tuning needs the source, and this module is lowered");
  return Error::success();
}

llvm::Expected<std::vector<TunedProblem>>
tc::tune(Source &source, func::FuncOp function, const Chip &chip,
         const tcrt::Device &device, Invocation &invocation,
         unsigned candidates) {
  describeCard(source, chip, device);
  // Every candidate would repeat the compiler's remarks.
  llvm::raw_null_ostream nowhere;
  llvm::SaveAndRestore<raw_ostream *> silence(source.notes, &nowhere);
  llvm::SaveAndRestore executable(invocation.executable);
  llvm::SaveAndRestore workspace(invocation.workspaceBytes);
  return Tuner(source, function, chip, device, invocation).run(candidates);
}
