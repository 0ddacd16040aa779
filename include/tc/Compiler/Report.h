//===- Report.h - --tc-report -----------------------------------*- C++ -*-===//

#ifndef TC_COMPILER_REPORT_H
#define TC_COMPILER_REPORT_H

#include "tc-c/Program.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tc {

inline constexpr llvm::StringLiteral kReportPassName = "tc-report";

/// The operations that a source op needs by convention, if it is a product, a
/// convolution, attention or a Fourier transform, and otherwise 0. NaN for a
/// dynamic size.
double countUsefulFlops(Operation *op);

/// Prints the report's JSON for one call of `function`, whose arguments and
/// results are `call`. `setSchedules` sees the module once it is fused.
LogicalResult reportCall(raw_ostream &stream, func::FuncOp function,
                         const Chip &chip, ArrayRef<TcTensor> call,
                         function_ref<LogicalResult(ModuleOp)> setSchedules);

void registerReportPass();

} // namespace mlir::tc

#endif // TC_COMPILER_REPORT_H
