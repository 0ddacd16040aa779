//===- Conv.cpp - Convolutions and their gradients, as products -----------===//

#include "Interpreter.h"

#include "tc/Dialect/TC/Algorithms/Conv/Algorithms.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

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
static ReferenceTensor getAddend(ConvolutionOpInterface op, Value given,
                                 Frame &frame, ArrayRef<double> errors) {
  NumberFormat format = getFormat(given ? given : op->getResult(0));
  std::vector<Element> elements;
  for (auto [channel, error] : llvm::enumerate(errors)) {
    Element &bias = elements.emplace_back(
        given ? frame[given][static_cast<int64_t>(channel)] : getZero(format));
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

/// The channels of `pixels`, which number those of all images, as [groups,
/// rows, the channels of a row's pixels]. A pixel of -1 is zero.
static ReferenceTensor gatherPixels(const ReferenceTensor &image,
                                    int64_t groups, int64_t rows,
                                    ArrayRef<int64_t> pixels) {
  int64_t all = image.getShape().back(), channels = all / groups;
  std::vector<Element> elements;
  for (int64_t group : llvm::seq(groups))
    for (int64_t pixel : pixels)
      for (int64_t channel : llvm::seq(channels))
        elements.push_back(
            pixel < 0 ? getZero(image.getFormat())
                      : image[pixel * all + group * channels + channel]);
  return {image.getFormat(),
          {groups, rows, rows > 0 ? std::ssize(pixels) / rows * channels : 0},
          std::move(elements)};
}

/// The number of the pixel at `place`, which starts with its image, or -1.
static int64_t findPixel(const ReferenceTensor &image,
                         ArrayRef<int64_t> place) {
  int64_t pixel = 0;
  for (auto [at, size] : llvm::zip(place, image.getShape())) {
    if (at < 0 || at >= size)
      return -1;
    pixel = pixel * size + at;
  }
  return pixel;
}

/// Each tap's place along the spatial dimensions.
static std::vector<SmallVector<int64_t>> listTaps(tile::WindowAttr window) {
  SmallVector<int64_t> steps = computeStrides(llvm::map_to_vector(
      window.getDims(), std::mem_fn(&tile::WindowDim::filter)));
  std::vector<SmallVector<int64_t>> taps;
  for (int64_t tap : llvm::seq(window.getNumTaps()))
    taps.push_back(delinearize(tap, steps));
  return taps;
}

/// The pixels under `taps` at `count` of the `positions` from `first`, as
/// [groups, count, taps * channels].
static ReferenceTensor getPatches(ConvolutionOpInterface op,
                                  const ReferenceTensor &image,
                                  ArrayRef<int64_t> positions, int64_t first,
                                  int64_t count,
                                  ArrayRef<SmallVector<int64_t>> taps) {
  tile::WindowAttr window = op.getWindow();
  SmallVector<int64_t> steps = computeStrides(positions);
  std::vector<int64_t> pixels;
  for (int64_t row : llvm::seq(first, first + count)) {
    SmallVector<int64_t> position = delinearize(row, steps);
    for (ArrayRef<int64_t> tap : taps) {
      SmallVector<int64_t> place = position;
      for (auto [at, dim, own] :
           llvm::zip(llvm::drop_begin(place), window.getDims(), tap))
        at = at * dim.stride + own * dim.dilation - dim.before;
      pixels.push_back(findPixel(image, place));
    }
  }
  return gatherPixels(image, static_cast<int64_t>(op.getGroups()), count,
                      pixels);
}

/// How many rows of patches to make at a time. They are larger than the image.
static int64_t chooseChunk(int64_t rowElements) {
  constexpr int64_t kPatchElements = 1 << 22;
  return kPatchElements / std::max<int64_t>(rowElements, 1) + 1;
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

  int64_t chunk = chooseChunk(groups * depth);
  ReferenceTensor addend =
      getAddend(op, op.getBias(), frame, getTransformErrors(op, image, filter));
  for (int64_t first = 0; first < rows; first += chunk) {
    int64_t count = std::min(chunk, rows - first);
    FailureOr<ReferenceTensor> sums = evaluateProduct(
        op,
        {.a = getPatches(op, image, ArrayRef(shape).drop_back(), first, count,
                         listTaps(problem.window)),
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

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

static bool roundsToTf32(ConvolutionOpInterface op) {
  return op.getPrecision() == "tf32" &&
         getElementTypeOrSelf(op->getOperand(0)).isF32();
}

/// One of the two factors of `op`, channels last.
static ReferenceTensor getFactor(ConvolutionOpInterface op, unsigned index,
                                 Frame &frame) {
  return permute(frame.getOperand(op->getOperand(index), roundsToTf32(op)),
                 op.getChannelsLastOrder());
}

/// The weights of `taps`, as [groups, taps * filters, channels].
static ReferenceTensor gatherTaps(const ReferenceTensor &filter, int64_t groups,
                                  ArrayRef<SmallVector<int64_t>> taps) {
  int64_t filters = filter.getShape().front() / groups;
  std::vector<int64_t> rows;
  for (int64_t group : llvm::seq(groups)) {
    for (ArrayRef<int64_t> tap : taps) {
      for (int64_t own : llvm::seq(filters)) {
        SmallVector<int64_t> place{group * filters + own};
        llvm::append_range(place, tap);
        rows.push_back(findPixel(filter, place));
      }
    }
  }
  return gatherPixels(filter, 1, 1, rows)
      .reshape({groups, std::ssize(taps) * filters, filter.getShape().back()});
}

/// The position from which `tap` reaches the pixel at `place`, if there is a
/// whole one. It may lie outside the input.
static std::optional<SmallVector<int64_t>>
findSource(tile::WindowAttr window, SmallVector<int64_t> place,
           ArrayRef<int64_t> tap) {
  for (auto [at, dim, own] :
       llvm::zip(llvm::drop_begin(place), window.getDims(), tap)) {
    at += dim.before - own * dim.dilation;
    if (at % dim.stride != 0)
      return std::nullopt;
    at /= dim.stride;
  }
  return place;
}

/// That of the result, channels last.
static FailureOr<SmallVector<int64_t>> getResultShape(ConvTransposeOp op,
                                                      ArrayRef<int64_t> input,
                                                      ArrayRef<int64_t> filter,
                                                      Frame &frame) {
  auto groups = static_cast<int64_t>(op.getGroups());
  SmallVector<int64_t> shape = op.getChannelsLastShape(op.getResult());
  shape.front() = input.front();
  shape.back() = groups * filter.back();
  if (input.back() != filter.front() || input.back() % groups != 0 ||
      (op.getBias() && frame[op.getBias()].size() != shape.back()))
    return op.emitOpError("has operands whose channels do not match");
  auto given = op.getSizes().begin();
  for (auto [size, positions, dim] :
       llvm::zip(llvm::drop_begin(shape), input.drop_front(),
                 op.getWindow().getDims())) {
    if (ShapedType::isDynamic(size))
      size = frame.getIndex(*given++);
    int64_t least =
        (positions - 1) * dim.stride + 1 - dim.before - dim.getOverhang();
    if (positions < 1 || size < std::max<int64_t>(least, 1) ||
        size >= least + std::max(dim.stride, dim.dilation))
      return op.emitOpError("cannot give a result of these sizes");
  }
  if (failed(checkSize(op, shape)))
    return failure();
  return shape;
}

FailureOr<ReferenceTensor> reference::evaluateConv(ConvTransposeOp op,
                                                   Frame &frame) {
  ReferenceTensor input = getFactor(op, 0, frame),
                  filter = getFactor(op, 1, frame);
  if (input.getFormat().isInteger() && input.getFormat().getWidth() > 16)
    return refuse(op);
  FailureOr<SmallVector<int64_t>> shape =
      getResultShape(op, input.getShape(), filter.getShape(), frame);
  if (failed(shape))
    return failure();
  tile::WindowAttr window = op.getWindow();
  auto groups = static_cast<int64_t>(op.getGroups());
  int64_t outputs = shape->back();
  std::vector<Element> elements(ShapedType::getNumElements(*shape));

  // Pixels that are equal modulo the strides have the same taps.
  SmallVector<int64_t> steps = computeStrides(ArrayRef(*shape).drop_back());
  std::map<SmallVector<int64_t>, std::vector<int64_t>> phases;
  for (int64_t pixel = 0; pixel * outputs < std::ssize(elements); ++pixel) {
    SmallVector<int64_t> phase = delinearize(pixel, steps);
    phase.front() = 0;
    for (auto [at, dim] : llvm::zip(llvm::drop_begin(phase), window.getDims()))
      at %= dim.stride;
    phases[phase].push_back(pixel);
  }

  ReferenceTensor addend =
      getAddend(op, op.getBias(), frame, std::vector<double>(outputs));
  for (auto &[phase, all] : phases) {
    std::vector<SmallVector<int64_t>> taps = listTaps(window);
    std::erase_if(taps, [&](ArrayRef<int64_t> tap) {
      return !findSource(window, phase, tap);
    });
    ReferenceTensor weights = gatherTaps(filter, groups, taps);
    int64_t chunk = chooseChunk(std::ssize(taps) * input.getShape().back());
    for (int64_t first = 0; first < std::ssize(all); first += chunk) {
      ArrayRef<int64_t> rows =
          ArrayRef(all).drop_front(first).take_front(chunk);
      std::vector<int64_t> sources;
      for (int64_t pixel : rows)
        for (ArrayRef<int64_t> tap : taps)
          sources.push_back(findPixel(
              input, *findSource(window, delinearize(pixel, steps), tap)));
      FailureOr<ReferenceTensor> sums = evaluateProduct(
          op,
          {.a = gatherPixels(input, groups, std::ssize(rows), sources),
           .b = weights,
           .c = addend,
           .tf32 = roundsToTf32(op),
           .isReordered = taps.size() > 1},
          frame);
      if (failed(sums))
        return failure();
      int64_t next = 0, each = outputs / groups;
      for (int64_t group : llvm::seq(groups))
        for (int64_t pixel : rows)
          for (int64_t channel : llvm::seq(each))
            elements[pixel * outputs + group * each + channel] =
                (*sums)[next++];
    }
  }
  return permute(ReferenceTensor(getFormat(op), *shape, std::move(elements)),
                 invertPermutationVector(op.getChannelsLastOrder()));
}

FailureOr<ReferenceTensor> reference::evaluateConv(ConvWeightGradOp op,
                                                   Frame &frame) {
  ReferenceTensor image = getFactor(op, 0, frame),
                  gradient = getFactor(op, 1, frame);
  tile::WindowAttr window = op.getWindow();
  ArrayRef<int64_t> sides = image.getShape().drop_front().drop_back();
  if (failed(window.verifyImage([&] { return op.emitOpError(); }, sides)))
    return failure();
  SmallVector<int64_t> positions{image.getShape().front()};
  for (auto [dim, size] : llvm::zip(window.getDims(), sides))
    positions.push_back(dim.countPositions(size));
  auto groups = static_cast<int64_t>(op.getGroups());
  int64_t filters = gradient.getShape().back(),
          channels = image.getShape().back() / groups;
  if (gradient.getShape().drop_back() != ArrayRef(positions) ||
      filters % groups != 0)
    return op.emitOpError("has operands whose sizes do not match");
  if (image.getFormat().isInteger() && image.getFormat().getWidth() > 16)
    return refuse(op);

  SmallVector<int64_t> shape = op.getChannelsLastShape(op.getResult());
  shape.front() = filters;
  shape.back() = channels;
  if (failed(checkSize(op, shape)))
    return failure();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  int64_t rows = ShapedType::getNumElements(positions),
          columns = window.getNumTaps() * channels;
  ReferenceTensor factors =
      permute(gradient.reshape({rows, groups, filters / groups}), {1, 2, 0});
  std::vector<SmallVector<int64_t>> taps = listTaps(window);
  for (auto [index, tap] : llvm::enumerate(taps)) {
    FailureOr<ReferenceTensor> sums =
        evaluateProduct(op,
                        {.a = factors,
                         .b = getPatches(op, image, positions, 0, rows, tap)
                                  .reshape({groups, rows, channels}),
                         .tf32 = roundsToTf32(op),
                         .isReordered = true},
                        frame);
    if (failed(sums))
      return failure();
    int64_t next = 0;
    forEachOffset({filters, channels}, {columns, 1},
                  static_cast<int64_t>(index) * channels,
                  [&](int64_t at) { elements[at] = (*sums)[next++]; });
  }
  return permute(ReferenceTensor(getFormat(op), shape, std::move(elements)),
                 invertPermutationVector(op.getChannelsLastOrder()));
}
