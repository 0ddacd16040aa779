//===- tc-lsp-server.cpp - The language server ----------------------------===//
//
// MLIR's own server, with the dialects that the other tools read.
//
//===----------------------------------------------------------------------===//

#include "tc-c/Tools.h"
#include "tc/Compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

using namespace mlir;

int tcLspServerMain(int argc, char **argv) {
  DialectRegistry registry;
  tc::registerDialects(registry);
  return failed(MlirLspServerMain(argc, argv, registry));
}
