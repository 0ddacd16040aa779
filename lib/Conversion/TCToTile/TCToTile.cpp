//===- TCToTile.cpp - Functions of ops to launches ------------------------===//

#include "Matmul.h"
#include "tc/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTTCTOTILE
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static Type getMemRefType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? MemRefType::get(tensor.getShape(), tensor.getElementType())
                : type;
}

/// Each product must read arguments and make one of the function's results.
static LogicalResult checkFunction(func::FuncOp function) {
  for (Operation &op : function.getOps()) {
    auto matmul = dyn_cast<MatmulOp>(op);
    if (!matmul && !isa<func::ReturnOp>(op))
      return op.emitOpError(
          "cannot be compiled yet: a function may hold only tc.matmul ops");
    if (!matmul && !llvm::all_of(op.getOperands(), [](Value value) {
          return value.getDefiningOp();
        }))
      return op.emitOpError("cannot return an argument yet");
    if (matmul &&
        (!matmul.getSchedule() || !matmul.getSchedule()->isComplete()))
      return op.emitOpError(
          "needs a complete schedule; run tc-select-schedule first");
    if (matmul && (!op.hasOneUse() || !isa<func::ReturnOp>(*op.user_begin())))
      return op.emitOpError("has a result that is not just returned, once; "
                            "this is not supported yet");
  }
  return success();
}

static void convertFunction(func::FuncOp function, SymbolTable &symbols) {
  Block &body = function.front();
  for (BlockArgument argument : body.getArguments())
    argument.setType(getMemRefType(argument.getType()));
  unsigned inputs = body.getNumArguments();
  SmallVector<Value> results(body.getTerminator()->getOperands());
  body.getTerminator()->setOperands({});
  function.removeResAttrsAttr();
  function.removeArgAttrsAttr();

  OpBuilder b(function.getContext());
  for (Value result : results) {
    auto matmul = result.getDefiningOp<MatmulOp>();
    SmallVector<Value> arguments{
        matmul->getOperand(0), matmul->getOperand(1),
        body.addArgument(getMemRefType(result.getType()), result.getLoc())};
    tile::KernelOp kernel =
        buildMatmulKernel(matmul, (function.getName() + "_matmul").str(),
                          ValueRange(arguments).getTypes());
    StringAttr name = symbols.insert(kernel, function->getIterator());
    b.setInsertionPoint(matmul);
    tile::LaunchOp::create(b, matmul.getLoc(), name, arguments, Value());
    matmul.erase();
  }
  function.setType(b.getFunctionType(body.getArgumentTypes(), {}));
  for (unsigned index : llvm::seq(inputs, body.getNumArguments()))
    function.setArgAttr(index, kResultAttrName, b.getUnitAttr());
}

namespace {
struct ConvertTCToTile : tc::impl::ConvertTCToTileBase<ConvertTCToTile> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (function.isExternal() ||
          llvm::none_of(function.getResultTypes(), llvm::IsaPred<TensorType>))
        continue;
      if (failed(checkFunction(function)))
        return signalPassFailure();
      convertFunction(function, symbols);
    }
  }
};
} // namespace
