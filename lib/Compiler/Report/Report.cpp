//===- Report.cpp - The pass behind --tc-report ---------------------------===//

#include "tc/Compiler/Report.h"
#include "Costs.h"
#include "tc/Compiler/Pipeline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
enum class Format { Table, Json };

/// It runs the pipeline, which the dialects' own passes cannot depend on.
struct Report : PassWrapper<Report, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Report)

  Report() = default;
  Report(const Report &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return kReportPassName; }
  StringRef getDescription() const override {
    return "Print what each kernel and function costs, without running "
           "anything";
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager pm(ModuleOp::getOperationName());
    buildLowerToTensorCorePipeline(pm, getChips().front(), Level::Tile);
    pm.getDependentDialects(registry);
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (failed(print()))
      signalPassFailure();
  }

  LogicalResult print() {
    Location loc = getOperation().getLoc();
    llvm::Expected<const Chip *> target = lookupChip(
        chip.empty() ? getChip(getOperation()).name : StringRef(chip));
    if (!target)
      return emitError(loc, llvm::toString(target.takeError()));
    // What the passes remark on, the report says in one place.
    ScopedDiagnosticHandler quiet(&getContext(), [](Diagnostic &diagnostic) {
      return success(diagnostic.getSeverity() == DiagnosticSeverity::Remark);
    });
    OwningOpRef<ModuleOp> copy = getOperation().clone();
    for (auto other : copy->getOps<func::FuncOp>())
      if (!function.empty() && other.getName() != function)
        other.setPrivate();
    FailureOr<std::vector<FunctionCost>> costs = measure(*copy, **target);
    if (failed(costs))
      return failure();
    if (costs->empty())
      return emitError(loc, "there is no public function ")
             << (function.empty() ? "to report on" : "@" + function);
    if (format == Format::Json && costs->size() > 1)
      return emitError(
          loc,
          "there are several public functions; choose one with function=NAME");
    llvm::interleave(
        *costs, llvm::outs(),
        [&](const FunctionCost &cost) {
          (format == Format::Json ? printJson : printTable)(llvm::outs(), cost);
        },
        "\n");
    llvm::outs().flush();
    return success();
  }

  Option<Format> format{
      *this, "format", llvm::cl::desc("What to print"),
      llvm::cl::init(Format::Table),
      llvm::cl::values(clEnumValN(Format::Table, "table", "a table"),
                       clEnumValN(Format::Json, "json", "one JSON object"))};
  Option<std::string> chip{
      *this, "chip",
      llvm::cl::desc("The chip; by default the module's tc.chip, or sm_90a")};
  Option<std::string> function{*this, "function",
                               llvm::cl::desc("Report on this function alone")};
};
} // namespace

LogicalResult
tc::reportCall(raw_ostream &stream, func::FuncOp function, const Chip &chip,
               ArrayRef<TcTensor> call,
               function_ref<LogicalResult(ModuleOp)> setSchedules) {
  OwningOpRef<ModuleOp> copy = function->getParentOfType<ModuleOp>().clone();
  for (auto other : copy->getOps<func::FuncOp>())
    if (other.getName() != function.getName())
      other.setPrivate();
  FailureOr<std::vector<FunctionCost>> costs =
      measure(*copy, chip, call, setSchedules);
  if (failed(costs))
    return failure();
  printJson(stream, costs->front());
  return success();
}

void tc::registerReportPass() { PassRegistration<Report>(); }
