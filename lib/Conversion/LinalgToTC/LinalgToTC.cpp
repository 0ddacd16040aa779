//===- LinalgToTC.cpp - Upstream ops as tc.group --------------------------===//

#include "Body.h"
#include "Contractions.h"
#include "Convolutions.h"
#include "Gather.h"
#include "Operands.h"
#include "Packs.h"
#include "Pooling.h"
#include "Reductions.h"
#include "Scatter.h"
#include "Slices.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Constants.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTLINALGTOTC
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static SmallVector<Value> importElementwise(ImplicitLocOpBuilder &b,
                                            Operation *op) {
  SmallVector<Mapped> inputs;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()))
      inputs.push_back(whole(operand));
  return llvm::map_to_vector(op->getResults(), [&](OpResult result) {
    return createLike(b, inputs[0].value, getElementTypeOrSelf(result), inputs,
                      [&](ValueRange elements) {
                        IRMapping mapping;
                        for (auto [input, element] :
                             llvm::zip(inputs, elements))
                          mapping.map(input.value, element);
                        Operation *scalar = b.clone(*op, mapping);
                        scalar->removeAttr(kScheduleAttrName);
                        for (Value made : scalar->getResults())
                          made.setType(getElementTypeOrSelf(made));
                        return scalar->getResult(result.getResultNumber());
                      });
  });
}

/// A parallel `linalg` op becomes one `tc.group` for each order that its
/// results lie in.
static FailureOr<SmallVector<Value>> importParallel(ImplicitLocOpBuilder &b,
                                                    linalg::LinalgOp op) {
  if (failed(prepareBody(op)))
    return failure();
  SmallVector<Value> results(op.getDpsInits());
  for (ArrayRef<OpOperand *> inits : getResultSets(op)) {
    AffineMap map = op.getMatchingIndexingMap(inits.front());
    if (!map.isPermutation())
      return refuse(op, "a result's map is not a permutation of its loops",
                    "give the result one dimension for each loop, and slice or "
                    "reshape it afterwards");
    auto yielded = llvm::map_to_vector(inits, [&](OpOperand *init) {
      return op.getMatchingYieldValue(init)->get();
    });
    ScalarBody body(op, yielded,
                    op.getNumLoops() ? inversePermutation(map) : map);
    createResults(
        b, op, inits, getSizes(b, inits.front()->get()), body.getInputs(),
        [&](ValueRange elements) { return body.emit(b, elements); }, results);
  }
  return results;
}

/// An op without results has only its assertions to make. Its kernel gets a
/// result that nothing uses.
static LogicalResult importAssertions(ImplicitLocOpBuilder &b,
                                      linalg::LinalgOp op) {
  if (failed(prepareBody(op)))
    return failure();
  auto sizes = llvm::map_to_vector(op.createLoopRanges(b, op.getLoc()),
                                   [](Range loop) { return loop.size; });
  Value holds = arith::ConstantIntOp::create(b, 1, 1);
  ScalarBody body(op, holds, b.getMultiDimIdentityMap(op.getNumLoops()));
  createGroup(b, RankedTensorType::get(op.getStaticLoopRanges(), b.getI1Type()),
              sizes, body.getInputs(),
              [&](ValueRange elements) { return body.emit(b, elements)[0]; });
  return success();
}

/// Each position picks its own scalar.
static Value importList(ImplicitLocOpBuilder &b, tensor::FromElementsOp op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  auto pick = [&](ValueRange) {
    Value element = op.getElements().front();
    if (op.getElements().size() == 1)
      return element;
    tile::Int position = tile::Int::i64(b, 0);
    for (auto [dim, size] : llvm::enumerate(shape))
      position = position * size + createIndex(b, dim);
    for (int64_t at : llvm::seq<int64_t>(1, op.getType().getNumElements()))
      element = arith::SelectOp::create(b, position.equals(at),
                                        op.getElements()[at], element);
    return element;
  };
  return createGroup(b, op.getType(),
                     getAsIndexOpFoldResult(b.getContext(), shape), {}, pick)
      .getResult(0);
}

/// Fails unless the maps of `op` only permute and broadcast.
static LogicalResult checkMaps(linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  const AffineMap *map = llvm::find_if_not(maps, isProjection);
  if (map == maps.end())
    return success();
  std::string why =
      llvm::formatv("the map {0} does more than permute and broadcast", *map);
  return refuse(op, why + ", and the op is no plain convolution",
                "subtract zero points and convert operands in ops of their "
                "own, or combine a strided tensor.extract_slice for each "
                "position of the window");
}

/// The values that replace the results of `op`; none if it is to stay, or if
/// it had no results and is gone.
static FailureOr<SmallVector<Value>> import(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (isa_and_present<linalg::LinalgDialect>(op->getDialect()) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return refuse(op, "it works on memrefs",
                  "write the function on tensors, and return the op's result");
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured && structured.getNumReductionLoops() > 0 &&
      op->getNumResults() > 0 && hasAssertions(structured) &&
      (isProduct(structured) || linalg::isaConvolutionOpInterface(structured)))
    return refuse(*structured.getBlock()->getOps<cf::AssertOp>().begin(),
                  "it is in the body of a product or a convolution",
                  "move it to an elementwise op on the operand");
  if (structured && structured.getNumReductionLoops() == 0)
    gatherInputs(b, structured);
  else if (structured && failed(checkMaps(structured)))
    return failure();
  if (structured && op->getNumResults() == 0) {
    if (failed(importAssertions(b, structured)))
      return failure();
    op->erase();
    return SmallVector<Value>();
  }
  if (op->getNumResults() == 0 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return SmallVector<Value>();
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (structured) {
    if (structured.getNumReductionLoops() == 0)
      return importParallel(b, structured);
    return isProduct(structured) ? importContraction(b, structured)
                                 : importReduction(b, structured);
  }
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return importSoftmax(b, softmax);
  if (auto gather = dyn_cast<tensor::GatherOp>(op))
    return SmallVector<Value>{importGather(b, gather)};
  if (auto scatter = dyn_cast<tensor::ScatterOp>(op))
    return SmallVector<Value>{importScatter(b, scatter)};
  if (auto pack = dyn_cast<linalg::PackOp>(op))
    return SmallVector<Value>{importPack(b, pack)};
  if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
    return SmallVector<Value>{importUnpack(b, unpack)};
  if (op->hasTrait<OpTrait::Elementwise>())
    return importElementwise(b, op);

  auto splat = [&](ValueRange sizes, Value scalar) {
    return SmallVector<Value>{
        createGroup(b, type, getMixedValues(type.getShape(), sizes, b), {},
                    [&](ValueRange) { return scalar; })
            .getResult(0)};
  };
  if (auto dynamic = dyn_cast<tensor::SplatOp>(op))
    return splat(dynamic.getDynamicSizes(), dynamic.getInput());
  // One of `index` values was only the shape of a reshape.
  if (auto list = dyn_cast<tensor::FromElementsOp>(op);
      list && !type.getElementType().isIndex())
    return SmallVector<Value>{
        list.getElements().empty()
            ? tensor::EmptyOp::create(b, type, ValueRange()).getResult()
            : importList(b, list)};

  ElementsAttr value;
  if (!matchPattern(op, m_Constant(&value)))
    return SmallVector<Value>();
  if (failed(checkConstant(op->getLoc(), value)))
    return failure();
  if (value.empty())
    return SmallVector<Value>{tensor::EmptyOp::create(b, type, ValueRange())};
  SplatElementsAttr same = getSplat(value);
  if (!same)
    return SmallVector<Value>{createConstantTensor(b, value)};
  if (auto parts = dyn_cast<ArrayAttr>(same.getSplatValue<Attribute>()))
    return splat({},
                 complex::ConstantOp::create(b, type.getElementType(), parts));
  return splat({},
               arith::ConstantOp::create(b, same.getSplatValue<TypedAttr>()));
}

namespace {
struct ConvertLinalgToTC : tc::impl::ConvertLinalgToTCBase<ConvertLinalgToTC> {
  void runOnOperation() override {
    separatePrologues(getOperation());
    if (failed(importConvolutions(getOperation())))
      return signalPassFailure();
    lookUpWindows(getOperation());
    decomposeIntoSlices(getOperation());

    SmallVector<Operation *> ops = getHostOps(getOperation());
    for (Operation &op : llvm::make_pointee_range(ops)) {
      FailureOr<SmallVector<Value>> results = import(&op);
      if (failed(results))
        return signalPassFailure();
      if (results->empty())
        continue;
      if (auto schedule = op.getAttrOfType<ScheduleAttr>(kScheduleAttrName))
        for (Value result : *results)
          if (auto group = result.getDefiningOp<GroupOp>();
              group && !llvm::is_contained(op.getOperands(), result))
            group.setScheduleAttr(schedule);
      op.replaceAllUsesWith(*results);
      op.erase();
    }
  }
};
} // namespace
