//===- LinalgToTC.cpp - Upstream ops as tc.fused --------------------------===//

#include "Body.h"
#include "Contractions.h"
#include "Convolutions.h"
#include "Gather.h"
#include "Reductions.h"
#include "Slices.h"
#include "tc/Conversion/Passes.h"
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

/// The values that replace the results of `op`; none if it is to stay.
static FailureOr<SmallVector<Value>> import(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (op->getNumResults() == 0 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return SmallVector<Value>();
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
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
