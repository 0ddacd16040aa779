//===- DecomposeConv.cpp - tc.conv in terms of other ops ------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSECONV
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// A group that adds the bias of `op`, along `channels`, to what `sum` builds
/// in it, and rounds.
static GroupOp createEpilogue(ImplicitLocOpBuilder &b, ConvOp op,
                              ValueRange sizes, unsigned channels,
                              function_ref<Value()> sum) {
  SmallVector<Mapped> inputs;
  if (op.getBias())
    inputs.push_back(
        {op.getBias(),
         AffineMap::get(sizes.size(), 0, b.getAffineDimExpr(channels))});
  Type element = op.getType().getElementType();
  return createGroup(b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
                     inputs, [&](ValueRange bias) {
                       return finishSum(
                           b, sum(), bias.empty() ? Value() : bias[0], element);
                     });
}

/// One product, with a row for each position and a column for each filter.
static Value emitImplicitGemm(ImplicitLocOpBuilder &b, ConvOp op,
                              const Convolution &conv) {
  tile::WindowAttr window = conv.problem.window;
  GroupOp product =
      createEpilogue(b, op, flattenPixels(b, conv.sizes), /*channels=*/1, [&] {
        ContractOp sum = createConvolution(b, conv.image, conv.filter, window,
                                           conv.problem.groups);
        sum.setTf32(conv.problem.tf32);
        return sum;
      });
  product.setScheduleAttr(conv.schedule);
  return expand(b, product.getResult(0), {window.getRank() + 1, 1}, conv.sizes);
}

/// Whether `op` is the product of its filter with each image's channels-first
/// matrix.
static bool multipliesEachImage(ConvOp op) {
  return op.getLayout() == "channels_first" && op.getWindow().isPointwise() &&
         op.getGroups() == 1 && !op.getSchedule() &&
         getAlgorithm(op) == ConvAlgorithm::ImplicitGemm;
}

static Value emitProductPerImage(ImplicitLocOpBuilder &b, ConvOp op,
                                 bool tf32) {
  int64_t rank = op.getWindow().getRank();
  Value image = collapse(b, op.getInput(), {1, 1, rank}),
        filter = collapse(b, op.getFilter(), {1, 1 + rank});
  SmallVector<Value> flat = getSizes(b, image),
                     sizes = getSizes(b, op.getInput());
  flat[1] = sizes[1] = getSizes(b, filter).front();
  auto pick = [&](ArrayRef<unsigned> dims) {
    return AffineMap::getMultiDimMapWithTargets(4, dims, b.getContext());
  };
  GroupOp product = createEpilogue(b, op, flat, /*channels=*/1, [&] {
    ContractOp sum =
        createContraction(b, {filter, pick({1, 3})}, {image, pick({0, 3, 2})});
    sum.setTf32(tf32);
    return sum;
  });
  return expand(b, product.getResult(0), {1, 1, rank}, sizes);
}

/// Says what an `"auto"` convolution could gain by naming another algorithm.
static void suggestAlgorithm(ConvOp op, const ConvProblem &problem) {
  // A schedule is written for the implicit GEMM's kernel.
  if (op.getAlgorithm() != "auto" || op.getSchedule())
    return;
  std::optional<ConvSpeedup> faster = findFasterAlgorithm(problem, getChip(op));
  if (!faster)
    return;
  emitRemark(op.getLoc(), "algorithm = \"")
      << (faster->algorithm == ConvAlgorithm::Fft ? "fft" : "winograd")
      << "\" is estimated to make this convolution "
      << llvm::formatv("{0:F1}", faster->factor).str()
      << " times as fast, but lets a NaN, an infinity or a large value spoil "
         "outputs that do not depend on it; \"implicit_gemm\" silences this "
         "remark";
}

static Value emitChannelsLast(ImplicitLocOpBuilder &b, ConvOp op,
                              const ConvProblem &problem,
                              ConvAlgorithm algorithm) {
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  Convolution conv{problem, permute(b, op.getInput(), order),
                   permute(b, op.getFilter(), order), getConvSizes(b, op),
                   op.getScheduleAttr()};
  // Without products, every algorithm gives the bias.
  if (problem.image.front() == 0 || llvm::is_contained(problem.filter, 0))
    return emitImplicitGemm(b, op, conv);
  if (algorithm == ConvAlgorithm::ImplicitGemm) {
    suggestAlgorithm(op, problem);
    return emitImplicitGemm(b, op, conv);
  }

  Value sums = algorithm == ConvAlgorithm::Fft
                   ? emitFftConv(b, conv, planFftConv(problem, getChip(op)))
                   : emitWinograd(b, conv);
  return createEpilogue(
             b, op, conv.sizes, order.size() - 1,
             [&] { return addInput(getEnclosingGroup(b), whole(sums), 0); })
      .getResult(0);
}

static LogicalResult decompose(ConvOp op, bool keepsLayout) {
  const Chip &chip = getChip(op);
  ConvProblem problem = ConvProblem::of(op);
  ConvAlgorithm algorithm = getAlgorithm(op);
  if (llvm::Error error = tile::checkOperands(
          chip, problem.operand, op.getFilter().getType().getElementType()))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  if (llvm::Error error = checkApplies(algorithm, problem, chip))
    return op.emitOpError("cannot use the algorithm \"")
           << op.getAlgorithm() << "\": " << llvm::toString(std::move(error));

  if (algorithm != ConvAlgorithm::ImplicitGemm && op.getSchedule() &&
      op.getSchedule()->getHalo())
    return op.emitOpError(
        "has a 'halo' in its schedule, which only \"implicit_gemm\" takes");
  if (algorithm == ConvAlgorithm::Fft && op.getSchedule() &&
      problem.filter.back() == 1)
    return op.emitOpError("cannot use its schedule: with one input channel in "
                          "each group, \"fft\" has no matrix product");

  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value result =
      keepsLayout ? emitProductPerImage(b, op, problem.tf32)
                  : permute(b, emitChannelsLast(b, op, problem, algorithm),
                            invertPermutationVector(op.getChannelsLastOrder()));
  op.replaceAllUsesWith(castTo(b, result, op.getType()));
  op.erase();
  return success();
}

namespace {
struct DecomposeConv : tc::impl::TCDecomposeConvBase<DecomposeConv> {
  void runOnOperation() override {
    // Beside other convolutions, those that could do without should be channels
    // last too.
    bool keepsLayout =
        llvm::all_of(getHostOps<ConvOp>(getOperation()), multipliesEachImage);
    getOperation().walk([&](ConvOp op) {
      if (failed(decompose(op, keepsLayout && multipliesEachImage(op))))
        signalPassFailure();
    });
  }
};
} // namespace
