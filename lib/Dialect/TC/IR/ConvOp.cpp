//===- ConvOp.cpp - tc.conv, and the window of tc.group -------------------===//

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
      ((getSchedule() && getSchedule()->getStrip()) ||
       succeeded(verifyProductSchedule(*this, getScheduleAttr()))) &&
      succeeded(verifyShapes(*this)) &&
      succeeded(verifyProductTypes(*this, getBias(),
                                   {"the input", "the filter", "bias"})));
}
