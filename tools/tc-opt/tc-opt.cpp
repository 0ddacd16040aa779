//===- tc-opt.cpp - The optimiser driver ----------------------------------===//

#include "tc-c/Tools.h"
#include "tc/Compiler/Nesting.h"
#include "tc/Compiler/Registration.h"
#include "tc/Compiler/Report.h"
#include "tc/Support/Isolation.h"
#include "tc/Support/OutputFiles.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::tc;

/// Whether a flag, or a pipeline in one, asks for the report.
static bool printsReport(StringRef argument) {
  return (argument.starts_with("-") || argument.contains('(')) &&
         argument.contains(kReportPassName);
}

/// Upstream's driver, but with a limit on nesting, and an output that appears
/// whole or not at all. A failure that has been printed gives no error.
static llvm::Expected<LogicalResult> optimize(StringRef input, StringRef output,
                                              DialectRegistry &registry) {
  std::string reason;
  std::unique_ptr<llvm::MemoryBuffer> program = openInputFile(input, &reason);
  if (!program)
    return llvm::createStringError(reason);
  if (failed(checkNesting(*program, llvm::errs())))
    return failure();
  OutputFiles files;
  llvm::Expected<raw_ostream &> stream = files.open(output);
  if (!stream)
    return stream.takeError();
  if (failed(MlirOptMain(*stream, std::move(program), registry,
                         MlirOptMainConfig::createFromCLOptions())))
    return failure();
  if (llvm::Error error = files.commit())
    return error;
  return success();
}

int tcOptMain(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  mlir::tc::registerPasses();
  auto [input, output] =
      registerAndParseCLIOptions(argc, argv, "TC optimiser driver\n", registry);
  // These two read no program.
  if (auto config = MlirOptMainConfig::createFromCLOptions();
      config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
  // The report takes the module's place on stdout.
  if (output == "-" && std::any_of(argv + 1, argv + argc, printsReport))
    output = "/dev/null";

  llvm::InitLLVM init(argc, argv);
  LogicalResult result = failure();
  if (llvm::Error error = runIsolated(
          [&] { return optimize(input, output, registry).moveInto(result); }))
    llvm::errs() << "error: " << toString(std::move(error)) << "\n";
  return asMainReturnCode(result);
}
