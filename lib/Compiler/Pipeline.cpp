//===- Pipeline.cpp - --lower-to-tensorcore -------------------------------===//

#include "tc/Compiler/Pipeline.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Target/Chip.h"

#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

static void addCleanup(OpPassManager &pm) {
  pm.addPass(createTCCanonicalize());
  pm.addPass(createCSEPass());
}

/// From a program on tensors to one `tc.group` on memory for each kernel.
static void addFusionPasses(OpPassManager &pm, bool explain) {
  pm.addPass(createTCInline());
  pm.addPass(createTCNormalize());

  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(createTCCheckShapes());
  function.addPass(createTCPlaceScalars());
  function.addPass(createConvertLinalgToTC());
  function.addPass(createTCDecomposeAttention());
  function.addPass(createTCDecomposeConv());
  function.addPass(createTCStrassen());
  function.addPass(createTCDecompose());
  function.addPass(createTCDecomposeFft());
  // Afterwards only arguments are asked for their sizes, so the uses that are
  // left say what may be fused.
  function.addPass(createTCResolveSizes());
  function.addPass(createTCSinkScalars());
  addCleanup(function);
  // Here every front end's ops are groups, and equal ones are one.
  function.addPass(createTCRecognizeAttention());
  function.addPass(createTCDecomposeAttention());
  function.addPass(createTCResolveSizes());
  function.addPass(createTCSinkTransposes());
  addCleanup(function);
  function.addPass(createTCFuse({explain}));
  function.addPass(createTCBufferize());
  addCleanup(function);
  function.addPass(createTCPackNibbles());
  function.addPass(createTCPackWindows());
  function.addPass(createTCPad());
  function.addPass(createTCOrientProducts());
}

/// Chooses the schedules, and then places what they need in memory.
static void addSchedulePasses(OpPassManager &pm, bool explain) {
  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(createTCSelectSchedule({explain}));
  addCleanup(function);
  function.addPass(createTCShareLaunches());
  function.addPass(createTCPlanWorkspace());
}

/// From sequential to concurrent tile IR. Each pass asks the chip's table or
/// the copies' engines whether it applies, so one list serves all chips.
static void addTilePasses(OpPassManager &pm) {
  pm.addNestedPass<KernelOp>(createTileSelectEngines());
  pm.addPass(createTileDistribute());

  OpPassManager &kernel = pm.nest<KernelOp>();
  kernel.addPass(createTileAssignLayouts());
  kernel.addPass(createTileSplitReductions());
  kernel.addPass(createTileExpandRelayouts());
  kernel.addPass(createTileSplitMma());
  kernel.addPass(createTilePipeline());
  kernel.addPass(createTileTakeTurns());
  kernel.addPass(createTileStageStores());
  kernel.addPass(createTileRunAhead());
  kernel.addPass(createTilePrefetchReads());
  kernel.addPass(createTileJoinMma());
  kernel.addPass(createTileOverlapMma());
  kernel.addPass(createTileExpandStages());
  addCleanup(kernel);
  kernel.addPass(createTileAllocateShared());
  kernel.addPass(createTileSynchronize());
  kernel.addPass(createTileLaunchEarly());

  pm.addPass(createTileBindTensorMaps());
}

static void addPasses(OpPassManager &pm, Level from, Level to, bool explain) {
  auto reaches = [&](Level level) { return from < level && level <= to; };
  if (reaches(Level::TC))
    addSchedulePasses(pm, explain);
  if (reaches(Level::Tile)) {
    pm.addPass(createConvertTCToTile());
    pm.addPass(createTileMergeKernels());
    pm.addNestedPass<KernelOp>(createTileCheckSequential());
    addCleanup(pm);
  }
  if (reaches(Level::Pipeline)) {
    addTilePasses(pm);
    // What the last passes leave in a kernel only troubles a reader.
    addCleanup(to == Level::Pipeline ? pm : pm.nest<func::FuncOp>());
  }
  if (reaches(Level::Host))
    pm.addPass(createConvertHostToLLVM());
  if (reaches(Level::NVGPU)) {
    pm.addPass(createConvertTileToNVGPU());
    pm.addPass(createCSEPass());
  }
  if (reaches(Level::NVVM)) {
    pm.addNestedPass<gpu::GPUModuleOp>(createExpandKernelMath());
    pm.addNestedPass<gpu::GPUModuleOp>(createConvertKernelsToLLVM());
    pm.addNestedPass<func::FuncOp>(arith::createArithExpandOpsPass());
    pm.addPass(createFinalizeMemRefToLLVMConversionPass());
    pm.addPass(createReconcileUnrealizedCastsPass());
    // LLVM cleans the kernels up.
    addCleanup(pm.nest<func::FuncOp>());
  }
}

static void buildPipeline(OpPassManager &pm, StringRef chip, Level last,
                          bool explain, bool explainFusion) {
  pm.addPass(createTCSetChip({chip.str()}));
  addFusionPasses(pm, explainFusion);
  addPasses(pm, Level::Groups, last, explain);
}

void tc::addPassesBetween(OpPassManager &pm, Level from, Level to) {
  addPasses(pm, from, to, /*explain=*/false);
}

void tc::buildLowerToTensorCorePipeline(OpPassManager &pm, const Chip &chip,
                                        Level last) {
  buildPipeline(pm, chip.name, last, /*explain=*/false,
                /*explainFusion=*/false);
}

namespace {
struct Options : PassPipelineOptions<Options> {
  Option<std::string> chip{
      *this, "chip",
      llvm::cl::desc("The chip; by default the module's tc.chip, or sm_90a")};
  Option<bool> explain{
      *this, "explain",
      llvm::cl::desc("Say in a remark why each schedule was chosen"),
      llvm::cl::init(true)};
  Option<bool> explainFusion{
      *this, "explain-fusion",
      llvm::cl::desc("Say in a remark why two ops do not share a kernel")};
  Option<Level> stopAfter{
      *this, "stop-after", llvm::cl::desc("The last level"),
      llvm::cl::init(Level::NVVM),
      llvm::cl::values(
          clEnumValN(Level::TC, "tc", "tc ops with their schedules"),
          clEnumValN(Level::Tile, "tile", "sequential tile kernels"),
          clEnumValN(Level::Pipeline, "pipeline", "concurrent tile kernels"),
          clEnumValN(Level::NVGPU, "nvgpu", "code for one thread"),
          clEnumValN(Level::NVVM, "nvvm", "nvvm and llvm ops only"))};
};
} // namespace

void tc::registerLowerToTensorCorePipeline() {
  PassPipelineRegistration<Options>(
      "lower-to-tensorcore",
      "Compile tc ops and tile kernels to Tensor Core kernels and their host "
      "functions",
      [](OpPassManager &pm, const Options &options) {
        buildPipeline(pm, options.chip, options.stopAfter, options.explain,
                      options.explainFusion);
      });
}
