//===- Normalize.cpp - Undo the habits of front ends ----------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCNORMALIZE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// The parser builds the body of a named `linalg` op without locations, so an
/// error in it would point nowhere.
static void inheritLocations(ModuleOp module) {
  module.getBody()->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa<UnknownLoc>(op->getLoc()))
      op->setLoc(op->getParentOp()->getLoc());
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        if (isa<UnknownLoc>(argument.getLoc()))
          argument.setLoc(op->getLoc());
  });
}

/// Whether `op` makes a vector of integers from ones that the host may know.
static bool isShapeOp(Operation *op) {
  if (!isa_and_present<arith::ConstantOp, arith::IndexCastOp, tensor::CastOp,
                       tensor::ConcatOp, tensor::FromElementsOp,
                       tensor::SplatOp>(op))
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  return type && type.getRank() == 1 &&
         type.getElementType().isSignlessIntOrIndex();
}

/// Element `index` of `vector` as a scalar, or null if only the device has it.
static Value getHostElement(ImplicitLocOpBuilder &b, Value vector,
                            int64_t index) {
  Operation *op = vector.getDefiningOp();
  if (!isShapeOp(op) || index < 0)
    return nullptr;
  auto type = cast<RankedTensorType>(vector.getType());
  if (type.hasStaticShape() && index >= type.getDimSize(0))
    return nullptr;
  if (auto list = dyn_cast<tensor::FromElementsOp>(op))
    return list.getElements()[index];
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    return splat.getInput();
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto values = dyn_cast<DenseIntElementsAttr>(constant.getValue());
    return values ? arith::ConstantOp::create(
                        b, values.getValues<IntegerAttr>()[index])
                  : Value();
  }
  // What is left is a concatenation, or a cast of one part.
  for (Value part : op->getOperands()) {
    auto own = cast<ShapedType>(part.getType());
    if (op->getNumOperands() > 1 && !own.hasStaticShape())
      return nullptr;
    if (own.hasStaticShape() && index >= own.getNumElements()) {
      index -= own.getNumElements();
      continue;
    }
    Value element = getHostElement(b, part, index);
    return element ? getValueOrCreateCastToIndexLike(
                         b, b.getLoc(), type.getElementType(), element)
                   : nullptr;
  }
  return nullptr;
}

/// Gives `op` its shape as a `tensor.from_elements` of `index` values.
static LogicalResult listSizes(tensor::ReshapeOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type)
    return refuse(op, "its result has no rank",
                  "give its shape a static length");
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> sizes;
  for (auto [dim, known] : llvm::enumerate(type.getShape())) {
    Value size = getHostElement(b, op.getShape(), dim);
    if (!size && ShapedType::isDynamic(known))
      return refuse(op,
                    "size " + Twine(dim) +
                        " of its result lies in device memory, and the host "
                        "needs it before any launch",
                    "make the shape with tensor.from_elements, from "
                    "tensor.dim and scalar arguments");
    sizes.push_back(size ? getValueOrCreateCastToIndexLike(
                               b, b.getLoc(), b.getIndexType(), size)
                         : arith::ConstantIndexOp::create(b, known));
  }
  op.getShapeMutable().set(tensor::FromElementsOp::create(
      b, RankedTensorType::get({type.getRank()}, b.getIndexType()), sizes));
  return success();
}

static void forwardElement(tensor::ExtractOp op) {
  std::optional<int64_t> index = op.getIndices().size() == 1
                                     ? getConstantIntValue(op.getIndices()[0])
                                     : std::nullopt;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (Value element =
          index ? getHostElement(b, op.getTensor(), *index) : nullptr) {
    op.replaceAllUsesWith(element);
    op.erase();
  }
}

/// An element is a slice of size 1.
static void insertAsSlice(tensor::InsertOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<int64_t> shape(op.getIndices().size(), 1);
  SmallVector<OpFoldResult> ones =
      getAsIndexOpFoldResult(b.getContext(), shape);
  op.replaceAllUsesWith(
      tensor::InsertSliceOp::create(
          b,
          tensor::SplatOp::create(b, op.getScalar(), op.getType().clone(shape)),
          op.getDest(), getAsOpFoldResult(op.getIndices()), ones, ones)
          .getResult());
  op.erase();
}

static LogicalResult takeShapesApart(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      forwardElement(extract);
    else if (auto insert = dyn_cast<tensor::InsertOp>(op))
      insertAsSlice(insert);
    else if (auto reshape = dyn_cast<tensor::ReshapeOp>(op);
             reshape && failed(listSizes(reshape)))
      return failure();
  }
  // Other dead ops stay, because their sizes are still to be checked.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (op.use_empty() &&
        (isShapeOp(&op) ||
         isa<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(op)))
      op.erase();
  return success();
}

/// Nothing outside a program can reach its globals, even the public ones.
static void eraseUnusedGlobals(ModuleOp module) {
  SymbolTableCollection tables;
  SymbolUserMap users(tables, module);
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (isa<ml_program::GlobalOp, memref::GlobalOp>(op) && users.useEmpty(&op))
      op.erase();
}

namespace {
struct Normalize : tc::impl::TCNormalizeBase<Normalize> {
  void runOnOperation() override {
    inheritLocations(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (SmallVector<Block *> blocks = getHostBlocks(function);
           Block *block : llvm::reverse(blocks))
        if (failed(takeShapesApart(*block)))
          return signalPassFailure();
    eraseUnusedGlobals(getOperation());
  }
};
} // namespace
