//===- Object.cpp - A function as an object file --------------------------===//

#include "tc/Compiler/Object.h"
#include "tc-c/Program.h"
#include "tc/Compiler/Compile.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Weights.h"
#include "tc/Support/Error.h"
#include "tc/Support/Isolation.h"
#include "tc/Target/Host.h"
#include "tc/Target/Ptxas.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::Constant;

namespace {
/// What a TcProgram holds beside the host code.
struct Contents {
  FunctionType signature;
  SmallVector<std::optional<unsigned>> inPlaceArguments;
  std::string notes, ptx, cubin;
};

/// Builds the structures of Program.h as constants of a module.
class ProgramBuilder {
public:
  explicit ProgramBuilder(llvm::Module &module)
      : module(module), b(module.getContext()) {}

  Constant *getProgram(const Contents &contents, const Chip &chip,
                       llvm::Function *hostFunction) {
    FunctionType signature = contents.signature;
    SmallVector<Constant *> parameters;
    for (Type type : signature.getInputs())
      parameters.push_back(getParameter(type, std::nullopt));
    for (auto [type, argument] :
         llvm::zip_equal(signature.getResults(), contents.inPlaceArguments))
      parameters.push_back(getParameter(type, argument));
    return getStruct(
        {b.getInt32(TC_PROGRAM_VERSION), b.getInt32(signature.getNumInputs()),
         b.getInt32(signature.getNumResults()),
         b.getInt32(chip.computeCapability), getString(chip.name),
         getSpelling(signature), getAddress(getStruct(parameters)),
         hostFunction, getString(contents.notes), getString(contents.ptx),
         getString(contents.cubin), b.getInt64(contents.cubin.size())});
  }

private:
  Constant *getParameter(Type type, std::optional<unsigned> inPlaceArgument) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    std::array<int64_t, TC_MAX_RANK> sizes{};
    if (tensor)
      llvm::replace_copy(tensor.getShape(), sizes.begin(), ShapedType::kDynamic,
                         int64_t{-1});
    return getStruct({getSpelling(type),
                      getSpelling(getElementTypeOrSelf(type)),
                      b.getInt32(tensor ? tensor.getRank() : -1),
                      b.getInt32(inPlaceArgument.value_or(-1)),
                      llvm::ConstantDataArray::get(b.getContext(),
                                                   ArrayRef<int64_t>(sizes))});
  }

  Constant *getStruct(ArrayRef<Constant *> fields) {
    return llvm::ConstantStruct::getAnon(b.getContext(), fields);
  }
  Constant *getAddress(Constant *value) {
    auto *global =
        new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                 llvm::GlobalValue::PrivateLinkage, value);
    global->setAlignment(llvm::Align(8));
    return global;
  }
  Constant *getString(StringRef text) {
    return getAddress(llvm::ConstantDataArray::getString(b.getContext(), text));
  }
  Constant *getSpelling(Type type) {
    return getString(llvm::formatv("{0}", type).str());
  }

  llvm::Module &module;
  llvm::IRBuilder<> b;
};
} // namespace

static std::unique_ptr<llvm::Module>
translateHostCode(ModuleOp host, llvm::LLVMContext &context) {
  PassManager passes(host.getContext());
  stopOnInterrupt(passes);
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  return failed(passes.run(host)) ? nullptr
                                  : translateModuleToLLVMIR(host, context);
}

/// Lets any objects be linked together, whatever their functions are called.
static void hideDefinitions(llvm::Module &module) {
  for (llvm::GlobalValue &value : module.global_values()) {
    if (value.isDeclaration())
      continue;
    value.setLinkage(llvm::GlobalValue::InternalLinkage);
    // A function named like one of the C library would take its calls.
    value.setName("tc.host." + value.getName().str());
  }
}

llvm::Expected<std::string> tc::compileToObject(Source &source,
                                                func::FuncOp function,
                                                const Chip &chip,
                                                const ObjectOptions &options) {
  Contents contents;
  llvm::raw_string_ostream notes(contents.notes);
  llvm::SaveAndRestore<raw_ostream *> redirect(source.notes, &notes);
  llvm::Expected<CompiledProgram> compiled =
      compile(source, chip, function, options.schedules);
  if (!compiled)
    return compiled.takeError();

  auto host = compiled->host->lookupSymbol<func::FuncOp>(function.getName());
  contents.signature = getTensorSignature(host);
  contents.inPlaceArguments = getInPlaceArguments(host);
  contents.ptx = std::move(compiled->ptx);
  if (options.ptxas && !contents.ptx.empty())
    if (llvm::Error error = assemblePtx(*options.ptxas, contents.ptx, chip)
                                .moveInto(contents.cubin))
      return error;

  Weights::Offsets weights = Weights(function).takeFrom(*compiled->host);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  if (llvm::Error error = source.diagnose([&] {
        module = translateHostCode(*compiled->host, context);
        return success(module != nullptr);
      }))
    return error;
  llvm::Function *entry = module->getFunction(function.getName());
  hideDefinitions(*module);
  Weights::bind(*module, weights, options.definesWeights);
  Constant *program = ProgramBuilder(*module).getProgram(contents, chip, entry);
  module->insertGlobalVariable(new llvm::GlobalVariable(
      program->getType(), /*isConstant=*/true,
      llvm::GlobalValue::ExternalLinkage, program, options.symbol));
  return withContext("cannot compile the host code", emitHostObject(*module));
}
