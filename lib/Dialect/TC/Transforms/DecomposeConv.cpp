//===- DecomposeConv.cpp - tc.conv in terms of other ops ------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/SmallImages.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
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

/// The same with a GEMM for each image, whose epilogue stores channels first.
static Value emitGemmPerImage(ImplicitLocOpBuilder &b, ConvOp op,
                              const Convolution &conv) {
  tile::WindowAttr window = conv.problem.window;
  SmallVector<Value> sizes = conv.sizes;
  std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  SmallVector<Value> flat =
      flattenPixels(b, ValueRange(conv.sizes).drop_front());
  GroupOp product =
      createEpilogue(b, op, {sizes[0], flat[1], flat[0]}, /*channels=*/1, [&] {
        ContractOp sum = createConvolution(b, conv.image, conv.filter, window,
                                           conv.problem.groups, /*rows=*/2,
                                           /*columns=*/1, /*images=*/0);
        sum.setTf32(conv.problem.tf32);
        return sum;
      });
  product.setScheduleAttr(conv.schedule);
  return expand(b, product.getResult(0), {1, 1, window.getRank()}, sizes);
}

/// The result of `op` with its channels first, if the program takes it so and
/// in no other order. `linalg`'s convolutions have a transpose behind them.
static Value getChannelsFirstResult(ConvOp op) {
  if (op.getLayout() == "channels_first")
    return op;
  Value result = op;
  if (!result.hasOneUse() || result.user_begin()->getNumResults() != 1)
    return {};
  result = result.user_begin()->getResult(0);
  int64_t rank = op.getType().getRank();
  SmallVector<int64_t> order{0, rank - 1};
  llvm::append_range(order, llvm::seq<int64_t>(1, rank - 1));
  return matchPermute(result).second == order ? result : Value();
}

/// Whether elementwise ops lead from `start` to a reader that `isSought`.
static bool reaches(Value start, function_ref<bool(Operation *)> isSought) {
  constexpr size_t kMaxVisits = 64;
  SetVector<Value> reached;
  reached.insert(start);
  auto visit = [&](Operation *op) {
    auto group = dyn_cast<GroupOp>(op);
    if (group ? !isElementwise(group) : !isReshape(op))
      return isSought(op);
    reached.insert_range(op->getResults());
    return false;
  };
  for (size_t next = 0; next < std::min(reached.size(), kMaxVisits); ++next)
    if (llvm::any_of(reached[next].getUsers(), visit))
      return true;
  return false;
}

/// Whether the epilogue of `op` should store its result channels first.
static bool storesChannelsFirst(ConvOp op) {
  Value result = getChannelsFirstResult(op);
  if (!result || getAlgorithm(op) != ConvAlgorithm::ImplicitGemm)
    return false;
  // A further convolution wants its image channels last.
  ArrayRef<int64_t> shape = cast<ShapedType>(result.getType()).getShape();
  if (llvm::is_contained(op.getFilter().getType().getShape(), 0) ||
      llvm::is_contained(shape, 0) || reaches(result, llvm::IsaPred<ConvOp>))
    return false;
  if (ShapedType::isDynamicShape(shape.drop_front(2)))
    return true;
  int64_t positions = ShapedType::getNumElements(shape.drop_front(2));
  if (positions >= kManyPositions)
    return true;
  // A pool or a norm can read the result channels last.
  auto needsLayout = [](Operation *user) {
    return !isa<GroupOp, tensor::DimOp>(user);
  };
  return reaches(result, needsLayout) || repaysTilesPerImage(op, positions);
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

static Convolution arrange(ImplicitLocOpBuilder &b, ConvOp op,
                           const ConvProblem &problem) {
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  return {problem, permute(b, op.getInput(), order),
          permute(b, op.getFilter(), order), getConvSizes(b, op),
          op.getScheduleAttr()};
}

static Value emitChannelsLast(ImplicitLocOpBuilder &b, ConvOp op,
                              const ConvProblem &problem,
                              ConvAlgorithm algorithm) {
  Convolution conv = arrange(b, op, problem);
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
             b, op, conv.sizes, conv.sizes.size() - 1,
             [&] { return addInput(getEnclosingGroup(b), whole(sums), 0); })
      .getResult(0);
}

static LogicalResult checkOperands(Operation *op) {
  if (llvm::Error error = tile::checkOperands(
          getChip(op), getElementTypeOrSelf(op->getOperand(0)),
          getElementTypeOrSelf(op->getOperand(1))))
    return emitError(op->getLoc(), llvm::toString(std::move(error)));
  return success();
}

static LogicalResult decompose(ConvOp op, bool keepsLayout, bool isPerImage) {
  const Chip &chip = getChip(op);
  ConvProblem problem = ConvProblem::of(op);
  ConvAlgorithm algorithm = getAlgorithm(op);
  if (failed(checkOperands(op)))
    return failure();
  if (llvm::Error error = checkApplies(algorithm, problem, chip))
    return op.emitOpError("cannot use the algorithm \"")
           << op.getAlgorithm() << "\": " << llvm::toString(std::move(error));

  if (algorithm != ConvAlgorithm::ImplicitGemm && op.getSchedule() &&
      op.getSchedule()->getHalo())
    return op.emitOpError(
        "has a 'halo' in its schedule, which only \"implicit_gemm\" takes");
  if (algorithm != ConvAlgorithm::ImplicitGemm && op.getSchedule() &&
      op.getSchedule()->getStrip())
    return op.emitOpError(
        "has a 'strip' in its schedule, which only \"implicit_gemm\" takes");
  if (algorithm == ConvAlgorithm::Fft && op.getSchedule() &&
      problem.filter.back() == 1)
    return op.emitOpError("cannot use its schedule: with one input channel in "
                          "each group, \"fft\" has no matrix product");

  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (isPerImage) {
    suggestAlgorithm(op, problem);
    Value old = getChannelsFirstResult(op);
    old.replaceAllUsesWith(castTo(
        b, emitGemmPerImage(b, op, arrange(b, op, problem)), old.getType()));
    if (old != op.getResult())
      old.getDefiningOp()->erase();
    op.erase();
    return success();
  }
  Value result =
      keepsLayout ? emitProductPerImage(b, op, problem.tf32)
                  : permute(b, emitChannelsLast(b, op, problem, algorithm),
                            invertPermutationVector(op.getChannelsLastOrder()));
  op.replaceAllUsesWith(castTo(b, result, op.getType()));
  op.erase();
  return success();
}

/// Replaces each gradient of one kind by what `emit` makes of it.
template <typename OpT>
static LogicalResult decomposeGradients(func::FuncOp function,
                                        Value (*emit)(ImplicitLocOpBuilder &,
                                                      OpT)) {
  for (OpT op : getHostOps<OpT>(function)) {
    if (failed(checkOperands(op)))
      return failure();
    ImplicitLocOpBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(castTo(b, emit(b, op), op.getType()));
    op.erase();
  }
  return success();
}

namespace {
struct DecomposeConv : tc::impl::TCDecomposeConvBase<DecomposeConv> {
  void runOnOperation() override {
    if (failed(decomposeGradients(getOperation(), emitPhases)) ||
        failed(decomposeGradients(getOperation(), emitWeightGradient)))
      return signalPassFailure();
    // Beside other convolutions, those that could do without should be channels
    // last too.
    auto ops = getHostOps<ConvOp>(getOperation());
    // The padding of a phase may exceed the limits of a window.
    if (!llvm::all_of(ops, [](ConvOp op) { return op.getWindow(); }))
      return signalPassFailure();
    bool keepsLayout = llvm::all_of(ops, multipliesEachImage);
    auto arePerImage = llvm::map_to_vector(ops, [&](ConvOp op) {
      return !keepsLayout && storesChannelsFirst(op);
    });
    for (auto [op, isPerImage] : llvm::zip(ops, arePerImage))
      if (failed(decompose(op, keepsLayout && multipliesEachImage(op),
                           isPerImage)))
        signalPassFailure();
  }
};
} // namespace
