//===- LoweredModule.cpp - What the pipeline ends in ----------------------===//

#include "tc/Compiler/LoweredModule.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Runtime/HostAbi.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isLowered(ModuleOp module) {
  return module->hasAttr(kAbiVersionAttrName);
}

FunctionType tc::getTensorSignature(func::FuncOp function) {
  auto attribute = function->getAttrOfType<TypeAttr>(kSignatureAttrName);
  return attribute ? dyn_cast<FunctionType>(attribute.getValue()) : nullptr;
}

SmallVector<std::optional<unsigned>>
tc::getInPlaceArguments(func::FuncOp function) {
  SmallVector<std::optional<unsigned>> arguments(
      getTensorSignature(function).getNumResults());
  if (auto list = function->getAttrOfType<DenseI64ArrayAttr>(kInPlaceAttrName))
    for (auto [argument, index] : llvm::zip_equal(arguments, list.asArrayRef()))
      if (index >= 0)
        argument = index;
  return arguments;
}

ArrayRef<RuntimeFunction> tc::getRuntimeFunctions() {
#define FUNCTION(name, type)                                                   \
  {                                                                            \
    #name, type, reinterpret_cast<void *>(name)                                \
  }
  static const RuntimeFunction functions[] = {
      FUNCTION(tcrtStatus, "!llvm.func<i32 (ptr)>"),
      FUNCTION(tcrtIsRunning, "!llvm.func<i32 (ptr)>"),
      FUNCTION(tcrtRequire, "!llvm.func<i32 (ptr, i32, ptr)>"),
      FUNCTION(tcrtWorkspace, "!llvm.func<ptr (ptr, i64)>"),
      FUNCTION(tcrtConstant, "!llvm.func<ptr (ptr, ptr, i64)>"),
      FUNCTION(tcrtChirpSpectrum, "!llvm.func<ptr (ptr, i64, i32, ptr)>"),
      FUNCTION(tcrtChirpSpectrumF64, "!llvm.func<ptr (ptr, i64, i32, ptr)>"),
      FUNCTION(tcrtAssertionFlag, "!llvm.func<ptr (ptr, ptr)>"),
      FUNCTION(tcrtRead, "!llvm.func<i64 (ptr, ptr, i32)>"),
      FUNCTION(tcrtEncodeTiledMap,
               "!llvm.func<i32 (ptr, ptr, ptr, i32, ptr, ptr, ptr, i32)>"),
      FUNCTION(tcrtEncodeTf32Map,
               "!llvm.func<i32 (ptr, ptr, ptr, i32, ptr, ptr, ptr, i32)>"),
      FUNCTION(
          tcrtEncodeIm2colMap,
          "!llvm.func<i32 (ptr, ptr, ptr, i32, ptr, ptr, ptr, i32, ptr, i32)>"),
      FUNCTION(tcrtResidentClusters, "!llvm.func<i64 (ptr, ptr)>"),
      FUNCTION(tcrtLaunch, "!llvm.func<i32 (ptr, ptr, i64, ptr)>"),
      FUNCTION(tcrtLaunchEarly, "!llvm.func<i32 (ptr, ptr, i64, ptr)>"),
  };
#undef FUNCTION
  return functions;
}

static LogicalResult verifyDeclaration(FunctionOpInterface function) {
  ArrayRef<RuntimeFunction> known = getRuntimeFunctions();
  const auto *match = llvm::find_if(known, [&](const RuntimeFunction &entry) {
    return entry.name == function.getName();
  });
  if (match == known.end())
    return function.emitError("'")
           << function.getName() << "' has no body and is not in the runtime";

  // It may be declared in the func dialect or in the llvm dialect.
  ArrayRef<Type> results = function.getResultTypes();
  Type type = results.size() != 1
                  ? nullptr
                  : LLVM::LLVMFunctionType::getChecked(
                        [&] { return function.emitError(); }, results[0],
                        function.getArgumentTypes(), /*isVarArg=*/false);
  if (!type || llvm::formatv("{0}", type).str() != match->type)
    return function.emitError("the runtime's '")
           << match->name << "' has the type " << match->type << ", not "
           << function.getFunctionType();
  return success();
}

static LogicalResult verifyTensorType(func::FuncOp function, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (tensor && tensor.getRank() <= TC_MAX_RANK)
    return success();
  return function.emitError("a function takes and returns tensors of at most ")
         << int{TC_MAX_RANK} << " dimensions, and takes f32, f64, i32, i64 and "
         << "index, but not " << type;
}

static LogicalResult verifyInPlace(func::FuncOp function,
                                   FunctionType signature) {
  Attribute attribute = function->getAttr(kInPlaceAttrName);
  if (!attribute)
    return success();
  auto list = dyn_cast<DenseI64ArrayAttr>(attribute);
  if (!list || list.size() != signature.getNumResults())
    return function.emitError()
           << kInPlaceAttrName
           << " must be an array with an i64 for each result";
  for (auto [index, type] :
       llvm::zip_equal(list.asArrayRef(), signature.getResults())) {
    if (index == -1)
      continue;
    if (index < 0 || index >= signature.getNumInputs() ||
        !isa<TensorType>(signature.getInput(index)) ||
        llvm::count(list.asArrayRef(), index) > 1)
      return function.emitError()
             << kInPlaceAttrName << " must give each result -1 or a tensor "
             << "argument of its own, but gives " << index << " to " << type;
  }
  return success();
}

static LogicalResult verifyHostFunction(func::FuncOp function) {
  Builder builder(function.getContext());
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  FunctionType expected =
      builder.getFunctionType({pointer, pointer}, builder.getI32Type());
  if (function.getFunctionType() != expected)
    return function.emitError("a host function has the type ")
           << expected << ", not " << function.getFunctionType();

  FunctionType signature = getTensorSignature(function);
  if (!signature)
    return function.emitError("a host function needs a function type in ")
           << kSignatureAttrName;
  for (Type type : signature.getInputs()) {
    bool isScalar = isa<Float32Type, Float64Type, IndexType>(type) ||
                    type.isSignlessInteger(32) || type.isSignlessInteger(64);
    if (!isScalar && failed(verifyTensorType(function, type)))
      return failure();
  }
  for (Type type : signature.getResults())
    if (failed(verifyTensorType(function, type)))
      return failure();
  return verifyInPlace(function, signature);
}

static LogicalResult verifyKernelModules(ModuleOp module, const Chip &chip) {
  for (auto [index, kernels] :
       llvm::enumerate(module.getOps<gpu::GPUModuleOp>())) {
    if (index > 0)
      return kernels.emitError("a lowered module has at most one gpu.module");
    if (!kernels.getTargetsAttr())
      continue;
    for (Attribute target : kernels.getTargetsAttr()) {
      auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target);
      if (nvvm && nvvm.getChip() != chip.ptxTarget)
        return kernels.emitError("these kernels are for ")
               << nvvm.getChip() << ", but the module is for " << chip.name;
    }
  }
  return success();
}

LogicalResult tc::verifyLoweredModule(ModuleOp module, const Chip &chip) {
  auto version = module->getAttrOfType<IntegerAttr>(kAbiVersionAttrName);
  if (!version || version.getValue() != TC_ABI_VERSION)
    return module.emitError("this runtime needs ")
           << kAbiVersionAttrName << " = " << int{TC_ABI_VERSION}
           << "; lower the source again";
  if (!module->hasAttr(kChipAttrName))
    return module.emitError("a lowered module needs ") << kChipAttrName;

  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (function.isExternal() && failed(verifyDeclaration(function)))
      return failure();
    auto host = dyn_cast<func::FuncOp>(*function);
    if (host && host.isPublic() && failed(verifyHostFunction(host)))
      return failure();
  }
  return verifyKernelModules(module, chip);
}
