//===- tc-opt.cpp - The optimiser driver ----------------------------------===//

#include "tc-c/Tools.h"
#include "tc/Compiler/Registration.h"
#include "tc/Compiler/Report.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

/// Whether a flag, or a pipeline in one, asks for the report.
static bool printsReport(llvm::StringRef argument) {
  return (argument.starts_with("-") || argument.contains('(')) &&
         argument.contains(mlir::tc::kReportPassName);
}

int tcOptMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::tc::registerDialects(registry);
  mlir::tc::registerPasses();
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "TC optimiser driver\n", registry);
  // The report takes the module's place on stdout.
  if (output == "-" && std::any_of(argv + 1, argv + argc, printsReport))
    output = "/dev/null";
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, input, output, registry));
}
