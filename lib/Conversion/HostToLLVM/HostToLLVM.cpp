//===- HostToLLVM.cpp - Host functions on the runtime ---------------------===//

#include "RuntimeCalls.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Runtime/HostAbi.h"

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

/// The function's type on tensors.
static FailureOr<FunctionType> getSignature(func::FuncOp function) {
  if (function.getNumResults() != 0 || !function.getBody().hasOneBlock())
    return function.emitOpError("needs a body of one block, and results that "
                                "are memref arguments marked '")
           << kResultAttrName << "'";
  if (function.getName().starts_with("tcrt"))
    return function.emitOpError(
        "has a name that starts with 'tcrt', like those of the runtime");
  SmallVector<Type> inputs, results;
  for (auto [index, argument] : llvm::enumerate(function.getArgumentTypes())) {
    auto type = dyn_cast<MemRefType>(argument);
    if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity() ||
        type.getMemorySpace() || type.getRank() > TC_MAX_RANK ||
        !type.getElementType().isIntOrFloat())
      return function.emitOpError(
                 "needs dense arguments of static shape and of rank ")
             << TC_MAX_RANK << " or less, but has " << argument;
    bool isResult = function.getArgAttr(index, kResultAttrName) != nullptr;
    if (!isResult && !results.empty())
      return function.emitOpError("must take its results after its inputs");
    (isResult ? results : inputs)
        .push_back(
            RankedTensorType::get(type.getShape(), type.getElementType()));
  }
  return FunctionType::get(function.getContext(), inputs, results);
}

/// The host may compute with sizes and addresses, but cannot touch the data.
static LogicalResult checkHostOp(Operation *op) {
  if (auto launch = dyn_cast<tile::LaunchOp>(op);
      launch && !launch.getClusters())
    return op->emitOpError("cannot be lowered yet; run tile-distribute first");
  if (isa<tile::LaunchOp, tile::TensorMapOp, func::FuncOp, func::ReturnOp,
          scf::ForOp, scf::IfOp, scf::YieldOp, memref::DimOp, memref::CastOp,
          memref::ReinterpretCastOp, memref::ExtractStridedMetadataOp,
          memref::ExtractAlignedPointerAsIndexOp>(op) ||
      (isa_and_present<arith::ArithDialect>(op->getDialect()) &&
       !isa<ShapedType>(op->getResult(0).getType())))
    return success();
  return op->emitOpError("cannot run in a host function");
}

/// Checks what the kernel's views were promised.
static void requireAlignment(ImplicitLocOpBuilder &b, RuntimeCalls &runtime,
                             tile::KernelOp kernel, ValueRange arguments) {
  for (auto [formal, actual] :
       llvm::zip(kernel.getBody()->getArguments(), arguments)) {
    int64_t bytes = 1;
    for (Operation *user : formal.getUsers())
      if (auto view = dyn_cast<tile::ViewOp>(user); view && !view.getMap())
        bytes = std::max(bytes, view.getVectorBytes());
    if (isa<MemRefType>(formal.getType()) && bytes > 1)
      runtime.require((Int(b, runtime.getAddress(actual)) % bytes).equals(0),
                      "argument " + Twine(formal.getArgNumber()) +
                          " of the kernel " + kernel.getSymName() +
                          " is not aligned to " + Twine(bytes) + " bytes");
  }
}

static LogicalResult lowerFunction(func::FuncOp function,
                                   SymbolTable &symbols) {
  FailureOr<FunctionType> signature = getSignature(function);
  if (failed(signature) ||
      function.walk([](Operation *op) -> WalkResult { return checkHostOp(op); })
          .wasInterrupted())
    return failure();

  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &body);
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  unsigned tensors = body.getNumArguments();
  for (unsigned index : {0, 1})
    body.insertArgument(index, pointer, function.getLoc());
  RuntimeCalls runtime(b, symbols, function);
  for (auto [index, argument] :
       llvm::enumerate(body.getArguments().drop_front(2)))
    argument.replaceAllUsesWith(
        runtime.getTensor(index, cast<MemRefType>(argument.getType())));
  body.eraseArguments(2, tensors);
  function.removeArgAttrsAttr();
  function.setType(b.getFunctionType({pointer, pointer}, b.getI32Type()));
  function->setAttr(kSignatureAttrName, TypeAttr::get(*signature));

  function.walk([&](Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    if (auto map = dyn_cast<tile::TensorMapOp>(op)) {
      map.replaceAllUsesWith(runtime.encodeTiledMap(map));
      map.erase();
    } else if (auto launch = dyn_cast<tile::LaunchOp>(op)) {
      auto kernel = symbols.lookup<tile::KernelOp>(launch.getKernel());
      requireAlignment(b, runtime, kernel, launch.getArguments());
      runtime.require(Int(b, launch.getClusters()) < tile::kMaxExtent + 1,
                      "the kernel " + kernel.getSymName() +
                          " has more than the limit of " +
                          Twine(tile::kMaxExtent) + " tiles");
      runtime.launch(kernel, launch.getArguments(), launch.getClusters());
      launch.erase();
    } else if (isa<func::ReturnOp>(op)) {
      op->setOperands(runtime.status());
    }
  });
  return success();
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
      if (!kernel && !isa<func::FuncOp>(op))
        return op.emitOpError("cannot be compiled: a program holds only "
                              "functions and tile kernels");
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
