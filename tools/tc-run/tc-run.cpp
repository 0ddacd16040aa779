//===- tc-run.cpp - Compiles a function, runs it and checks it ------------===//

#include "Options.h"
#include "Profiler.h"

#include "tc-c/Tools.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Placement.h"
#include "tc/Profile/Profile.h"
#include "tc/Reference/Check.h"
#include "tc/Runner/Execution.h"
#include "tc/Runner/LookUps.h"
#include "tc/Runner/Slices.h"
#include "tc/Support/Error.h"
#include "tc/Support/OutputFiles.h"
#include "tc/Support/RuntimeError.h"

#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::Error;

namespace {
/// One run of the tool. Each step fills in the members that the later ones use.
class Run {
public:
  explicit Run(const RunOptions &options)
      : options(options), files(options.program),
        samples(options.profile && options.outputs.empty() && !options.check &&
                options.expected.empty()) {}

  Error run() {
    // Whatever can be refused is refused before the kernels run.
    for (auto step : {&Run::checkFlags, &Run::loadProgram, &Run::openDevice,
                      &Run::compileFunction, &Run::prepareTensors,
                      &Run::readExpectedOutputs, &Run::runReference,
                      &Run::runTuner, &Run::runFunction, &Run::writeResults,
                      &Run::compareResults, &Run::runBenchmark})
      if (Error error = (this->*step)())
        return error;
    return Error::success();
  }

private:
  Error checkFlags();
  Error loadProgram();
  Error openDevice();
  Error compileFunction();
  Error prepareTensors();
  Error readExpectedOutputs();
  Error runReference();
  Error runTuner();
  Error runFunction();
  Error runProfiler();
  Error writeResults();
  Error compareResults();
  Error runBenchmark();

  llvm::Expected<Tensor> makeArgument(unsigned index,
                                      std::mt19937_64 &generator);
  bool isRandom(unsigned argument) const {
    return options.inputs.empty() ||
           !(StringRef(options.inputs[argument]).starts_with("@") ||
             StringRef(options.inputs[argument]).contains('='));
  }
  bool hasTolerance() const {
    return options.rtol.getNumOccurrences() || options.atol.getNumOccurrences();
  }
  Tolerance getTolerance() const;

  const RunOptions &options;
  OutputFiles files;
  /// Whether only a sample of blocks runs, so that results mean nothing.
  bool samples;
  std::unique_ptr<Source> source;
  func::FuncOp function;
  Placement placement{};
  std::unique_ptr<Executable> executable;
  Invocation invocation{};
  std::vector<Tensor> expectedOutputs;
  std::optional<Check> check;
};
} // namespace

Error Run::checkFlags() {
  if (!(options.rtol >= 0 && options.atol >= 0))
    return makeError("--rtol and --atol must be 0 or more");
  if (hasTolerance() && !options.check && options.expected.empty())
    return makeError("--rtol and --atol need --check or --expected-output");
  if (options.candidates.getNumOccurrences() &&
      (!options.tune || options.candidates == 0))
    return makeError("--candidates needs --tune, and must be 1 or more");
  if (options.profile && options.device != "auto" &&
      options.device != "emulator")
    return makeError("--profile needs --device=emulator; --benchmark times a "
                     "function on a GPU");
  for (StringRef output : options.outputs)
    if (!output.starts_with("@") || output.size() == 1)
      return makeError("--output takes @FILE.npy, not '{0}'", output);
  return Error::success();
}

Error Run::loadProgram() {
  if (Error error = Source::load(options.program).moveInto(source))
    return error;
  if (options.check && isLowered(source->getModule()))
    return makeError("--check needs the source, and this module is lowered; "
                     "use --expected-output");
  if (options.slicesOnly && isLowered(source->getModule()))
    return makeError(
        "--slices-only needs the source, and this module is lowered");
  return source->selectFunction(options.function).moveInto(function);
}

Error Run::openDevice() {
  llvm::Expected<const Chip *> chip = source->selectChip(options.chip);
  if (!chip)
    return chip.takeError();
  if (options.exact)
    setenv("TC_EMULATOR_EXACT", "1", /*replace=*/1);
  // A persistent kernel must get the grid that it would have on the card.
  if (options.profile && *chip)
    setenv("TC_EMULATOR_SMS",
           std::to_string((*chip)->card.multiprocessors).c_str(),
           /*replace=*/0);
  std::string device = options.profile ? "emulator" : options.device.getValue();
  if (Error error = place(device, *chip).moveInto(placement))
    return error;

  bool emulated = placement.device->isEmulator();
  if (emulated && options.benchmark &&
      (options.device != "emulator" || options.profile))
    return makeError(
        "--benchmark needs a GPU; the emulator has no clock, but "
        "--stats gives its counters, and --device=emulator without "
        "--profile rehearses the benchmark");
  if (!emulated && (options.exact || !options.stats.empty()))
    return makeError("--exact and --stats need --device=emulator");
  return options.tune ? checkTunable(*source, *placement.device)
                      : Error::success();
}

Error Run::compileFunction() {
  return Executable::create(*source, function, *placement.chip,
                            *placement.device)
      .moveInto(executable);
}

llvm::Expected<Tensor> Run::makeArgument(unsigned index,
                                         std::mt19937_64 &generator) {
  Type declared = executable->getSignature().getInput(index);
  RankedTensorType type = getTensorType(declared);
  if (!options.inputs.empty()) {
    StringRef text = options.inputs[index];
    if (!isRandom(index))
      return readTensor(text, declared);
    if (Error error = readType(text, declared).moveInto(type))
      return error;
  }
  if (!type.hasStaticShape())
    return makeError("{0} has dynamic sizes; give every argument with --input, "
                     "where a type such as 64x32xf16 means random values",
                     type);
  if (declared.isIndex())
    return makeError("an index cannot be random; give every argument with "
                     "--input, this one as index=VALUE");

  std::optional<std::vector<Span>> spans;
  if (options.slicesOnly)
    spans = getSlicedSpans(function.getArgument(index), type.getShape());
  // A sample reads zeros instead, and reports it if they steer anything.
  constexpr int64_t kMostElementsToDraw = 1 << 16;
  if (samples && type.getNumElements() > kMostElementsToDraw &&
      (!type.getElementType().isIntOrIndex() ||
       type.getElementType().isInteger(8) ||
       type.getElementType().isInteger(4)))
    spans.emplace();
  llvm::Expected<Tensor> tensor =
      spans ? Tensor::create(type, std::move(*spans)) : Tensor::create(type);
  if (tensor)
    fillRandomly(*tensor, options.random, generator);
  return tensor;
}

Error Run::prepareTensors() {
  FunctionType signature = executable->getSignature();
  for (auto [flag, needed] :
       {std::pair(std::addressof(options.inputs), signature.getNumInputs()),
        std::pair(std::addressof(options.outputs), signature.getNumResults()),
        std::pair(std::addressof(options.expected), signature.getNumResults())})
    if (!flag->empty() && flag->size() != needed)
      return makeError("@{0} has the type {1}, so it takes {2} --{3}, not {4}",
                       function.getName(), signature, needed, flag->ArgStr,
                       flag->size());

  std::vector<Tensor> arguments;
  std::mt19937_64 generator(options.seed);
  for (unsigned index : llvm::seq(signature.getNumInputs())) {
    llvm::Expected<Tensor> tensor = makeArgument(index, generator);
    if (!tensor)
      return withContext("argument " + Twine(index), tensor.takeError());
    arguments.push_back(std::move(*tensor));
  }
  for (unsigned index : llvm::seq(signature.getNumInputs()))
    if (isRandom(index) && !isLowered(source->getModule()))
      keepInsideTables(function, index, arguments);
  if (Error error = Invocation::create(*executable, std::move(arguments))
                        .moveInto(invocation))
    return error;
  invocation.inPlace = options.inPlace;
  invocation.needsResults = !samples;
  return Error::success();
}

Tolerance Run::getTolerance() const {
  auto given = [](const cl::opt<double> &flag) {
    return flag.getNumOccurrences() ? std::optional<double>(flag)
                                    : std::nullopt;
  };
  return {given(options.rtol), given(options.atol)};
}

Error Run::readExpectedOutputs() {
  for (auto [index, specification] : llvm::enumerate(options.expected)) {
    llvm::Expected<Tensor> tensor =
        readTensor(specification, invocation.results[index].getType());
    if (!tensor)
      return withContext("expected output " + Twine(index), tensor.takeError());
    expectedOutputs.push_back(std::move(*tensor));
  }
  return Error::success();
}

Error Run::runReference() {
  if (!options.check)
    return Error::success();
  return Check::create(*source, function, invocation.arguments,
                       hasTolerance() ? std::optional(getTolerance())
                                      : std::nullopt)
      .moveInto(check);
}

static void print(const TunedProblem &tuned) {
  raw_ostream &out = llvm::outs();
  out << "tuned " << tuned.problem << "\n";
  for (auto [index, trial] : llvm::enumerate(tuned.trials)) {
    if (trial.failure.empty())
      out << llvm::format("%c %10.2f us  ", index == tuned.winner ? '*' : ' ',
                          trial.microseconds)
          << trial.schedule << "\n";
    else
      llvm::errs() << "warning: left out " << trial.schedule << ": "
                   << trial.failure << "\n";
  }
  out << "recorded in " << tuned.record << "\n";
}

Error Run::runTuner() {
  if (!options.tune)
    return Error::success();
  llvm::Expected<std::vector<TunedProblem>> problems =
      tune(*source, function, *placement.chip, *placement.device, invocation,
           options.candidates);
  if (!problems)
    return problems.takeError();
  if (problems->empty()) {
    llvm::errs() << "note: there is nothing to tune: the function has no "
                    "product or transform, or is batch invariant\n";
    return Error::success();
  }
  llvm::for_each(*problems, print);
  // The run that follows takes the winners from their records.
  if (Error error = compileFunction())
    return error;
  return invocation.retarget(*executable);
}

Error Run::runProfiler() {
  std::optional<llvm::json::Object> statistics;
  if (Error error = profile(invocation, *placement.device, *placement.chip)
                        .moveInto(statistics))
    return error;
  if (!statistics) {
    llvm::errs() << "note: running every block, since computed values steer "
                    "the function's branches or addresses\n";
    samples = false;
    if (Error error = prepareTensors())
      return error;
    return runProfiler();
  }
  printProfile(llvm::outs(), *statistics, *placement.chip);
  if (options.stats.empty())
    return Error::success();
  llvm::json::Value json = std::move(*statistics);
  return files.write(options.stats, {llvm::formatv("{0:2}\n", json).str()});
}

Error Run::runFunction() {
  if (options.profile)
    return runProfiler();
  const tcrt::Device &device = *placement.device;
  auto *run =
      options.benchmark && device.isEmulator() ? rehearseBenchmark : execute;
  if (Error error = toError(run(invocation, device)))
    return error;
  if (options.stats.empty())
    return Error::success();
  llvm::Expected<std::string> stats = toExpected(device.driver.emulatorStats());
  if (!stats)
    return stats.takeError();
  return files.write(options.stats, {StringRef(*stats).rtrim(), "\n"});
}

Error Run::writeResults() {
  if (options.profile && options.outputs.empty())
    return files.commit();
  for (auto [index, result] : llvm::enumerate(invocation.results)) {
    if (options.outputs.empty()) {
      llvm::outs() << "result " << index << ": " << result.getType() << "\n";
      result.print(llvm::outs());
      llvm::outs() << "\n";
    } else if (Error error = writeTensor(
                   files, StringRef(options.outputs[index]).drop_front(),
                   result)) {
      return error;
    }
  }
  return files.commit();
}

Error Run::compareResults() {
  Error errors = Error::success();
  for (auto [index, expected] : llvm::enumerate(expectedOutputs))
    errors = llvm::joinErrors(
        std::move(errors),
        report(index, "the expected output",
               compare(invocation.results[index], ReferenceTensor(expected),
                       getTolerance()),
               llvm::outs()));
  if (!check)
    return errors;

  auto callAgain = [&](std::vector<Tensor> arguments)
      -> llvm::Expected<std::vector<Tensor>> {
    llvm::Expected<Invocation> again =
        Invocation::create(*executable, std::move(arguments));
    if (!again)
      return again.takeError();
    again->inPlace = options.inPlace;
    if (Error error = toError(execute(*again, *placement.device)))
      return error;
    return std::move(again->results);
  };
  return llvm::joinErrors(
      std::move(errors),
      check->judge(invocation.results, callAgain, llvm::outs()));
}

Error Run::runBenchmark() {
  if (!options.benchmark)
    return Error::success();
  const tcrt::Device &device = *placement.device;
  if (device.isEmulator()) {
    llvm::outs()
        << "no times, since the emulator has no clock; the results are "
           "from a replay of the benchmark's graph\n";
    return Error::success();
  }
  llvm::Expected<Timing> timing = toExpected(benchmark(invocation, device));
  if (!timing)
    return timing.takeError();

  raw_ostream &out = llvm::outs();
  out << llvm::formatv("{0}, driver for CUDA {1}.{2}, code for {3}\n",
                       device.name, device.driver.version / 1000,
                       device.driver.version % 1000 / 10, placement.chip->name);
  double flops = countFlops(function);
  for (auto [name, seconds] : {std::pair("burst", timing->burst),
                               std::pair("sustained", timing->sustained)}) {
    out << llvm::format("%-10s %10.2f us", name, seconds * 1e6);
    if (flops > 0)
      out << llvm::format(" %9.2f TFLOP/s", flops / seconds * 1e-12);
    out << llvm::format(" %9.1f GB/s\n", timing->bytes / seconds * 1e-9);
  }
  out << llvm::format("host       %10.2f us to enqueue a call\n",
                      timing->host * 1e6);
  out << llvm::formatv("calls took turns with {0} copies of their tensors: "
                       "{1:F1} times the L2 cache\n",
                       timing->copies,
                       1.0 * timing->copies * timing->bytes / device.l2Bytes);
  return Error::success();
}

int tcRunMain(int argc, char **argv) {
  RunOptions options;
  return runTool(argc, argv, "Compiles a TC program and runs it\n",
                 [&] { return Run(options).run(); });
}

int tcRunCommand(int argc, char **argv) {
  RunOptions options;
  return runCommand(argc, argv, "", [&] { return Run(options).run(); });
}
