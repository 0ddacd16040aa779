//===- Conv.cpp - tc.conv, as products with its patches -------------------===//

#include "Interpreter.h"

#include "tc/Dialect/TC/Algorithms/Conv/Algorithms.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

static ReferenceTensor permute(const ReferenceTensor &tensor,
                               ArrayRef<int64_t> order) {
  ArrayRef<int64_t> shape = tensor.getShape();
  return gather(
      tensor, applyPermutation(shape, order),
      applyPermutation(getBroadcastStrides(shape, shape.size()), order));
}

static Element getZero(const NumberFormat &format) {
  return format.isInteger() ? Element{.integer = {}} : Element{.real = {}};
}

/// What a transform adds to the error of each output channel. It mixes whole
/// tiles or blocks, so its error scales with the image's largest pixel.
static std::vector<double> getTransformErrors(ConvOp op,
                                              const ReferenceTensor &image,
                                              const ReferenceTensor &filter) {
  std::vector<double> errors(filter.getShape().front());
  ConvAlgorithm algorithm = getAlgorithm(op);
  if (algorithm == ConvAlgorithm::ImplicitGemm ||
      image.getFormat().isInteger() || errors.empty())
    return errors;
  bool mayRoundAgain = image.getFormat().getBytes() == 4
                           ? op.getPrecision() == "tf32"
                           : algorithm == ConvAlgorithm::Winograd;

  double largest = 0;
  for (int64_t index : llvm::seq(image.size()))
    largest = std::max(largest, std::abs(image[index].real.value));
  double roundoff = !mayRoundAgain ? 0
                    : op.getInput().getType().getElementType().isBF16()
                        ? 0x1p-8
                        : 0x1p-11;
  int64_t depth = filter.size() / std::ssize(errors);
  for (auto [channel, error] : llvm::enumerate(errors)) {
    double sum = 0, squares = 0;
    for (int64_t index : llvm::seq(depth)) {
      double weight =
          filter[static_cast<int64_t>(channel) * depth + index].real.value;
      sum += std::abs(weight);
      squares += weight * weight;
    }
    error = largest * (0x1p-19 * sum + 16 * roundoff * std::sqrt(squares));
  }
  return errors;
}

/// The bias as [groups, 1, channels]. It is as uncertain as `errors` say, and
/// so is then the sum.
static ReferenceTensor getAddend(ConvOp op, Frame &frame,
                                 ArrayRef<double> errors) {
  NumberFormat format = getFormat(op.getBias() ? op.getBias() : op.getResult());
  std::vector<Element> elements;
  for (auto [channel, error] : llvm::enumerate(errors)) {
    Element &bias = elements.emplace_back(
        op.getBias() ? frame[op.getBias()][static_cast<int64_t>(channel)]
                     : getZero(format));
    if (format.isInteger())
      continue;
    bias.real = roundTo(format, bias.real);
    bias.real = {bias.real.value, bias.real.low - error,
                 bias.real.high + error};
  }
  auto groups = static_cast<int64_t>(op.getGroups());
  return {format.isInteger()
              ? format
              : *getNumberFormat(Float64Type::get(op.getContext())),
          {groups, 1, std::ssize(errors) / groups},
          std::move(elements)};
}

/// The pixels under the filter at `count` positions from `first`, as [groups,
/// count, taps * channels].
static ReferenceTensor getPatches(const ReferenceTensor &image,
                                  const ConvProblem &problem,
                                  ArrayRef<int64_t> positions, int64_t first,
                                  int64_t count) {
  ArrayRef<int64_t> sides = ArrayRef(problem.filter).drop_front().drop_back();
  int64_t taps = problem.window.getNumTaps(), channels = problem.filter.back();
  std::vector<Element> elements(problem.groups * count * taps * channels,
                                getZero(image.getFormat()));
  SmallVector<int64_t> positionSteps = computeStrides(positions),
                       tapSteps = computeStrides(sides);
  for (int64_t row : llvm::seq(count)) {
    SmallVector<int64_t> position = delinearize(first + row, positionSteps);
    for (int64_t tap : llvm::seq(taps)) {
      int64_t pixel = position[0];
      bool isInside = true;
      for (auto [index, dim] : llvm::enumerate(problem.window.getDims())) {
        int64_t at = position[index + 1] * dim.stride +
                     tap / tapSteps[index] % dim.filter * dim.dilation -
                     dim.before;
        isInside &= at >= 0 && at < problem.image[index + 1];
        pixel = isInside ? pixel * problem.image[index + 1] + at : 0;
      }
      for (int64_t channel = 0; isInside && channel < problem.image.back();
           ++channel)
        elements[((channel / channels * count + row) * taps + tap) * channels +
                 channel % channels] =
            image[pixel * problem.image.back() + channel];
    }
  }
  return {image.getFormat(),
          {problem.groups, count, taps * channels},
          std::move(elements)};
}

FailureOr<ReferenceTensor> reference::evaluateConv(ConvOp op, Frame &frame) {
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  ConvProblem problem = ConvProblem::of(op);
  ReferenceTensor image = permute(frame.getOperand(op.getInput(), problem.tf32),
                                  order),
                  filter = permute(
                      frame.getOperand(op.getFilter(), problem.tf32), order);
  problem.image.assign(image.getShape());
  problem.filter.assign(filter.getShape());
  int64_t outputs = problem.filter.front(), groups = problem.groups;
  if (failed(problem.window.verifyImage(
          [&] { return op.emitOpError(); },
          image.getShape().drop_front().drop_back())))
    return failure();
  if (problem.image.back() != groups * problem.filter.back() ||
      outputs % groups != 0 ||
      (op.getBias() && frame[op.getBias()].size() != outputs))
    return op.emitOpError("has operands whose channels do not match");
  if (image.getFormat().isInteger() && image.getFormat().getWidth() > 16)
    return refuse(op);

  SmallVector<int64_t> shape = problem.getPositions();
  shape.insert(shape.begin(), problem.image.front());
  shape.push_back(outputs);
  if (failed(checkSize(op, shape)))
    return failure();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  int64_t rows = elements.empty() ? 0 : std::ssize(elements) / outputs,
          depth = problem.window.getNumTaps() * problem.filter.back();

  // The patches are larger than the image, so only some exist at a time.
  constexpr int64_t kPatchElements = 1 << 22;
  int64_t chunk = kPatchElements / std::max<int64_t>(groups * depth, 1) + 1;
  ReferenceTensor addend =
      getAddend(op, frame, getTransformErrors(op, image, filter));
  for (int64_t first = 0; first < rows; first += chunk) {
    int64_t count = std::min(chunk, rows - first);
    FailureOr<ReferenceTensor> sums = evaluateProduct(
        op,
        {.a = getPatches(image, problem, ArrayRef(shape).drop_back(), first,
                         count),
         .b = filter.reshape({groups, outputs / groups, depth}),
         .c = addend,
         .transposeB = true,
         .tf32 = problem.tf32,
         .isReordered = problem.window.getNumTaps() > 1},
        frame);
    if (failed(sums))
      return failure();
    int64_t next = 0;
    forEachOffset(sums->getShape(), {outputs / groups, outputs, 1},
                  first * outputs,
                  [&](int64_t index) { elements[index] = (*sums)[next++]; });
  }
  return permute(ReferenceTensor(getFormat(op), shape, std::move(elements)),
                 invertPermutationVector(order));
}
