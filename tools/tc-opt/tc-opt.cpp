//===- tc-opt.cpp - The optimiser driver ----------------------------------===//

#include "tc-c/Tools.h"
#include "tc/Compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int tcOptMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::tc::registerDialects(registry);
  mlir::tc::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "TC optimiser driver\n", registry));
}
