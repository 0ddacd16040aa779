//===- tc-opt.cpp - The optimiser driver ----------------------------------===//

#include "UpstreamPasses.h"
#include "tc-c/Tools.h"
#include "tc/Compiler/Diagnostics.h"
#include "tc/Compiler/Registration.h"
#include "tc/Compiler/Report.h"
#include "tc/Compiler/Source.h"
#include "tc/Support/Isolation.h"
#include "tc/Support/OutputFiles.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"

using namespace mlir;
using namespace mlir::tc;

/// Whether a flag, or a pipeline in one, asks for the report.
static bool printsReport(StringRef argument) {
  return (argument.starts_with("-") || argument.contains('(')) &&
         argument.contains(kReportPassName);
}

namespace {
/// Upstream's driver makes its own contexts and printers, and the latest
/// handler wins. So this adds ours when the parser first loads a dialect.
struct UsePrinter : DialectExtensionBase {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(UsePrinter)

  explicit UsePrinter(DiagnosticPrinter *printer)
      : DialectExtensionBase({}), printer(printer) {}

  void apply(MLIRContext *context,
             MutableArrayRef<Dialect *> loaded) const override {
    // The builtin dialect comes with the context, before upstream's printer.
    if (!llvm::all_of(loaded, llvm::IsaPred<BuiltinDialect>) &&
        !std::exchange(isAdded, true))
      context->getDiagEngine().registerHandler(
          [to = printer](Diagnostic &diagnostic) { to->print(diagnostic); });
  }

  std::unique_ptr<DialectExtensionBase> clone() const override {
    return std::make_unique<UsePrinter>(printer);
  }

  DiagnosticPrinter *printer;
  mutable bool isAdded = false;
};
} // namespace

/// Whether no flag asks upstream's own handlers to check or drop diagnostics.
static bool printsAllDiagnostics(const MlirOptMainConfig &config) {
  return !config.shouldVerifyDiagnostics() && config.shouldShowNotes() &&
         config.getDiagnosticVerbosityLevel() ==
             VerbosityLevel::ErrorsWarningsAndRemarks;
}

/// Upstream's driver, but with the other tools' checks of the text and their
/// diagnostics, and an output that appears whole or not at all. A failure that
/// has been printed gives no error.
static llvm::Expected<LogicalResult> optimize(StringRef input, StringRef output,
                                              DialectRegistry &registry) {
  std::string reason;
  std::unique_ptr<llvm::MemoryBuffer> program = openInputFile(input, &reason);
  if (!program)
    return llvm::createStringError(reason);
  if (llvm::Error error = Source::prepare(program))
    return error;

  // The driver gets a view of the program, which the printer keeps.
  auto view = llvm::MemoryBuffer::getMemBuffer(*program);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(program), SMLoc());
  MLIRContext unused(MLIRContext::Threading::DISABLED);
  DiagnosticPrinter printer(sources, &unused, llvm::errs());
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (printsAllDiagnostics(config))
    registry.addExtension(TypeID::get<UsePrinter>(),
                          std::make_unique<UsePrinter>(&printer));

  OutputFiles files;
  llvm::Expected<raw_ostream &> stream = files.open(output);
  if (!stream)
    return stream.takeError();
  if (failed(MlirOptMain(*stream, std::move(view), registry, config))) {
    printer.noteOtherBytecode();
    return failure();
  }
  if (llvm::Error error = files.commit())
    return error;
  return success();
}

int tcOptMain(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  mlir::tc::registerPasses();
  registerUpstreamPasses(registry);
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
          [&] { return optimize(input, output, registry).moveInto(result); })) {
    llvm::errs() << describeError(std::move(error)) << "\n";
    llvm::sys::RunInterruptHandlers(); // Removes the draft after a fatal error.
  }
  return asMainReturnCode(result);
}
