//===- Diagnostics.h - Printing diagnostics for a user ----------*- C++ -*-===//

#ifndef TC_COMPILER_DIAGNOSTICS_H
#define TC_COMPILER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::tc {

/// Prints diagnostics as upstream does, with two changes. Of a long line, which
/// may hold a model's weights, it quotes only the part around the column. And
/// where the parser advises MLIR's developers, it advises TC's users.
class DiagnosticPrinter : public SourceMgrDiagnosticHandler {
public:
  DiagnosticPrinter(llvm::SourceMgr &sources, MLIRContext *context,
                    raw_ostream &stream);
  ~DiagnosticPrinter();

  /// `diagnostic` may be of any context.
  void print(Diagnostic &diagnostic);

  /// After a failure, advises text if the file is bytecode of another MLIR.
  void noteOtherBytecode();

private:
  std::string findForeignName(Diagnostic &diagnostic);
};

} // namespace mlir::tc

#endif // TC_COMPILER_DIAGNOSTICS_H
