//===- Executable.cpp - A function that is ready to run -------------------===//

#include "tc/Compiler/Executable.h"
#include "tc/Compiler/Compile.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"
#include "tc/Target/Ptxas.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::tc;

Executable::Executable() = default;
Executable::~Executable() = default;

/// The driver compiles PTX itself, so it is no error to be without a cubin.
static llvm::Expected<std::unique_ptr<tcrt::Module>>
loadKernels(const std::string &ptx, const Chip &chip,
            const tcrt::Device &device) {
  std::string cubin;
  // Machine code runs within one major version of the architecture.
  bool runsCubin = !device.isEmulator() &&
                   device.computeCapability / 10 == chip.computeCapability / 10;
  if (runsCubin && !ptx.empty())
    if (std::optional<std::string> ptxas = findPtxas())
      if (llvm::Error error = assemblePtx(*ptxas, ptx, chip).moveInto(cubin))
        return error;
  return toExpected(tcrt::Module::load(device, ptx, cubin));
}

static LogicalResult convertToLLVM(ModuleOp host) {
  PassManager passes(host.getContext());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(host);
}

static LogicalResult createEngine(ModuleOp host,
                                  std::unique_ptr<ExecutionEngine> &engine) {
  static const bool unavailable = llvm::InitializeNativeTarget() ||
                                  llvm::InitializeNativeTargetAsmPrinter();
  if (unavailable)
    return host.emitError("this LLVM cannot compile for the host's processor");
  if (failed(convertToLLVM(host)))
    return failure();

  ExecutionEngineOptions options;
  options.jitCodeGenOptLevel = llvm::CodeGenOptLevel::Less;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  if (llvm::Error error =
          ExecutionEngine::create(host, options).moveInto(engine))
    return host.emitError("cannot compile the host code: ")
           << toString(std::move(error));

  engine->registerSymbols([](llvm::orc::MangleAndInterner intern) {
    llvm::orc::SymbolMap symbols;
    for (const RuntimeFunction &function : getRuntimeFunctions())
      symbols[intern(function.name)] = {
          llvm::orc::ExecutorAddr::fromPtr(function.address),
          llvm::JITSymbolFlags::Exported};
    return symbols;
  });
  return success();
}

llvm::Expected<std::unique_ptr<Executable>>
Executable::create(Source &source, func::FuncOp function, const Chip &chip,
                   const tcrt::Device &device) {
  llvm::Expected<CompiledProgram> program = compile(source, chip, function);
  if (!program)
    return program.takeError();

  std::unique_ptr<Executable> result(new Executable);
  FunctionType signature = result->signature = getTensorSignature(
      program->host->lookupSymbol<func::FuncOp>(function.getName()));
  for (Type type :
       llvm::concat<const Type>(signature.getInputs(), signature.getResults()))
    llvm::copy(cast<ShapedType>(type).getShape(),
               result->shapes.emplace_back().sizes);

  if (llvm::Error error = source.diagnose(
          [&] { return createEngine(*program->host, result->engine); }))
    return error;
  llvm::Expected<void *> address = result->engine->lookup(function.getName());
  if (!address)
    return withContext("cannot link the host code", address.takeError());
  result->hostFunction = reinterpret_cast<TcHostFunction>(*address);

  if (llvm::Error error =
          loadKernels(program->ptx, chip, device).moveInto(result->kernels))
    return error;
  return result;
}

tcrt::Status Executable::enqueue(ArrayRef<void *> buffers,
                                 tcrt::cu::Stream stream) const {
  SmallVector<TcTensor, 4> tensors = shapes;
  for (auto [tensor, buffer] : llvm::zip_equal(tensors, buffers))
    tensor.data = buffer;
  return kernels->call(hostFunction, tensors.data(), stream);
}
