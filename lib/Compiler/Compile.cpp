//===- Compile.cpp - From a program to PTX and host code ------------------===//

#include "tc/Compiler/Compile.h"

#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Pipeline.h"
#include "tc/Compiler/Progress.h"
#include "tc/Dialect/TC/Strategies/Problem.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Runtime/Process.h"
#include "tc/Support/Isolation.h"
#include "tc/Target/Ptx.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;

/// Fewer kernels than this are done before a progress bar could be read.
static constexpr size_t kKernelsForProgress = 3;

/// Verifying after each pass takes a quarter of a compilation. It can only find
/// the compiler's own faults, unless a kernel is written by hand.
static bool shouldVerifyEach(ModuleOp source) {
  return llvm::sys::Process::GetEnv("TC_VERIFY_EACH") == "1" ||
         !source.getOps<tile::KernelOp>().empty();
}

/// Runs the passes between two levels, and verifies at least their result.
static LogicalResult lower(ModuleOp module, Level from, Level to,
                           bool verifiesEach) {
  PassManager passes(module.getContext());
  passes.enableVerifier(verifiesEach);
  stopOnInterrupt(passes);
  addPassesBetween(passes, from, to);
  return success(succeeded(passes.run(module)) &&
                 (verifiesEach || succeeded(verify(module))));
}

LogicalResult tc::applySchedules(ModuleOp module, const Schedules &schedules) {
  if (schedules.empty())
    return success();
  for (auto &[problem, ops] : getProblems(module)) {
    auto found = schedules.find(problem);
    if (found == schedules.end())
      continue;
    auto schedule = dyn_cast_if_present<ScheduleAttr>(
        parseAttribute(found->second, module.getContext()));
    if (!schedule)
      return emitError(ops.front().getLoc(), "'")
             << found->second << "' is not a #tc.schedule";
    for (GroupOp op : ops)
      op.setScheduleAttr(schedule);
  }
  return success();
}

/// Takes the kernels out of `module`, as PTX.
static LogicalResult extractPtx(ModuleOp module, std::string &ptx) {
  auto modules = module.getOps<gpu::GPUModuleOp>();
  if (modules.empty())
    return success();
  gpu::GPUModuleOp kernels = *modules.begin();
  FailureOr<std::string> translated;
  if (llvm::Error error =
          catchFatalError([&] { translated = translateToPtx(kernels); }))
    return emitError(module.getLoc(), "LLVM cannot compile these kernels: ")
           << toString(std::move(error));
  if (failed(translated))
    return failure();
  ptx = std::move(*translated);
  kernels.erase();
  return success();
}

/// Threads may not load dialects, so this does it for the passes that are left.
static void loadBackEndDialects(MLIRContext *context) {
  PassManager passes(context);
  addPassesBetween(passes, Level::Host, Level::NVVM);
  DialectRegistry registry;
  passes.getDependentDialects(registry);
  context->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    context->getOrLoadDialect(name);
}

/// Finishes the kernels of a module at `Level::Tile`, and leaves its host code.
static LogicalResult compileKernels(ModuleOp module, std::string &ptx,
                                    bool verifiesEach) {
  MLIRContext *context = module.getContext();
  auto kernels = llvm::to_vector(module.getOps<tile::KernelOp>());
  Progress progress("compiling kernels",
                    kernels.size() < kKernelsForProgress ? 0 : kernels.size());
  // The threads end with the compilation, since the caller may fork.
  context->enableMultithreading(kernels.size() > 1);
  llvm::scope_exit endThreads([&] { context->disableMultithreading(); });
  if (failed(lower(module, Level::Tile, Level::Host, verifiesEach)))
    return failure();

  // Nothing refers to a kernel any more, so each goes on in its own module.
  SmallVector<OwningOpRef<ModuleOp>> parts;
  for (auto kernel :
       llvm::make_early_inc_range(module.getOps<tile::KernelOp>())) {
    ModuleOp part = *parts.emplace_back(ModuleOp::create(kernel.getLoc()));
    part->setDiscardableAttrs(module->getDiscardableAttrDictionary());
    kernel->moveBefore(part.getBody(), part.getBody()->end());
  }
  loadBackEndDialects(context);
  SmallVector<std::string> texts(parts.size());
  tcrt::InterruptFlag flag = tcrt::InterruptFlag::ofThisThread();
  auto finish = [&](size_t index) {
    llvm::SaveAndRestore watch(tcrt::InterruptFlag::ofThisThread(), flag);
    OwningOpRef<ModuleOp> part = std::move(parts[index]);
    llvm::scope_exit count([&] { progress.advance(); });
    return success(
        succeeded(lower(*part, Level::Host, Level::NVVM, verifiesEach)) &&
        succeeded(extractPtx(*part, texts[index])));
  };
  if (failed(failableParallelForEachN(context, 0, parts.size(), finish)))
    return failure();
  ptx = joinPtx(texts);
  return success();
}

llvm::Expected<OwningOpRef<ModuleOp>> tc::fuse(Source &source, const Chip &chip,
                                               func::FuncOp function) {
  OwningOpRef<ModuleOp> module = source.getModule().clone();
  PassManager passes(module->getContext());
  stopOnInterrupt(passes);
  if (function) {
    for (auto other : module->getOps<func::FuncOp>())
      if (other.getName() != function.getName())
        other.setPrivate();
    passes.addPass(createSymbolDCEPass());
  }
  buildLowerToTensorCorePipeline(passes, chip, Level::Groups);
  if (llvm::Error error = source.diagnose([&] { return passes.run(*module); }))
    return error;
  return module;
}

llvm::Expected<CompiledProgram> tc::compile(Source &source, const Chip &chip,
                                            func::FuncOp function,
                                            const Schedules &schedules) {
  CompiledProgram program;
  bool isSource = !isLowered(source.getModule());
  if (!isSource)
    program.host = source.getModule().clone();
  else if (llvm::Error error =
               fuse(source, chip, function).moveInto(program.host))
    return error;

  ModuleOp module = *program.host;
  bool verifiesEach = shouldVerifyEach(module);
  if (llvm::Error error = source.diagnose([&] {
        if (isSource &&
            (failed(applySchedules(module, schedules)) ||
             failed(lower(module, Level::Groups, Level::Tile, verifiesEach)) ||
             failed(compileKernels(module, program.ptx, verifiesEach)) ||
             failed(lower(module, Level::Host, Level::NVVM,
                          /*verifiesEach=*/false))))
          return failure();
        if (failed(verifyLoweredModule(module, chip)))
          return failure();
        return extractPtx(module, program.ptx);
      }))
    return error;
  return program;
}
