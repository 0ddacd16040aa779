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
  auto host = program->host->lookupSymbol<func::FuncOp>(function.getName());
  result->signature = getTensorSignature(host);
  result->inPlaceArguments = getInPlaceArguments(host);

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

/// Whether `sizes` are possible for a tensor of `type`.
static bool admits(RankedTensorType type, ArrayRef<int64_t> sizes) {
  // Host code computes offsets in bytes, and rounds them up.
  int64_t room = 16;
  for (auto [declared, size] : llvm::zip_equal(type.getShape(), sizes))
    if (size < 0 || (ShapedType::isStatic(declared) && declared != size) ||
        llvm::MulOverflow(room, std::max<int64_t>(size, 1), room))
      return false;
  return true;
}

/// Checks what host code takes for granted, and fills in the results' static
/// sizes. `needsData` is false for a query.
static tcrt::Status prepare(FunctionType signature,
                            MutableArrayRef<TcTensor> tensors, bool needsData) {
  auto refuse = [](const char *format, const auto &...values) {
    return tcrt::Status::error(llvm::formatv(format, values...));
  };
  size_t inputs = signature.getNumInputs();
  size_t count = inputs + signature.getNumResults();
  if (tensors.size() != count)
    return refuse("{0} takes {1} tensors, not {2}", signature, count,
                  tensors.size());

  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    bool isResult = index >= inputs;
    size_t number = isResult ? index - inputs : index;
    StringRef role = isResult ? "result" : "argument";
    auto type = dyn_cast<RankedTensorType>(
        isResult ? signature.getResult(number) : signature.getInput(number));
    if (!type && !tensor.data)
      return refuse("the address of argument {0}, a scalar, is null", number);
    if (!type)
      continue;
    if (isResult && !needsData) {
      llvm::copy(type.getShape(), tensor.sizes);
      continue;
    }
    ArrayRef<int64_t> sizes(tensor.sizes, type.getRank());
    if (!admits(type, sizes))
      return refuse("{0} {1} is a {2}, which cannot have the sizes ({3})", role,
                    number, type, llvm::iterator_range(sizes));
    if (needsData && !tensor.data && !llvm::is_contained(sizes, 0))
      return refuse("the address of {0} {1} is null", role, number);
  }
  return {};
}

tcrt::Result<int64_t>
Executable::query(MutableArrayRef<TcTensor> tensors) const {
  TCRT_TRY(prepare(signature, tensors, /*needsData=*/false));
  tcrt::Result<int64_t> bytes = kernels->query(hostFunction, tensors.data());
  TCRT_TRY(bytes.status());
  for (auto [index, result] : llvm::enumerate(signature.getResults())) {
    auto type = cast<RankedTensorType>(result);
    ArrayRef<int64_t> sizes(tensors[signature.getNumInputs() + index].sizes,
                            type.getRank());
    if (!admits(type, sizes))
      return tcrt::Status::error(llvm::formatv(
          "result {0} is a {1}, which cannot have the sizes ({2})", index, type,
          llvm::iterator_range(sizes)));
  }
  return bytes;
}

tcrt::Status Executable::enqueue(ArrayRef<TcTensor> tensors,
                                 tcrt::Workspace workspace,
                                 tcrt::cu::Stream stream) const {
  // The host function writes to them.
  SmallVector<TcTensor, 8> copy(tensors);
  TCRT_TRY(prepare(signature, copy, /*needsData=*/true));
  return kernels->call(hostFunction, copy.data(), workspace, stream);
}
