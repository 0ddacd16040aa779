//===- TileToNVGPU.cpp - Kernels as code for one thread -------------------===//

#include "Preconditions.h"
#include "Registers.h"
#include "Tma.h"
#include "tc/Conversion/Passes.h"
#include "tc/Target/Ptx.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTTILETONVGPU
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tile;

/// Lowers the ops that work on tiles. Views, rings and roles stay for now,
/// because the patterns look them up.
static LogicalResult convertTiles(KernelOp kernel,
                                  const KernelContext &context) {
  MLIRContext *mlirContext = kernel.getContext();
  TypeConverter converter;
  converter.addConversion([](Type type) { return type; });
  converter.addConversion(
      [](BufferType type) { return IntegerType::get(type.getContext(), 32); });
  converter.addConversion(
      [](RankedTensorType type, SmallVectorImpl<Type> &words) {
        words.append(getWordTypes(type));
        return success();
      });

  ConversionTarget target(*mlirContext);
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return converter.isLegal(op); });
  target.addIllegalDialect<TileDialect>();
  target.addLegalOp<KernelOp, ViewOp, RingOp, RolesOp, ElectOp, AwaitGridOp,
                    AdmitGridOp>();

  RewritePatternSet patterns(mlirContext);
  scf::populateSCFStructuralTypeConversions(converter, patterns);
  for (PopulatePatterns *populate :
       {populateRegisterPatterns, populateMemoryPatterns,
        populateIndexedPatterns, populateReductionPatterns,
        populateReplaceNansPatterns, populateSyncPatterns, populateRingPatterns,
        populateMmaSyncPatterns, populateWgmmaPatterns})
    populate(converter, context, patterns);
  // Upstream's folders would not saturate a user's ops on 8-bit floats.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(kernel, target, std::move(patterns), config);
}

/// Moves the ops of `region` to where `b` stands.
static void inlineRegion(Emitter &b, Region &region) {
  b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(),
                                                region.front().getOperations());
}

/// ptxas honours `setmaxnreg` only if the roles are the arms of one if-else.
static void lowerRoles(RolesOp roles, const KernelContext &context) {
  Emitter b(roles.getLoc(), roles);
  int64_t end = 0, total = llvm::sum_of(roles.getWarps());
  for (auto [index, role] : llvm::enumerate(roles.getRoles())) {
    end += roles.getWarps()[index];
    scf::IfOp branch;
    if (end < total) {
      branch = scf::IfOp::create(b, context.getBlockWarp(b) < end,
                                 /*withElseRegion=*/true);
      b.setInsertionPointToStart(branch.thenBlock());
    }
    if (std::optional<ArrayRef<int64_t>> registers = roles.getRegisters()) {
      int64_t count = (*registers)[index];
      NVVM::SetMaxRegisterOp::create(
          b, count,
          count < tc::getLaunchRegisters(total)
              ? NVVM::SetMaxRegisterAction::decrease
              : NVVM::SetMaxRegisterAction::increase);
    }
    inlineRegion(b, role);
    if (branch)
      b.setInsertionPointToStart(branch.elseBlock());
  }
  roles.erase();
}

/// Lowers what `convertTiles` left, inner ops first.
static void lowerStructure(KernelOp kernel, const KernelContext &context) {
  kernel.walk([&](Operation *op) {
    Emitter b(op->getLoc(), op);
    if (auto roles = dyn_cast<RolesOp>(op))
      return lowerRoles(roles, context);
    if (auto ring = dyn_cast<RingOp>(op))
      emitRingSetup(b, context, ring);
    else if (auto elect = dyn_cast<ElectOp>(op))
      context.elect(b, op, [&] { inlineRegion(b, elect.getRegion()); });
    else if (isa<gpu::BlockIdOp>(op))
      op->getResult(0).replaceAllUsesWith(
          Int(b, NVVM::BlockIdXOp::create(b, b.getI32Type())).toIndex());
    else if (isa<gpu::GridDimOp>(op))
      op->getResult(0).replaceAllUsesWith(
          Int(b, NVVM::GridDimXOp::create(b, b.getI32Type())).toIndex());
    else if (isa<AwaitGridOp>(op))
      NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
    else if (isa<AdmitGridOp>(op))
      NVVM::GriddepcontrolOp::create(
          b, NVVM::GridDepActionKind::launch_dependents);
    else if (!isa<ViewOp>(op))
      return;
    op->erase();
  });
}

/// Passes each tensor map by value.
static void lowerTensorMaps(func::FuncOp function,
                            ArrayRef<BlockArgument> maps) {
  Builder b(function.getContext());
  for (BlockArgument map : maps) {
    for (Operation *cast : llvm::make_early_inc_range(map.getUsers())) {
      cast->getResult(0).replaceAllUsesWith(map);
      cast->erase();
    }
    map.setType(LLVM::LLVMPointerType::get(b.getContext()));
    unsigned index = map.getArgNumber();
    function.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(LLVM::LLVMArrayType::get(
                            b.getI8Type(), kTensorMapBytes)));
    function.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                        b.getI64IntegerAttr(kTensorMapAlignment));
  }
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
}

static LogicalResult lowerKernel(KernelOp kernel, gpu::GPUModuleOp module,
                                 memref::GlobalOp shared) {
  if (failed(checkReadyToLower(kernel)))
    return failure();
  int64_t threads = kernel.getBlockWarps() * tc::kLanesPerWarp;
  // Roles hand out all registers of a multiprocessor.
  auto minBlocks = static_cast<int32_t>(
      kernel.getOps<RolesOp>().empty() ? kernel.getMinBlocks() : 1);
  auto b = Emitter::atBlockBegin(kernel.getLoc(), kernel.getBody());
  KernelContext context(
      b, kernel,
      memref::GetGlobalOp::create(b, shared.getType(), shared.getSymName()));

  auto maps = llvm::filter_to_vector(
      kernel.getBody()->getArguments(),
      [](Value argument) { return isa<TensorMapType>(argument.getType()); });
  if (!maps.empty())
    context.elect(b, &kernel.getBody()->front(),
                  [&] { emitTensorMapPrefetches(b, maps); });
  if (failed(convertTiles(kernel, context)))
    return failure();
  lowerStructure(kernel, context);

  b.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(
      b, kernel.getSymName(),
      b.getFunctionType(kernel.getBody()->getArgumentTypes(), {}));
  function.getBody().takeBody(kernel.getRegion());
  b.setInsertionPointToEnd(&function.front());
  func::ReturnOp::create(b);
  lowerTensorMaps(function, maps);

  // Without a number of blocks, ptxas drops `setmaxnreg`.
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    b.getDenseI32ArrayAttr(threads));
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(minBlocks));
  if (int32_t blocks = kernel.getClusterSize(); blocks > 1)
    function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                      b.getDenseI32ArrayAttr({blocks, 1, 1}));
  if (kernel->hasAttr(tc::kStraightLineAttrName))
    function->setAttr("passthrough",
                      b.getStrArrayAttr({tc::kStraightLineAttrName}));
  kernel.erase();
  return success();
}

namespace {
struct ConvertTileToNVGPU
    : tc::impl::ConvertTileToNVGPUBase<ConvertTileToNVGPU> {
  void runOnOperation() override {
    auto launches = getLaunches(getOperation());
    if (launches.empty())
      return;
    const tc::Chip &chip = tc::getChip(getOperation());
    Emitter b(getOperation().getLoc(), &getContext());
    Attribute target = NVVM::NVVMTargetAttr::get(
        &getContext(), /*optLevel=*/3, "nvptx64-nvidia-cuda", chip.ptxTarget,
        chip.ptxFeature);
    auto module = gpu::GPUModuleOp::create(b, "kernels", ArrayRef(target));
    SymbolTable(getOperation())
        .insert(module, getOperation().getBody()->begin());

    // An array of no size is the block's dynamic shared memory.
    b.setInsertionPointToStart(module.getBody());
    auto type = MemRefType::get(
        {0}, b.getI8Type(), MemRefLayoutAttrInterface(),
        b.getI64IntegerAttr(nvgpu::NVGPUDialect::kSharedMemoryAddressSpace));
    auto shared = memref::GlobalOp::create(
        b, "__shared_memory", b.getStringAttr("public"), type, Attribute(),
        /*constant=*/false, b.getI64IntegerAttr(kBufferAlignment));
    for (auto &[kernel, uses] : launches) {
      if (!uses.empty())
        uses.front().emitOpError(
            "cannot be lowered yet; run convert-host-to-llvm first");
      if (!uses.empty() || failed(lowerKernel(kernel, module, shared)))
        return signalPassFailure();
    }
  }
};
} // namespace
