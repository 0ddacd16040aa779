//===- Ptx.cpp - From a gpu.module to PTX ---------------------------------===//

#include "tc/Target/Ptx.h"
#include "tc/Support/Isolation.h"
#include "tc/Target/Host.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

void tc::registerPtxTranslation(DialectRegistry &registry) {
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

static const llvm::Target *initializeNvptx(const llvm::Triple &triple) {
  // Two threads may not register targets at once, so the host's always goes
  // first.
  llvm::consumeError(tc::initializeHostTarget());
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // 32-bit shared addresses halve the registers that address arithmetic takes.
  // LLVM offers this as a command-line option only.
  static_cast<llvm::cl::opt<bool> *>(
      llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr"))
      ->setValue(true);
  std::string error;
  return llvm::TargetRegistry::lookupTarget(triple, error);
}

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(NVVM::NVVMTargetAttr target) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *nvptx = initializeNvptx(triple);
  return std::unique_ptr<llvm::TargetMachine>(nvptx->createTargetMachine(
      triple, target.getChip(), target.getFeatures(), {}, std::nullopt,
      std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

static bool isInterrupted() { return llvm::errorToBool(tc::checkInterrupt()); }

static bool isStraightLine(const llvm::Module &module) {
  return llvm::all_of(module, [](const llvm::Function &function) {
    return function.isDeclaration() ||
           function.hasFnAttribute(tc::kStraightLineAttrName);
  });
}

/// The passes that straight-line kernels get in place of -O3.
static constexpr StringLiteral kStraightLinePasses =
    "function(nvvm-intr-range,lower-expect,simplifycfg,early-cse,"
    "instcombine<no-verify-fixpoint>,sccp,loop(loop-rotate),hoist,early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";
/// The code generator's passes that they go without. These compare all
/// addresses of a loop with each other.
static constexpr StringLiteral kAddressPasses[] = {
    "Loop Strength Reduction", "slsr", "nary-reassociate", "gvn",
    "load-store-vectorizer"};

namespace {
/// Moves invariant arithmetic out of loops. LICM would also regroup a base and
/// its constants into a register for each address, which only loop strength
/// reduction undoes.
struct HoistInvariants : llvm::PassInfoMixin<HoistInvariants> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses) {
    auto loops =
        analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder();
    bool hasChanged = false;
    for (llvm::Loop *loop : llvm::reverse(loops))
      for (llvm::BasicBlock *block : loop->blocks())
        for (llvm::Instruction &op : llvm::make_early_inc_range(*block))
          if (loop->hasLoopInvariantOperands(&op))
            loop->makeLoopInvariant(&op, hasChanged);
    return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
  }
};

/// Most passes of the code generator ask this before they start. The others
/// cannot be skipped, so the only way to stop is by a fatal error.
struct PassGate : llvm::OptPassGate {
  explicit PassGate(ArrayRef<StringLiteral> skipped) : skipped(skipped) {}

  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    if (isInterrupted())
      llvm::report_fatal_error("interrupted");
    return !llvm::is_contained(skipped, name);
  }

  ArrayRef<StringLiteral> skipped;
};
} // namespace

/// Runs `passes` until they end or this thread's interrupt flag is set.
static void generateCode(llvm::legacy::PassManager &passes,
                         llvm::Module &module) {
  static PassGate usual({}), straightLine(kAddressPasses);
  module.getContext().setOptPassGate(isStraightLine(module) ? straightLine
                                                            : usual);
  // Between two passes, the caller can still free the module.
  llvm::Error error = tc::catchFatalError([&] { passes.run(module); });
  if (error && !isInterrupted())
    llvm::report_fatal_error(std::move(error));
  llvm::consumeError(std::move(error));
}

static bool isMmaSync(const llvm::Function &function) {
  return function.getName().starts_with("llvm.nvvm.mma.");
}

/// LLVM does not know that a whole warp must run these together. Jump threading
/// would copy a commit into both sides of a divergent branch, and the warp
/// would count two groups where each of its threads counts one. An MMA would
/// sink into the branch of a masked store.
static void markConvergent(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (function.getIntrinsicID() ==
            llvm::Intrinsic::nvvm_cp_async_commit_group ||
        isMmaSync(function))
      for (llvm::User *call : function.users())
        cast<llvm::CallBase>(call)->setConvergent();
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  // The compiler has chosen the vector widths and the shape of each loop.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopInterleaving = false;
  tuning.LoopUnrolling = false;
  tuning.LoopVectorization = false;
  tuning.SLPVectorization = false;

  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef, const llvm::Any &) { return !isInterrupted(); });

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.registerPipelineParsingCallback(
      [](StringRef name, llvm::FunctionPassManager &passes, auto) {
        if (name == "hoist")
          passes.addPass(HoistInvariants());
        return name == "hoist";
      });
  llvm::ModulePassManager passes;
  if (isStraightLine(module))
    llvm::cantFail(builder.parsePassPipeline(passes, kStraightLinePasses));
  else
    passes = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  passes.run(module, modules);
}

/// Whether the back end would take `op` for a `min` or a `max` with zero. Those
/// order -0 and +0, which a comparison does not. Only a ReLU comes out the
/// same.
static bool losesSignOfZero(llvm::SelectInst &op) {
  using namespace llvm::PatternMatch;
  llvm::Value *lhs = nullptr, *rhs = nullptr;
  auto flavor = llvm::matchSelectPattern(&op, lhs, rhs).Flavor;
  if (flavor != llvm::SPF_FMINNUM && flavor != llvm::SPF_FMAXNUM)
    return false;
  auto isPositive =
      m_SpecificFCmp(llvm::CmpInst::FCMP_OGT, m_Specific(lhs), m_AnyZeroFP());
  return (match(lhs, m_AnyZeroFP()) || match(rhs, m_AnyZeroFP())) &&
         !match(&op, m_Select(isPositive, m_Specific(lhs), m_PosZeroFP()));
}

/// Rewrites what the NVPTX back end of LLVM 22 compiles wrongly. The optimiser
/// makes these forms from others, so they cannot be avoided before it.
static void avoidMiscompilations(llvm::Function &function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction &op :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Type *type = op.getType();
    // With an extension this becomes a `mul.wide.s` by a negative number.
    if (match(&op, m_NSWShl(m_Value(),
                            m_SpecificInt(type->getScalarSizeInBits() - 1))))
      op.setHasNoSignedWrap(false);
    if (auto *select = dyn_cast<llvm::SelectInst>(&op);
        select && losesSignOfZero(*select))
      select->setCondition(
          llvm::IRBuilder<>(&op).CreateFreeze(select->getCondition()));
    // From sm_90 on, this gives 1 for a set bit, and not -1.
    if (isa<llvm::SIToFPInst>(op) && type->isBFloatTy() &&
        op.getOperand(0)->getType()->isIntegerTy(1)) {
      op.replaceAllUsesWith(llvm::IRBuilder<>(&op).CreateSelect(
          op.getOperand(0), llvm::ConstantFP::get(type, -1.0),
          llvm::ConstantFP::get(type, 0.0)));
      op.eraseFromParent();
    }
  }
}

/// ptxas takes two instructions to widen a half of a bf16 pair, but only one to
/// put it above 16 zeros. That counts where f32 is split into bf16 parts, each
/// of which is subtracted from what is left.
static void widenRoundedParts(llvm::Function &function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction &op : llvm::instructions(function)) {
    llvm::Value *half = nullptr;
    if (!match(&op, m_FSub(m_Value(), m_FPExt(m_Value(half)))) ||
        !op.getType()->isFloatTy() ||
        !match(half,
               m_ExtractElt(m_Intrinsic<llvm::Intrinsic::nvvm_ff2bf16x2_rn>(),
                            m_Value())))
      continue;
    llvm::IRBuilder<> b(&op);
    llvm::Value *zeros = llvm::Constant::getNullValue(
        llvm::FixedVectorType::get(half->getType(), 2));
    op.setOperand(1, b.CreateBitCast(b.CreateInsertElement(zeros, half, 1),
                                     op.getType()));
  }
}

/// LLVM sinks an addition to the block that uses its result, which
/// keeps both operands alive on the way. For a sum of many MMAs' results that
/// takes hundreds of registers. An empty statement that reads the sum holds it
/// back.
static void keepSumsWithMmas(llvm::BasicBlock &block) {
  using namespace llvm::PatternMatch;
  llvm::SetVector<llvm::Value *> sums;
  auto isTerm = [&](llvm::Value *value) {
    auto *part = dyn_cast<llvm::ExtractValueInst>(value);
    auto *call =
        part ? dyn_cast<llvm::IntrinsicInst>(part->getOperand(0)) : nullptr;
    return sums.contains(value) || (call && call->getParent() == &block &&
                                    isMmaSync(*call->getCalledFunction()));
  };
  for (llvm::Instruction &op : block)
    if (op.getType()->isFloatTy() &&
        (op.getOpcode() == llvm::Instruction::FAdd ||
         match(&op, m_Intrinsic<llvm::Intrinsic::fma>())) &&
        llvm::any_of(op.operand_values(), isTerm))
      sums.insert(&op);
  for (llvm::Value *sum : sums) {
    if (llvm::any_of(sum->users(),
                     [&](llvm::Value *user) { return sums.contains(user); }))
      continue;
    llvm::IRBuilder<> b(cast<llvm::Instruction>(sum)->getNextNode());
    auto *type = llvm::FunctionType::get(b.getVoidTy(), sum->getType(), false);
    b.CreateCall(llvm::InlineAsm::get(type, "", "f", /*hasSideEffects=*/true),
                 sum);
  }
}

/// Appends LLVM's errors to the string `errors`. By default they end the
/// process.
static void collectErrors(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer << "\n");
}

FailureOr<std::string> tc::translateToPtx(gpu::GPUModuleOp module) {
  ArrayAttr targets = module.getTargetsAttr();
  auto target = targets && targets.size() == 1
                    ? dyn_cast<NVVM::NVVMTargetAttr>(targets[0])
                    : nullptr;
  if (!target)
    return module.emitOpError("needs exactly one #nvvm.target");
  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(target);

  // Some nvvm ops have no intrinsic, and become inline PTX here.
  auto passes = PassManager::on<gpu::GPUModuleOp>(module.getContext());
  passes.addPass(createConvertNVVMToLLVMPass());
  if (failed(passes.run(module)))
    return failure();

  // The translation takes default alignments from the data layout.
  module->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(module.getContext(),
                      machine->createDataLayout().getStringRepresentation()));
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(collectErrors, &errors);
  std::unique_ptr<llvm::Module> llvmModule =
      translateModuleToLLVMIR(module, context, module.getName());
  if (!llvmModule)
    return failure();
  llvmModule->setTargetTriple(machine->getTargetTriple());
  markConvergent(*llvmModule);
  for (llvm::Function &function : *llvmModule)
    llvm::for_each(function, keepSumsWithMmas);
  optimize(*llvmModule, *machine);
  if (isInterrupted())
    return failure();
  for (llvm::Function &function : *llvmModule) {
    avoidMiscompilations(function);
    widenRoundedParts(function);
  }

  for (const llvm::Function &function : *llvmModule)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        !function.use_empty())
      return module.emitOpError("calls '")
             << function.getName() << "', which it does not define";

  SmallString<0> ptx;
  {
    llvm::raw_svector_ostream stream(ptx);
    llvm::legacy::PassManager codegen;
    if (machine->addPassesToEmitFile(codegen, stream, nullptr,
                                     llvm::CodeGenFileType::AssemblyFile))
      return module.emitError("this LLVM cannot print PTX");
    generateCode(codegen, *llvmModule);
  }
  if (isInterrupted())
    return failure();
  if (!errors.empty())
    return module.emitError("LLVM cannot compile these kernels:") << errors;
  return std::string(ptx);
}

std::string tc::joinPtx(ArrayRef<std::string> modules) {
  std::string joined;
  llvm::StringSet<> declared;
  for (StringRef module : modules) {
    for (StringRef line : llvm::split(module.rtrim(), '\n')) {
      // Each module repeats these, and PTX wants them once.
      bool isShared = llvm::any_of(
          ArrayRef<StringRef>{".version", ".target", ".address_size",
                              ".extern"},
          [&](StringRef start) { return line.starts_with(start); });
      if (!isShared || declared.insert(line).second)
        joined.append(line).push_back('\n');
    }
  }
  return joined;
}
