//===- ConvOp.cpp - tc.conv and its gradients -----------------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

SmallVector<int64_t> tc::getChannelsLastOrder(Operation *convolution) {
  auto op = cast<ConvolutionOpInterface>(convolution);
  auto order = llvm::to_vector(
      llvm::seq(op.getForwardTensors().output.getType().getRank()));
  if (op.getLayout() == "channels_first")
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

SmallVector<int64_t> tc::getChannelsLastShape(Operation *convolution,
                                              Value tensor) {
  return applyPermutation(cast<ShapedType>(tensor.getType()).getShape(),
                          getChannelsLastOrder(convolution));
}

tile::WindowAttr tc::getWindow(Operation *convolution) {
  auto op = cast<ConvolutionOpInterface>(convolution);
  SmallVector<int64_t> filter =
      op.getChannelsLastShape(op.getForwardTensors().filter);
  return tile::WindowAttr::fromLists(
      [&] { return op.emitOpError(); }, op.getContext(),
      {ArrayRef(filter).drop_front().drop_back(), op.getStrides(),
       op.getDilations(), op.getPadding()});
}

ForwardTensors ConvOp::getForwardTensors() {
  return {getInput(), getFilter(), getResult()};
}

ForwardTensors ConvTransposeOp::getForwardTensors() {
  return {getResult(), getFilter(), getInput()};
}

ForwardTensors ConvWeightGradOp::getForwardTensors() {
  return {getInput(), getResult(), getGradient()};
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

/// Checks the attributes, the ranks and the channels. `names` lists the three
/// tensors.
static LogicalResult verifyGeometry(ConvolutionOpInterface op,
                                    StringRef names) {
  if (failed(verifyNoUnknownAttributes(op)) ||
      failed(verifyChoice(op, "layout", op.getLayout(),
                          {"channels_last", "channels_first"})) ||
      failed(verifyChoice(op, "precision", op.getPrecision(), {"f32", "tf32"})))
    return failure();
  auto [image, filter, output] = op.getForwardTensors();
  int64_t rank = image.getType().getRank();
  if (rank < 3 || rank > tile::kMaxSpatialRank + 2 ||
      filter.getType().getRank() != rank || output.getType().getRank() != rank)
    return op.emitOpError("needs one rank, from 3 to 5, for its ") << names;
  SmallVector<int64_t> shape = op.getChannelsLastShape(filter);
  if (ShapedType::isDynamicShape(ArrayRef(shape).drop_front().drop_back()))
    return op.emitOpError("needs a filter with static spatial sizes");
  return success(
      op.getWindow() &&
      succeeded(verifyChannels(op, op.getChannelsLastShape(image), shape,
                               static_cast<int64_t>(op.getGroups()))));
}

/// The type that the image and the filter of `op` give its output.
static FailureOr<RankedTensorType> inferOutput(ConvolutionOpInterface op) {
  ForwardTensors tensors = op.getForwardTensors();
  SmallVector<int64_t> image = op.getChannelsLastShape(tensors.image);
  tile::WindowAttr window = op.getWindow();
  if (failed(window.verifyImage([&] { return op.emitOpError(); },
                                ArrayRef(image).drop_front().drop_back())))
    return failure();
  SmallVector<int64_t> shape{image.front()};
  for (auto [dim, size] : llvm::zip(window.getDims(), llvm::drop_begin(image)))
    shape.push_back(ShapedType::isStatic(size) ? dim.countPositions(size)
                                               : size);
  shape.push_back(op.getChannelsLastShape(tensors.filter).front());
  return tensors.output.getType().clone(applyPermutation(
      shape, invertPermutationVector(op.getChannelsLastOrder())));
}

static LogicalResult
verifyBias(Operation *op, TypedValue<RankedTensorType> bias, int64_t channels) {
  if (bias &&
      failed(verifyCompatibleShape(bias.getType().getShape(), channels)))
    return op->emitOpError("needs a bias with one value for each output "
                           "channel, but has a ")
           << bias.getType();
  return verifyProductTypes(op, bias, {"the input", "the filter", "bias"});
}

LogicalResult ConvOp::verify() {
  if (failed(verifyGeometry(*this, "input, filter and result")) ||
      failed(verifyChoice(*this, "algorithm", getAlgorithm(),
                          {"auto", "implicit_gemm", "winograd", "fft"})) ||
      (!(getSchedule() && getSchedule()->getStrip()) &&
       failed(verifyProductSchedule(*this, getScheduleAttr()))))
    return failure();
  FailureOr<RankedTensorType> type = inferOutput(*this);
  if (failed(type))
    return failure();
  if (failed(verifyCompatibleShape(*type, getType())))
    return emitOpError("computes a ")
           << *type << ", but its result is a " << getType();
  return verifyBias(*this, getBias(),
                    getChannelsLastShape(getFilter()).front());
}

/// Checks the spatial sizes of the input and the result.
static LogicalResult verifyPixels(ConvTransposeOp op, ArrayRef<int64_t> input,
                                  ArrayRef<int64_t> result) {
  if (int64_t count = llvm::count_if(result, ShapedType::isDynamic);
      count != std::ssize(op.getSizes()))
    return op.emitOpError("needs ")
           << count << " 'sizes', one for each dynamic spatial size of its "
           << "result, but has " << op.getSizes().size();
  for (auto [index, dim, positions, pixels] :
       llvm::enumerate(op.getWindow().getDims(), input, result)) {
    for (int64_t size : {positions, pixels})
      if (ShapedType::isStatic(size) && (size < 1 || size > tile::kMaxExtent))
        return op.emitOpError("has ")
               << size << " pixels along spatial dimension " << index
               << ", but needs from 1 to " << tile::kMaxExtent;
    if (ShapedType::isDynamicShape({positions, pixels}))
      continue;
    int64_t least = (positions - 1) * dim.stride + 1 - dim.before -
                    dim.getOverhang(),
            most = least + std::max(dim.stride, dim.dilation) - 1;
    if (pixels < least || pixels > most)
      return op.emitOpError("gives from ")
             << least << " to " << most << " pixels along spatial dimension "
             << index << ", but its result has " << pixels;
  }
  return success();
}

LogicalResult ConvTransposeOp::verify() {
  if (failed(verifyGeometry(*this, "input, filter and result")) ||
      (!(getSchedule() && getSchedule()->getStrip()) &&
       failed(verifyProductSchedule(*this, getScheduleAttr()))))
    return failure();
  SmallVector<int64_t> input = getChannelsLastShape(getInput()),
                       filter = getChannelsLastShape(getFilter()),
                       result = getChannelsLastShape(getResult());
  if (failed(verifyCompatibleDims({input.front(), result.front()})))
    return emitOpError("has ")
           << input.front() << " images, but its result has " << result.front();
  if (failed(verifyCompatibleDims({input.back(), filter.front()})))
    return emitOpError("has ")
           << input.back() << " channels, but a filter for " << filter.front();
  if (failed(verifyPixels(*this, ArrayRef(input).drop_front().drop_back(),
                          ArrayRef(result).drop_front().drop_back())))
    return failure();
  return verifyBias(*this, getBias(), result.back());
}

LogicalResult ConvWeightGradOp::verify() {
  if (failed(verifyGeometry(*this, "input, gradient and result")) ||
      failed(verifyProductSchedule(*this, getScheduleAttr())))
    return failure();
  if (getSchedule() && getSchedule()->getHalo())
    return emitOpError("has no 'halo' in its schedule");
  if (ShapedType::isDynamic(getChannelsLastShape(getInput()).back()))
    return emitOpError("needs an input with a static number of channels");
  FailureOr<RankedTensorType> type = inferOutput(*this);
  if (failed(type))
    return failure();
  if (failed(verifyCompatibleShape(*type, getGradient().getType())))
    return emitOpError("needs the gradient of a ")
           << *type << ", but has a " << getGradient().getType();
  return verifyProductTypes(*this, Value(),
                            {"the input", "the gradient", "bias"});
}
