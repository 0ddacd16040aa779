//===- Contraction.cpp - tc.contract and tc.window ------------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Strategies/Gemm/Convolution.h"
#include "tc/Dialect/TC/Strategies/Gemm/PatchProducts.h"
#include "tc/Dialect/TC/Strategies/Gemm/Strategy.h"
#include "tc/Dialect/TC/Strategies/Strips.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

using namespace mlir;
using namespace mlir::tc;

/// The map of the input that `value` is, or null.
static AffineMap getInputMap(Operation *user, Value value) {
  BlockArgument element = asInput(value);
  return element
             ? cast<GroupOp>(user->getParentOp()).getMap(element.getArgNumber())
             : AffineMap();
}

/// Whether `map` has all of `dims`, `more` others, and no constant.
static bool hasExactly(AffineMap map, ArrayRef<int64_t> dims, size_t more) {
  return map && map.isProjectedPermutation() &&
         map.getNumResults() == dims.size() + more &&
         llvm::all_of(dims,
                      [&](int64_t dim) { return map.isFunctionOfDim(dim); });
}

/// One K step of a GEMM's B, where the Tensor Cores cannot take it as it lies.
static Value readAllTaps(WindowOp window, TileScope &scope) {
  bool isSwapped = scope.axes[1] == window.getPositionDim();
  auto indices =
      llvm::map_to_vector(scope.kernel.space.getBatches(),
                          [&](unsigned dim) { return scope.getIndex(dim); });
  indices.append({scope.getIndex(scope.axes[isSwapped]),
                  scope.getIndex(scope.axes[!isSwapped])});
  Value buffer =
      getFetched(scope.kernel, Gemm(scope.kernel.group), 1)
          .fetch(scope.b, {scope.shape[isSwapped], scope.shape[!isSwapped]},
                 indices);
  return tile::readWhole(
      scope.b, isSwapped ? tile::TransposeOp::create(scope.b, buffer) : buffer);
}

namespace {
struct ContractModel
    : PrimitiveOpInterface::ExternalModel<ContractModel, ContractOp> {
  const KernelStrategy *getStrategy(Operation *op) const {
    if (cast<ContractOp>(op).getLhs().getDefiningOp<WindowOp>() &&
        takesStrips(Gemm(cast<GroupOp>(op->getParentOp()))))
      return &getStripStrategy();
    return &getGemmStrategy();
  }

  bool fetchesOperands(Operation *) const { return true; }

  StringRef checkOperands(Operation *op) const {
    auto contraction = cast<ContractOp>(op);
    auto group = cast<GroupOp>(op->getParentOp());
    if (contraction.getLhs().getDefiningOp<WindowOp>())
      return hasExactly(getInputMap(op, contraction.getRhs()),
                        contraction.getAlong(), /*more=*/1)
                 ? ""
                 : "a convolution must read its whole filter from memory";
    int64_t k = contraction.getAlong().front();
    for (Value operand : op->getOperands()) {
      AffineMap map = getInputMap(op, operand);
      if (!map && (operand.getType().isInteger(4) || contraction.getNibbles()))
        return "a GEMM of i4 must read its operands from memory";
      if (!map)
        continue;
      // The operand's own size along K is what ends the sum.
      std::optional<unsigned> place =
          map.getResultPosition(getAffineDimExpr(k, op->getContext()));
      ShapedType type =
          group.getArrayType(cast<BlockArgument>(operand).getArgNumber());
      if (!place ||
          (type.getDimSize(*place) == 1 && group.getStaticSizes()[k] != 1))
        return "an operand that a GEMM reads from memory must vary along K";
    }
    return {};
  }

  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *> siblings) const {
    Gemm gemm = Gemm(scope.kernel.group).getProduct(cast<ContractOp>(op));
    Summation summation{scope.kernel.schedule, gemm, scope.partial};
    if (Schedule::of(summation.schedule).hasPatches())
      return {{emitPatchProducts(scope, summation)}};
    if (gemm.getWindow()) {
      ConvWork work(scope, gemm);
      KernelOperand image = getFetched(scope.kernel, gemm, 0),
                    filter = getFetched(scope.kernel, gemm, 1);
      return {{(gemm.isDepthwise() ? emitDepthwise : emitConvolution)(
          scope.b, summation, image, filter, work)}};
    }
    SmallVector<Value> sums = emitProducts(scope, summation);
    ArrayRef<ContractOp> all = gemm.getContractions();
    return llvm::map_to_vector(siblings, [&](Operation *sibling) {
      return Numbers{
          sums[llvm::find(all, cast<ContractOp>(sibling)) - all.begin()]};
    });
  }
};

/// A convolution fetches its window itself. These tiles are for any other user.
struct WindowModel
    : PrimitiveOpInterface::ExternalModel<WindowModel, WindowOp> {
  bool fetchesOperands(Operation *) const { return true; }

  std::optional<std::array<unsigned, 2>> getRequiredAxes(Operation *op) const {
    auto window = cast<WindowOp>(op);
    return std::array{window.getPositionDim(), window.getChannelDim()};
  }

  StringRef checkOperands(Operation *op) const {
    auto window = cast<WindowOp>(op);
    AffineMap map = getInputMap(op, window.getImage());
    if (!hasExactly(map, window.getAlong(), /*more=*/0) &&
        !(window.getAllTaps() &&
          hasExactly(map, window.getAlong(), /*more=*/1)))
      return "a window must read its whole image from memory";
    auto group = cast<GroupOp>(op->getParentOp());
    ShapedType type = group.getArrayType(
        cast<BlockArgument>(window.getImage()).getArgNumber());
    for (auto [place, size] : llvm::enumerate(type.getShape()))
      if (size == 1 && group.getStaticSizes()[map.getDimPosition(place)] != 1)
        return "a window must read its whole image from memory";
    if ((window.getGroups() > 1 ||
         llvm::is_contained(window.getOnto(), window.getAlong().front())) &&
        !llvm::all_of(op->getUsers(), llvm::IsaPred<ContractOp>))
      return "only a convolution reads a window in groups, or image by image";
    auto product =
        op->hasOneUse() ? dyn_cast<ContractOp>(*op->user_begin()) : nullptr;
    if (window.getAllTaps() &&
        (!product || product.getAlong().front() != window.getPositionDim() ||
         Gemm(group).getContractions().size() > 1))
      return "only a lone GEMM along its positions reads a window of all taps";
    return {};
  }

  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    auto window = cast<WindowOp>(op);
    if (window.getAllTaps())
      return {{readAllTaps(window, scope)}};
    KernelOperand image = scope.kernel.getOperand(
        cast<BlockArgument>(window.getImage()).getArgNumber(),
        llvm::to_vector_of<unsigned>(window.getAlong()),
        GroupKernel::Access::LoadImage);
    image.window = window.getWindow();
    SmallVector<Value> indices;
    for (int64_t tap : window.getTapDims())
      indices.push_back(scope.getIndex(tap));
    indices.append({scope.getIndex(window.getPositionDim()),
                    scope.getIndex(window.getChannelDim())});
    Value pixels =
        tile::LoadOp::create(scope.b, scope.getTileType(image.getElementType()),
                             image.view(scope.b, scope.shape), indices);
    return {scope.fromStorage(pixels, window.getType())};
  }
};
} // namespace

void tc::attachContractionModels(MLIRContext &context) {
  ContractOp::attachInterface<ContractModel>(context);
  WindowOp::attachInterface<WindowModel>(context);
}
