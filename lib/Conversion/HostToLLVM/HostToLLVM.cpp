//===- HostToLLVM.cpp - Host functions on the runtime ---------------------===//

#include "Loops.h"
#include "RuntimeCalls.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Windows.h"
#include "tc/Runtime/HostAbi.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTHOSTTOLLVM
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// The call and the tensors.
static constexpr unsigned kAbiArguments = 2;

/// The name goes on to LLVM's symbols, and to the strings of the C interface.
static LogicalResult checkName(func::FuncOp function) {
  StringRef name = function.getName();
  StringRef problem = name.empty()          ? "is empty"
                      : name.contains('\0') ? "holds a null character"
                      : name.starts_with("tcrt")
                          ? "starts with 'tcrt', like those of the runtime"
                      : name == "llvm" || name.starts_with("llvm.")
                          ? "is reserved for LLVM's intrinsics"
                          : "";
  if (problem.empty())
    return success();
  return function.emitOpError("has a name that ")
         << problem << "; rename the function";
}

/// The function's type on tensors.
static FailureOr<FunctionType> getSignature(func::FuncOp function) {
  if (function.getNumResults() != 0 || !function.getBody().hasOneBlock())
    return function.emitOpError("needs a body of one block, and results that "
                                "are memref arguments marked '")
           << kResultAttrName
           << "'; to return a value, write the function on tensors";
  if (failed(checkName(function)))
    return failure();
  SmallVector<Type> inputs, results;
  for (auto [index, argument] : llvm::enumerate(function.getArgumentTypes())) {
    auto type = dyn_cast<MemRefType>(argument);
    bool isResult = function.getArgAttr(index, kResultAttrName) != nullptr;
    bool isScalar = argument.isF32() || argument.isF64() ||
                    argument.isIndex() || argument.isSignlessInteger(32) ||
                    argument.isSignlessInteger(64);
    bool isDense = type && type.getLayout().isIdentity() &&
                   !type.getMemorySpace() && type.getRank() <= TC_MAX_RANK &&
                   type.getElementType().isIntOrFloat();
    if (!isDense && (!isScalar || isResult))
      return function.emitOpError("takes dense tensors of rank ")
             << int{TC_MAX_RANK}
             << " or less, and scalars of f32, f64, i32, i64 or index, not "
             << argument << "; pass another scalar as a tensor of rank 0";
    if (!isResult && !results.empty())
      return function.emitOpError("must take its results after its inputs");
    (isResult ? results : inputs)
        .push_back(isScalar ? argument
                            : RankedTensorType::get(type.getShape(),
                                                    type.getElementType()));
  }
  // Bufferisation has recorded it, with the `i1`s that are bytes by now.
  if (auto known = function->getAttrOfType<TypeAttr>(kSignatureAttrName);
      known && isa<FunctionType>(known.getValue()))
    return cast<FunctionType>(known.getValue());
  return FunctionType::get(function.getContext(), inputs, results);
}

/// The host may compute with sizes and addresses. Of the data it can only read
/// single integers.
static LogicalResult checkHostOp(Operation *op) {
  if (auto launch = dyn_cast<tile::LaunchOp>(op);
      launch && !launch.getClusters())
    return op->emitOpError("cannot be lowered yet; run tile-distribute first");
  if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
    auto function = dyn_cast<func::FuncOp>(op->getParentOp());
    if (function &&
        llvm::hasSingleElement(function.getOps<memref::AllocOp>()) &&
        alloc.getType().getRank() == 1 &&
        alloc.getType().getElementType().isInteger(8))
      return success();
    return op->emitOpError(
        "is not the function's one workspace; run tc-plan-workspace first");
  }
  if (auto result = dyn_cast<DeclareResultOp>(op))
    if (!isa<BlockArgument>(result.getBuffer()) ||
        std::ssize(result.getSizes()) != result.getBuffer().getType().getRank())
      return op->emitOpError(
          "needs an argument of the function, and all its sizes");
  if (auto load = dyn_cast<memref::LoadOp>(op);
      load && load.getIndices().empty() && load.getType().isInteger() &&
      llvm::is_contained({8u, 16u, 32u, 64u},
                         load.getType().getIntOrFloatBitWidth()))
    return success();
  if (isa<tile::LaunchOp, tile::TensorMapOp, DeclareResultOp, ChirpSpectrumOp,
          AssertionFlagOp, memref::GetGlobalOp, cf::AssertOp, func::FuncOp,
          func::ReturnOp, scf::ForOp, scf::IfOp, scf::YieldOp, memref::DimOp,
          memref::CastOp, memref::ReinterpretCastOp, memref::ViewOp,
          memref::ExtractStridedMetadataOp,
          memref::ExtractAlignedPointerAsIndexOp>(op) ||
      (isa_and_present<arith::ArithDialect>(op->getDialect()) &&
       llvm::all_of(op->getResultTypes(), isHostType)))
    return success();
  if (!isScalarComputation(op))
    return refuseUnknown(op);
  return refuse(op,
                "a size or a check depends on it, and the host function has "
                "only arith ops on integers, f32 and f64",
                "compute it in the caller, and pass it as a scalar argument");
}

/// Checks what the kernel's views assume of their tensors.
static void checkViews(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                       tile::KernelOp kernel, ValueRange arguments) {
  for (auto [formal, actual] :
       llvm::zip(kernel.getBody()->getArguments(), arguments)) {
    auto type = dyn_cast<MemRefType>(formal.getType());
    if (!type || formal.use_empty())
      continue;
    std::string name =
        llvm::formatv("argument {0} of the kernel {1}", formal.getArgNumber(),
                      kernel.getSymName());
    int64_t bytes = 1;
    SetVector<tile::WindowAttr> windows;
    for (Operation *user : formal.getUsers()) {
      if (auto view = dyn_cast<tile::ViewOp>(user)) {
        bytes = std::max(bytes, view.getVectorBytes());
        if (view.getWindow())
          windows.insert(view.getWindowAttr());
      }
    }
    for (tile::WindowAttr window : windows)
      runtime.require(tile::WindowPositions(b, window, actual).count() <
                          tile::kMaxExtent + 1,
                      name + " has more than the limit of " +
                          Twine(tile::kMaxExtent) + " pixels");
    runtime.require((Int(b, runtime.getAddress(actual)) % bytes).equals(0),
                    name + " is not aligned to " + Twine(bytes) + " bytes");
    for (int64_t dim : llvm::seq(type.getRank()))
      runtime.require(Int(b, b.createOrFold<memref::DimOp>(actual, dim)) <
                          tile::kMaxExtent + 1,
                      name + " has a size above the limit of " +
                          Twine(tile::kMaxExtent));
  }
}

static void lowerOp(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                    SymbolTable &symbols, Operation *op) {
  auto replace = [&](ValueRange results) {
    op->replaceAllUsesWith(results);
    op->erase();
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tile::TensorMapOp map) { replace(runtime.encodeMap(map)); })
      .Case([&](tile::LaunchOp launch) {
        auto kernel = symbols.lookup<tile::KernelOp>(launch.getKernel());
        checkViews(b, runtime, kernel, launch.getArguments());
        runtime.require(Int(b, launch.getClusters()) < tile::kMaxExtent + 1,
                        "the kernel " + kernel.getSymName() +
                            " has more than the limit of " +
                            Twine(tile::kMaxExtent) + " tiles");
        runtime.launch(kernel, launch.getArguments(), launch.getClusters());
        replace({});
      })
      .Case([&](memref::GetGlobalOp global) {
        // What follows the op sees the copy on the device.
        auto onHost = cast<memref::GetGlobalOp>(b.clone(*global));
        replace(runtime.getConstant(onHost.getResult()));
      })
      .Case([&](ChirpSpectrumOp table) {
        replace(runtime.getChirpSpectrum(table));
      })
      .Case([&](AssertionFlagOp flag) {
        replace(runtime.getAssertionFlag(flag));
      })
      .Case(
          [&](memref::LoadOp load) { replace(runtime.read(load.getMemref())); })
      .Case([&](scf::ForOp loop) { replace(lowerLoop(b, runtime, loop)); })
      .Case([&](cf::AssertOp check) {
        runtime.require(check.getArg(), check.getMsg());
        replace({});
      })
      .Case([&](memref::AllocOp workspace) {
        replace(runtime.getWorkspace(
            workspace.getType(),
            Int::i64(b, workspace.getMixedSizes().front())));
      })
      .Case([&](arith::SelectOp select) {
        if (!isa<MemRefType>(select.getType()))
          return;
        Value chosen = LLVM::SelectOp::create(
            b, select.getCondition(),
            runtime.toDescriptor(select.getTrueValue()),
            runtime.toDescriptor(select.getFalseValue()));
        replace(runtime.fromDescriptor(chosen, select.getType()));
      })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
            arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(
          [&](auto) {
            // The processor would raise a signal.
            Int divisor(b, op->getOperand(1)), isBad = divisor.equals(0);
            Type type = op->getOperand(1).getType();
            if (!isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op)) {
              unsigned bits =
                  type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
              isBad =
                  isBad |
                  (divisor.equals(-1) &
                   Int(b, op->getOperand(0))
                       .equals(APInt::getSignedMinValue(bits).getSExtValue()));
            }
            runtime.require(isBad.equals(0),
                            "an integer division is by zero, or overflows");
            op->setOperand(1, isBad.equals(0).select(divisor, 1));
          })
      .Case([&](func::ReturnOp) { op->setOperands(runtime.status()); });
}

/// Writes the sizes of dynamic results, and ends the part of the function that
/// a query runs by asking for a workspace, unless one is asked for anyway.
static void declareResults(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                           Block &body) {
  OpBuilder::InsertionGuard guard(b);
  auto declarations = llvm::to_vector(body.getOps<DeclareResultOp>());
  for (DeclareResultOp result : declarations) {
    b.setInsertionPoint(result);
    runtime.setSizes(cast<BlockArgument>(result.getBuffer()).getArgNumber() -
                         kAbiArguments,
                     result.getSizes());
    if (result == declarations.back() && body.getOps<memref::AllocOp>().empty())
      runtime.getWorkspace(MemRefType::get({0}, b.getI8Type()), Int::i64(b, 0));
    result.erase();
  }
}

static LogicalResult lowerFunction(func::FuncOp function,
                                   SymbolTable &symbols) {
  FailureOr<FunctionType> signature = getSignature(function);
  if (failed(signature) ||
      function
          .walk<WalkOrder::PreOrder>(
              [](Operation *op) -> WalkResult { return checkHostOp(op); })
          .wasInterrupted())
    return failure();

  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &body);
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  unsigned tensors = body.getNumArguments();
  SmallVector<Operation *> ops;
  for (unsigned index : llvm::seq(kAbiArguments))
    body.insertArgument(index, pointer, function.getLoc());
  RuntimeCalls runtime(b, symbols, function);
  declareResults(b, runtime, body);
  body.walk([&](Operation *op) { ops.push_back(op); });
  b.setInsertionPointToStart(&body);
  for (auto [index, argument] :
       llvm::enumerate(body.getArguments().drop_front(kAbiArguments)))
    argument.replaceAllUsesWith(runtime.getArgument(index, argument.getType()));
  body.eraseArguments(kAbiArguments, tensors);
  function.removeArgAttrsAttr();
  function.setType(b.getFunctionType({pointer, pointer}, b.getI32Type()));
  function->setAttr(kSignatureAttrName, TypeAttr::get(*signature));

  for (Operation *op : ops) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    lowerOp(b, runtime, symbols, op);
  }
  return success();
}

static bool isConstantTable(Operation &op) {
  auto global = dyn_cast<memref::GlobalOp>(op);
  return global &&
         isa_and_present<DenseElementsAttr, DenseResourceElementsAttr>(
             global.getConstantInitValue()) &&
         global.getType().getLayout().isIdentity() &&
         !global.getType().getMemorySpace() &&
         global.getType().getElementType().isIntOrFloat();
}

/// PTX names hold letters, digits and underscores, and start with a letter.
static LogicalResult renameForPtx(tile::KernelOp kernel, SymbolTable &symbols) {
  std::string name = kernel.getSymName().str();
  llvm::transform(name, name.begin(),
                  [](char c) { return llvm::isAlnum(c) ? c : '_'; });
  if (name.empty() || !llvm::isAlpha(name.front()))
    name.insert(0, "k");
  if (name == kernel.getSymName())
    return success();
  while (symbols.lookup(name))
    name += '_';
  return symbols.rename(kernel, name);
}

namespace {
struct ConvertHostToLLVM : tc::impl::ConvertHostToLLVMBase<ConvertHostToLLVM> {
  LogicalResult convert(ModuleOp module) {
    SymbolTable symbols(module);
    for (Operation &op : *module.getBody()) {
      auto kernel = dyn_cast<tile::KernelOp>(op);
      if (!kernel && !isa<func::FuncOp>(op) && !isConstantTable(op))
        return refuse(&op,
                      "a program holds only functions, tile kernels and "
                      "constant tables",
                      "put each func.func directly in the module, and pass "
                      "any state as an argument");
      if (kernel && !kernel.getSharedBytes())
        return op.emitOpError(
            "cannot be launched yet; run tile-allocate-shared first");
      if (kernel && failed(renameForPtx(kernel, symbols)))
        return failure();
    }
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>()))
      if (failed(lowerFunction(function, symbols)))
        return failure();
    module->setAttr(kAbiVersionAttrName,
                    Builder(module).getI32IntegerAttr(TC_ABI_VERSION));
    return success();
  }

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }
};
} // namespace
