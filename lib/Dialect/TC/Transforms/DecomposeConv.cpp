//===- DecomposeConv.cpp - tc.conv in terms of other ops ------------------===//

#include "tc/Dialect/TC/Conv/Rewrites.h"
#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSECONV
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// A `tc.fused` that adds the bias of `op` to its first element, and rounds.
static FusedOp createEpilogue(ImplicitLocOpBuilder &b, ConvOp op,
                              ValueRange sizes, ArrayRef<Mapped> factors,
                              SmallVector<Mapped> inputs) {
  if (op.getBias())
    inputs.push_back({op.getBias(), AffineMap::getMinorIdentityMap(
                                        sizes.size(), 1, b.getContext())});
  Type element = op.getType().getElementType();
  return createFused(b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
                     factors, inputs, [&](ValueRange elements) {
                       return finishSum(b, elements[0],
                                        op.getBias() ? elements[1] : Value(),
                                        element);
                     });
}

/// One product, with a row for each position and a column for each filter.
static Value emitImplicitGemm(ImplicitLocOpBuilder &b, ConvOp op,
                              const Convolution &conv) {
  tile::WindowAttr window = conv.problem.window;
  FusedOp product =
      createEpilogue(b, op, flattenPixels(b, conv.sizes),
                     {{conv.image, getWindowedMap(window, /*isFilter=*/false)},
                      {conv.filter, getWindowedMap(window, /*isFilter=*/true)}},
                     {});
  product.setWindowAttr(window);
  if (conv.problem.groups > 1)
    product.setGroups(conv.problem.groups);
  product.setTf32(conv.problem.tf32);
  product.setScheduleAttr(conv.schedule);
  return expand(b, product.getResult(), {window.getRank() + 1, 1}, conv.sizes);
}

static LogicalResult decompose(ConvOp op) {
  const Chip &chip = getChip(op);
  ConvProblem problem = ConvProblem::of(op);
  ConvAlgorithm algorithm = getAlgorithm(op, chip);
  if (llvm::Error error = checkFormat(
          chip, problem.operand, op.getFilter().getType().getElementType()))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  if (llvm::Error error = checkApplies(algorithm, problem))
    return op.emitOpError("cannot use the algorithm \"")
           << op.getAlgorithm() << "\": " << llvm::toString(std::move(error));

  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  Convolution conv{problem, permute(b, op.getInput(), order),
                   permute(b, op.getFilter(), order), getConvSizes(b, op),
                   op.getScheduleAttr()};
  // Without products, every algorithm gives the bias.
  bool isEmpty =
      problem.image.front() == 0 || llvm::is_contained(problem.filter, 0);
  Value result;
  if (algorithm == ConvAlgorithm::ImplicitGemm || isEmpty) {
    result = emitImplicitGemm(b, op, conv);
  } else {
    bool isFft = algorithm == ConvAlgorithm::Fft;
    if (op.getAlgorithm() == "auto")
      emitRemark(op.getLoc(), "this convolution uses the algorithm \"")
          << (isFft ? "fft" : "winograd")
          << "\", which is estimated to be faster but is less accurate than "
             "\"implicit_gemm\"";
    Value sums = isFft ? emitFftConv(b, conv, planFftConv(problem, chip))
                       : emitWinograd(b, conv);
    result = createEpilogue(b, op, conv.sizes, {},
                            {{sums, b.getMultiDimIdentityMap(order.size())}})
                 .getResult();
  }
  op.replaceAllUsesWith(castTo(
      b, permute(b, result, invertPermutationVector(order)), op.getType()));
  op.erase();
  return success();
}

namespace {
struct DecomposeConv : tc::impl::TCDecomposeConvBase<DecomposeConv> {
  void runOnOperation() override {
    getOperation().walk([&](ConvOp op) {
      if (failed(decompose(op)))
        signalPassFailure();
    });
  }
};
} // namespace
