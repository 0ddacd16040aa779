//===- Options.h - The flags of tc-run --------------------------*- C++ -*-===//

#ifndef TC_TOOLS_TC_RUN_OPTIONS_H
#define TC_TOOLS_TC_RUN_OPTIONS_H

#include "tc/Runner/TensorIO.h"
#include "tc/Runner/Tool.h"
#include "tc/Tuning/Tuner.h"

namespace mlir::tc {
namespace cl = llvm::cl;

struct RunOptions {
  cl::cat category{getToolCategory()};
  cl::opt<std::string> program{cl::Positional, cl::Required, category,
                               cl::desc("<program.mlir, or - for stdin>")};
  cl::opt<std::string> function{
      "function", category, cl::value_desc("name"),
      cl::desc("The function to run, if there are several")};
  cl::opt<std::string> device{
      "device", category, cl::value_desc("device"), cl::init("auto"),
      cl::desc("auto (a GPU if there is one), cuda, cuda:N or emulator")};
  cl::opt<std::string> chip{
      "chip", category, cl::value_desc("chip"),
      cl::desc("The chip to compile for (the GPU's, or sm_90a)")};

  cl::list<std::string> inputs{
      "input", category, cl::value_desc("tensor"),
      cl::desc("One for each argument: @x.npy, 2x2xf16=1,2,3,4, f32=0.5, or "
               "2x2xf16 for random values")};
  cl::opt<Distribution> random{
      "random", category,
      cl::desc("The values of arguments that are not given"),
      cl::values(clEnumValN(Distribution::Normal, "normal",
                            "Standard normal values (the default)"),
                 clEnumValN(Distribution::Integers, "integers",
                            "Integers from -3 to 3, whose sums are exact"))};
  cl::opt<uint64_t> seed{"seed", category, cl::value_desc("number"),
                         cl::desc("The seed of random arguments (0)")};
  cl::opt<bool> slicesOnly{
      "slices-only", category,
      cl::desc(
          "Of a random argument that is only sliced, make only the slices")};
  cl::opt<bool> inPlace{
      "in-place", category, cl::init(true),
      cl::desc("Let a result overwrite its argument where it may (true)")};
  cl::list<std::string> outputs{
      "output", category, cl::value_desc("@y.npy"),
      cl::desc("One for each result; with none, they are printed")};

  cl::opt<bool> check{"check", category,
                      cl::desc("Compare the results with a CPU reference")};
  cl::list<std::string> expected{
      "expected-output", category, cl::value_desc("tensor"),
      cl::desc("One for each result, to compare it with")};
  cl::opt<double> rtol{"rtol", category,
                       cl::desc("Allow errors up to atol + rtol * |expected|")};
  cl::opt<double> atol{"atol", category, cl::desc("See --rtol")};

  cl::opt<bool> benchmark{"benchmark", category,
                          cl::desc("GPU: time the function on the device")};
  cl::opt<bool> tune{
      "tune", category,
      cl::desc("GPU: first time the best schedules, and record the fastest")};
  cl::opt<unsigned> candidates{
      "candidates", category, cl::value_desc("number"),
      cl::init(kDefaultCandidates),
      cl::desc("How many schedules --tune times for each problem (8)")};
  cl::opt<bool> exact{
      "exact", category,
      cl::desc("Emulator: round as the chip's tensor cores do, bit for bit")};
  cl::opt<bool> profile{
      "profile", category,
      cl::desc("Emulator: print lower bounds on each launch's time")};
  cl::opt<std::string> stats{
      "stats", category, cl::value_desc("file"),
      cl::desc("Emulator: write each launch's counters as JSON")};
};

} // namespace mlir::tc

#endif // TC_TOOLS_TC_RUN_OPTIONS_H
