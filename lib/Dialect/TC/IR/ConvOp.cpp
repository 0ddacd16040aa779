//===- ConvOp.cpp - tc.conv, and the window of tc.fused -------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

SmallVector<int64_t> ConvOp::getChannelsLastOrder() {
  auto order = llvm::to_vector(llvm::seq(getType().getRank()));
  if (getLayout() == "channels_first")
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

SmallVector<int64_t> ConvOp::getChannelsLastShape(Value tensor) {
  return applyPermutation(cast<ShapedType>(tensor.getType()).getShape(),
                          getChannelsLastOrder());
}

tile::WindowAttr ConvOp::getWindow() {
  SmallVector<int64_t> filter = getChannelsLastShape(getFilter());
  return tile::WindowAttr::fromLists(
      [&] { return emitOpError(); }, getContext(),
      {ArrayRef(filter).drop_front().drop_back(), getStrides(), getDilations(),
       getPadding()});
}

/// Both shapes are channels last.
static LogicalResult verifyChannels(Operation *op, ArrayRef<int64_t> image,
                                    ArrayRef<int64_t> filter, int64_t groups) {
  for (auto [channels, name] :
       {std::pair(image.back(), "input"), {filter.front(), "output"}})
    if (ShapedType::isStatic(channels) && channels % groups != 0)
      return op->emitOpError("cannot divide ")
             << channels << " " << name << " channels into " << groups
             << " groups";
  if (ShapedType::isStaticShape({image.back(), filter.back()}) &&
      image.back() / groups != filter.back())
    return op->emitOpError("has ")
           << image.back() / groups
           << " input channels in each group, but a filter for "
           << filter.back();
  return success();
}

static LogicalResult verifyShapes(ConvOp op) {
  int64_t rank = op.getInput().getType().getRank();
  if (rank < 3 || rank > tile::kMaxSpatialRank + 2 ||
      op.getFilter().getType().getRank() != rank ||
      op.getType().getRank() != rank)
    return op.emitOpError(
        "needs one rank, from 3 to 5, for its input, filter and result");
  SmallVector<int64_t> image = op.getChannelsLastShape(op.getInput()),
                       filter = op.getChannelsLastShape(op.getFilter());
  if (ShapedType::isDynamicShape(ArrayRef(filter).drop_front().drop_back()))
    return op.emitOpError("needs a filter with static spatial sizes");
  tile::WindowAttr window = op.getWindow();
  if (!window ||
      failed(window.verifyImage([&] { return op.emitOpError(); },
                                ArrayRef(image).drop_front().drop_back())) ||
      failed(verifyChannels(op, image, filter,
                            static_cast<int64_t>(op.getGroups()))))
    return failure();

  SmallVector<int64_t> shape{image.front()};
  for (auto [dim, size] : llvm::zip(window.getDims(), llvm::drop_begin(image)))
    shape.push_back(ShapedType::isStatic(size) ? dim.countPositions(size)
                                               : size);
  shape.push_back(filter.front());
  if (failed(verifyCompatibleShape(shape,
                                   op.getChannelsLastShape(op.getResult()))))
    return op.emitOpError("computes a ")
           << op.getType().clone(applyPermutation(
                  shape, invertPermutationVector(op.getChannelsLastOrder())))
           << ", but its result is a " << op.getType();
  if (op.getBias() && failed(verifyCompatibleShape(
                          op.getBias().getType().getShape(), filter.front())))
    return op.emitOpError("needs a bias with one value for each output "
                          "channel, but has a ")
           << op.getBias().getType();
  return success();
}

LogicalResult ConvOp::verify() {
  return success(
      succeeded(verifyNoUnknownAttributes(*this)) &&
      succeeded(verifyChoice(*this, "layout", getLayout(),
                             {"channels_last", "channels_first"})) &&
      succeeded(verifyChoice(*this, "algorithm", getAlgorithm(),
                             {"auto", "implicit_gemm", "winograd", "fft"})) &&
      succeeded(
          verifyChoice(*this, "precision", getPrecision(), {"f32", "tf32"})) &&
      succeeded(verifyProductSchedule(*this, getScheduleAttr())) &&
      succeeded(verifyShapes(*this)) &&
      succeeded(verifyProductTypes(*this, getBias(),
                                   {"the input", "the filter", "bias"})));
}

//===----------------------------------------------------------------------===//
// The window of tc.fused
//===----------------------------------------------------------------------===//

AffineMap tc::getWindowedMap(tile::WindowAttr window, bool isFilter) {
  // The dimensions are the row, the column, the image, the spatial ones and K.
  unsigned count = window.getRank() + 4;
  SmallVector<unsigned> dims{isFilter ? 1u : 2u};
  llvm::append_range(dims, llvm::seq(3u, count));
  return AffineMap::getMultiDimMapWithTargets(count, dims, window.getContext());
}

SmallVector<int64_t> FusedOp::getWindowedOrder(unsigned index) {
  AffineMap own = getIndexingMaps()[index];
  SmallVector<int64_t> order;
  for (AffineExpr dim :
       getWindowedMap(getWindowAttr(), index == 1).getResults())
    if (std::optional<unsigned> position = own.getResultPosition(dim))
      order.push_back(*position);
  return order;
}

SmallVector<int64_t> FusedOp::getWindowedShape(unsigned index) {
  return applyPermutation(
      cast<ShapedType>(getOperand(index).getType()).getShape(),
      getWindowedOrder(index));
}

bool FusedOp::isDepthwise() {
  if (getGroups() == 1)
    return false;
  SmallVector<int64_t> filter = getWindowedShape(1);
  return filter.front() == static_cast<int64_t>(getGroups()) &&
         filter.back() == 1;
}

/// Whether several blocks of so many filters and channels run from corner to
/// corner of each group's part of `filter`.
static bool fillsDiagonal(ArrayRef<int64_t> block, ArrayRef<int64_t> filter,
                          int64_t groups) {
  int64_t filters = filter.front() / groups, channels = filter.back();
  return block.size() == 2 && block[0] > 0 && block[1] > 0 &&
         block[1] < channels && channels % block[1] == 0 &&
         filters % block[0] == 0 && filters / block[0] == channels / block[1];
}

LogicalResult FusedOp::verifyWindow() {
  tile::WindowAttr window = getWindowAttr();
  if (getGroups() != 1 && (!window || getFactors().empty()))
    return emitOpError("needs a window and factors for its groups");
  ArrayRef<int64_t> block = getDiagonalBlocks();
  if (!block.empty() && (!window || getFactors().empty() || !getInto()))
    return emitOpError(
        "needs a window, factors and memrefs for its diagonal blocks");
  if (!window)
    return success();
  bool pads = getFactors().empty() && getIns().size() == 1 &&
              window.getNumTaps() == 1 && getTransforms().empty();
  if (getOutputType().getRank() != 2 || (getFactors().size() != 2 && !pads))
    return emitOpError("with a window needs a result of rank 2, and two "
                       "factors, or else one input and one tap");
  for (unsigned index : llvm::seq(getNumWindowed())) {
    AffineMap map = getIndexingMaps()[index],
              wanted = getWindowedMap(window, index == 1);
    auto type = cast<ShapedType>(getOperand(index).getType());
    if (isa<TensorType>(type) != isa<TensorType>(getOutputType()) ||
        map.getNumDims() != wanted.getNumDims() ||
        map.getNumResults() != type.getRank() ||
        !std::ranges::is_permutation(map.getResults(), wanted.getResults()))
      return emitOpError("needs a map onto ")
             << type << " like " << AffineMapAttr::get(wanted)
             << ", in any order";
  }

  SmallVector<int64_t> image = getWindowedShape(0);
  if (failed(window.verifyImage([&] { return emitOpError(); },
                                ArrayRef(image).drop_front().drop_back())))
    return failure();
  SmallVector<int64_t> shape{window.countPositions(ArrayRef(image).drop_back()),
                             ShapedType::kDynamic};
  if (!pads) {
    SmallVector<int64_t> filter = getWindowedShape(1);
    for (auto [dim, size] :
         llvm::zip(window.getDims(), llvm::drop_begin(filter)))
      if (dim.filter != size)
        return emitOpError("has a filter that is not the size of its window");
    if (failed(verifyChannels(*this, image, filter,
                              static_cast<int64_t>(getGroups()))))
      return failure();
    if (!block.empty() &&
        !fillsDiagonal(block, filter, static_cast<int64_t>(getGroups())))
      return emitOpError("needs diagonal blocks that divide a group's filters "
                         "and channels into as many parts, at least 2");
    shape.back() = filter.front();
  }
  if (failed(verifyCompatibleShape(shape, getOutputType().getShape())))
    return emitOpError("needs a row for each position of its window, and a "
                       "column for each filter");
  return success();
}
