//===- KernelsToLLVM.cpp - The last step down -----------------------------===//

#include "tc/Conversion/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTKERNELSTOLLVM
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;

/// Only an `llvm.func` may carry these attributes. What is passed by value
/// stays in constant memory, where TMA can read it.
static void markAsKernel(LLVM::LLVMFuncOp function) {
  auto unit = UnitAttr::get(function.getContext());
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), unit);
  for (unsigned index : llvm::seq(function.getNumArguments()))
    if (function.getArgAttr(index, LLVM::LLVMDialect::getByValAttrName()))
      function.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                          unit);
}

/// Lowers `scf` ops to branches, the last op first. Each splits its block and
/// moves what follows it, so the usual order takes quadratic time and memory.
static void lowerControlFlow(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();

  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (op->getNumRegions() > 0 &&
        isa_and_present<scf::SCFDialect>(op->getDialect()))
      ops.push_back(op);
  });
  PatternRewriter rewriter(root->getContext());
  // The conversion takes over any op that is left.
  for (Operation *op : llvm::reverse(ops))
    (void)applicator.matchAndRewrite(op, rewriter);
}

namespace {
struct ConvertKernelsToLLVM
    : tc::impl::ConvertKernelsToLLVMBase<ConvertKernelsToLLVM> {
  void runOnOperation() override {
    lowerControlFlow(getOperation());
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    converter.addConversion([](nvgpu::DeviceAsyncTokenType type) {
      return IntegerType::get(type.getContext(), 32);
    });

    RewritePatternSet patterns(context);
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateNVGPUToNVVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);

    ConversionTarget target(*context);
    target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
    // These would be calls of a library that a kernel does not have.
    target.addIllegalOp<LLVM::ExpOp, LLVM::Exp2Op, LLVM::LogOp, LLVM::Log2Op,
                        LLVM::Log10Op, LLVM::PowOp, LLVM::PowIOp, LLVM::SinOp,
                        LLVM::CosOp, LLVM::SincosOp, LLVM::TanOp, LLVM::ASinOp,
                        LLVM::ACosOp, LLVM::ATanOp, LLVM::ATan2Op, LLVM::SinhOp,
                        LLVM::CoshOp, LLVM::TanhOp>();
    if (failed(
            applyFullConversion(getOperation(), target, std::move(patterns))))
      return signalPassFailure();
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>())
      if (!function.isExternal())
        markAsKernel(function);
  }
};
} // namespace
