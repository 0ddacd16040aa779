//===- LinalgToTC.cpp - Upstream ops as tc.fused --------------------------===//

#include "Body.h"
#include "Convolutions.h"
#include "Gather.h"
#include "Reductions.h"
#include "Slices.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTLINALGTOTC
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static RankedTensorType getRankedType(Value value) {
  return cast<RankedTensorType>(value.getType());
}

static Mapped whole(Value tensor) {
  return {tensor, AffineMap::getMultiDimIdentityMap(
                      getRankedType(tensor).getRank(), tensor.getContext())};
}

/// An op on all of `like`, whose result has elements of `element`.
static Value createLike(ImplicitLocOpBuilder &b, Value like, Type element,
                        ArrayRef<Mapped> factors, ArrayRef<Mapped> inputs,
                        BodyBuilder body) {
  return createFused(b, getRankedType(like).clone(element),
                     tensor::getMixedSizes(b, b.getLoc(), like), factors,
                     inputs, body)
      .getResult();
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

static SmallVector<Value> importElementwise(ImplicitLocOpBuilder &b,
                                            Operation *op) {
  SmallVector<Mapped> inputs;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()))
      inputs.push_back(whole(operand));
  return llvm::map_to_vector(op->getResults(), [&](OpResult result) {
    return createLike(b, inputs[0].value, getElementTypeOrSelf(result), {},
                      inputs, [&](ValueRange elements) {
                        IRMapping mapping;
                        for (auto [input, element] :
                             llvm::zip(inputs, elements))
                          mapping.map(input.value, element);
                        Operation *scalar = b.clone(*op, mapping);
                        for (Value made : scalar->getResults())
                          made.setType(getElementTypeOrSelf(made));
                        return scalar->getResult(result.getResultNumber());
                      });
  });
}

/// A parallel `linalg` op becomes one `tc.fused` for each of its results.
static FailureOr<SmallVector<Value>> importParallel(ImplicitLocOpBuilder &b,
                                                    linalg::LinalgOp op) {
  if (failed(prepareBody(op)))
    return failure();
  SmallVector<Value> results;
  for (auto [init, yielded] :
       llvm::zip(op.getDpsInitsMutable(),
                 op.getBlock()->getTerminator()->getOperands())) {
    if (!op.getMatchingIndexingMap(&init).isPermutation())
      return op->emitOpError(
          "cannot be compiled: a result's map is not a permutation");
    AffineMap map = op.getMatchingIndexingMap(&init);
    ScalarBody body(op, yielded,
                    op.getNumLoops() ? inversePermutation(map) : map);
    results.push_back(createLike(
        b, init.get(), yielded.getType(), {}, body.getInputs(),
        [&](ValueRange elements) { return body.emit(b, elements); }));
  }
  return results;
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

bool tc::isSumOfProducts(linalg::LinalgOp op) {
  Block *body = op.getBlock();
  Operation *sum = body->getNumArguments() == 3
                       ? body->getTerminator()->getOperand(0).getDefiningOp()
                       : nullptr;
  if (op.getNumDpsInputs() != 2 ||
      !isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), body->getArgument(2)))
    return false;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == body->getArgument(2))
          .getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product))
    return false;
  auto factors = llvm::map_to_vector(product->getOperands(), [](Value factor) {
    Operation *widening = factor.getDefiningOp();
    return isa_and_present<arith::ExtFOp, arith::ExtSIOp>(widening)
               ? widening->getOperand(0)
               : factor;
  });
  return llvm::is_contained(factors, body->getArgument(0)) &&
         llvm::is_contained(factors, body->getArgument(1));
}

bool tc::isZeroOrUndefined(Value init) {
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    init = fill.value();
  else if (auto imported = init.getDefiningOp<FusedOp>())
    init = imported.getYielded();
  return init.getDefiningOp<tensor::EmptyOp>() ||
         matchPattern(init, m_AnyZeroFloat()) || matchPattern(init, m_Zero());
}

FailureOr<SmallVector<Value>> tc::getFactorsOf(ImplicitLocOpBuilder &b,
                                               linalg::LinalgOp op) {
  SmallVector<Value> factors = op.getDpsInputs();
  Type result = getElementTypeOrSelf(op.getDpsInits()[0]);
  Type lhs = getElementTypeOrSelf(factors[0]),
       rhs = getElementTypeOrSelf(factors[1]);
  bool keepsTypes = (lhs == rhs || (lhs.isFloat(8) && rhs.isFloat(8))) &&
                    getAccumulatorType(lhs).getIntOrFloatBitWidth() >=
                        result.getIntOrFloatBitWidth();
  if (llvm::Error error = checkFormat(getChip(op), keepsTypes ? lhs : result,
                                      keepsTypes ? rhs : result))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  for (Value &factor : factors)
    if (!keepsTypes && getElementTypeOrSelf(factor) != result)
      factor = createLike(b, factor, result, {}, whole(factor),
                          [&](ValueRange elements) {
                            return convertScalar(b, elements[0], result);
                          });
  return factors;
}

static FailureOr<SmallVector<Value>> importContraction(ImplicitLocOpBuilder &b,
                                                       linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> summed;
  for (auto [dim, type] : llvm::enumerate(op.getIteratorTypesArray()))
    if (type == utils::IteratorType::reduction)
      summed.push_back(b.getAffineDimExpr(dim));
  auto isContracted = [&](AffineExpr dim) {
    return maps[0].getResultPosition(dim) && maps[1].getResultPosition(dim) &&
           !maps[2].getResultPosition(dim);
  };
  if (!isSumOfProducts(op) || !maps[2].isProjectedPermutation() ||
      !llvm::all_of(summed, isContracted) ||
      maps[2].getNumResults() + summed.size() != op.getNumLoops())
    return op->emitOpError("cannot be compiled: it reduces, but is not a sum "
                           "of products of two signed operands");

  // Number the loops as the result's dimensions, and then K.
  Value init = op.getDpsInits()[0];
  unsigned rank = maps[2].getNumResults();
  SmallVector<AffineExpr> loops(op.getNumLoops(), b.getAffineDimExpr(rank));
  for (unsigned dim : llvm::seq(rank))
    loops[maps[2].getDimPosition(dim)] = b.getAffineDimExpr(dim);

  Type result = getElementTypeOrSelf(init);
  FailureOr<SmallVector<Value>> values = getFactorsOf(b, op);
  if (failed(values))
    return failure();
  SmallVector<Mapped> factors, inputs;
  for (auto [value, map] : llvm::zip(*values, maps)) {
    Mapped factor{value, map};
    if (summed.size() > 1)
      factor = mergeSummedDims(b, factor, summed);
    factors.push_back({factor.value, factor.map.replaceDimsAndSymbols(
                                         loops, {}, rank + 1, 0)});
  }
  if (!isZeroOrUndefined(init))
    inputs.push_back(whole(init));

  return SmallVector<Value>{
      createLike(b, init, result, factors, inputs, [&](ValueRange elements) {
        return finishSum(b, elements[0], inputs.empty() ? Value() : elements[1],
                         result);
      })};
}

/// The values that replace the results of `op`; none if it is to stay.
static FailureOr<SmallVector<Value>> import(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (op->getNumResults() == 0 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return SmallVector<Value>();
  RankedTensorType type = getRankedType(op->getResult(0));
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    if (!structured.hasPureTensorSemantics() ||
        !llvm::all_of(structured.getIndexingMapsArray(), isProjection))
      return op->emitOpError("cannot be compiled: its maps must only permute "
                             "and broadcast tensors");
    if (structured.getNumReductionLoops() == 0)
      return importParallel(b, structured);
    return isProduct(structured) ? importContraction(b, structured)
                                 : importReduction(b, structured);
  }
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return importSoftmax(b, softmax);
  if (auto gather = dyn_cast<tensor::GatherOp>(op))
    return SmallVector<Value>{importGather(b, gather)};
  if (op->hasTrait<OpTrait::Elementwise>())
    return importElementwise(b, op);

  auto splat = [&](ValueRange sizes, Value scalar) {
    return SmallVector<Value>{
        createFused(b, type, getMixedValues(type.getShape(), sizes, b), {}, {},
                    [&](ValueRange) { return scalar; })
            .getResult()};
  };
  if (auto dynamic = dyn_cast<tensor::SplatOp>(op))
    return splat(dynamic.getDynamicSizes(), dynamic.getInput());
  if (SplatElementsAttr value; matchPattern(op, m_Constant(&value))) {
    if (auto parts = dyn_cast<ArrayAttr>(value.getSplatValue<Attribute>()))
      return splat(
          {}, complex::ConstantOp::create(b, type.getElementType(), parts));
    return splat(
        {}, arith::ConstantOp::create(b, value.getSplatValue<TypedAttr>()));
  }
  return SmallVector<Value>();
}

namespace {
struct ConvertLinalgToTC : tc::impl::ConvertLinalgToTCBase<ConvertLinalgToTC> {
  void runOnOperation() override {
    if (failed(importConvolutions(getOperation())))
      return signalPassFailure();
    decomposeIntoSlices(getOperation());

    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps())) {
      FailureOr<SmallVector<Value>> results = import(&op);
      if (failed(results))
        return signalPassFailure();
      if (results->empty())
        continue;
      op.replaceAllUsesWith(*results);
      op.erase();
    }
  }
};
} // namespace
