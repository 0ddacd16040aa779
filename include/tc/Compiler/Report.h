//===- Report.h - --tc-report -----------------------------------*- C++ -*-===//

#ifndef TC_COMPILER_REPORT_H
#define TC_COMPILER_REPORT_H

#include "llvm/ADT/StringRef.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::tc {

inline constexpr llvm::StringLiteral kReportPassName = "tc-report";

/// The operations that a source op needs by convention, if it is a product, a
/// convolution or a Fourier transform, and otherwise 0. NaN for a dynamic size.
double countUsefulFlops(Operation *op);

void registerReportPass();

} // namespace mlir::tc

#endif // TC_COMPILER_REPORT_H
