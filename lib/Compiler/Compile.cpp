//===- Compile.cpp - From a program to PTX and host code ------------------===//

#include "tc/Compiler/Compile.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Pipeline.h"
#include "tc/Target/Ptx.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::tc;

static LogicalResult lower(ModuleOp module, const Chip &chip,
                           func::FuncOp only) {
  PassManager passes(module.getContext());
  if (only) {
    for (auto function : module.getOps<func::FuncOp>())
      if (function.getName() != only.getName())
        function.setPrivate();
    passes.addPass(createSymbolDCEPass());
  }
  buildLowerToTensorCorePipeline(passes, chip);
  return passes.run(module);
}

/// Takes the kernels out of `module`, as PTX.
static LogicalResult extractPtx(ModuleOp module, std::string &ptx) {
  auto modules = module.getOps<gpu::GPUModuleOp>();
  if (modules.empty())
    return success();
  gpu::GPUModuleOp kernels = *modules.begin();
  FailureOr<std::string> translated = translateToPtx(kernels);
  if (failed(translated))
    return failure();
  ptx = std::move(*translated);
  kernels.erase();
  return success();
}

llvm::Expected<CompiledProgram> tc::compile(Source &source, const Chip &chip,
                                            func::FuncOp function) {
  CompiledProgram program{.host = source.getModule().clone()};
  ModuleOp module = *program.host;
  if (!isLowered(module))
    if (llvm::Error error =
            source.diagnose([&] { return lower(module, chip, function); }))
      return error;
  if (llvm::Error error = source.diagnose([&] {
        if (failed(verifyLoweredModule(module, chip)))
          return failure();
        return extractPtx(module, program.ptx);
      }))
    return error;
  return program;
}
