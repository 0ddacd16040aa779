//===- Algorithms.cpp - Which algorithm convolves -------------------------===//
//
// A cost is the time that device memory takes to move so many bytes. Most
// transforms are separate kernels, so their costs count the bytes that each of
// them reads and writes. These are estimates that no GPU has confirmed.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Algorithms.h"
#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

/// With fewer taps, an FFT saves too little to repay its launches and its
/// larger error.
static constexpr int64_t kFewestFftTaps = 128;
static constexpr int64_t kShortestFft = 16;
/// The estimates are too rough to promise a smaller gain.
static constexpr double kLeastSpeedup = 1.5;

ConvProblem ConvProblem::of(ConvOp op) {
  Type operand = op.getInput().getType().getElementType();
  return {op.getChannelsLastShape(op.getInput()),
          op.getChannelsLastShape(op.getFilter()),
          op.getWindow(),
          static_cast<int64_t>(op.getGroups()),
          operand,
          operand.isF32() && op.getPrecision() == "tf32"};
}

SmallVector<int64_t> ConvProblem::getPositions() const {
  SmallVector<int64_t> positions;
  for (auto [dim, size] : llvm::zip(window.getDims(), llvm::drop_begin(image)))
    positions.push_back(dim.countPositions(size));
  return positions;
}

/// The pixels that the window passes over, along spatial dimension `dim`.
static int64_t getPaddedSize(const ConvProblem &problem, size_t dim) {
  return problem.window.getDims()[dim].before + problem.image[dim + 1] +
         problem.window.getDims()[dim].after;
}

llvm::Error tc::checkApplies(ConvAlgorithm algorithm,
                             const ConvProblem &problem, const Chip &chip) {
  if (algorithm == ConvAlgorithm::ImplicitGemm)
    return llvm::Error::success();
  if (!isa<Float16Type, BFloat16Type, Float32Type>(problem.operand))
    return makeError("it needs operands of f16, bf16 or f32, not {0}",
                     problem.operand);
  if (ShapedType::isDynamicShape(ArrayRef(problem.image).drop_front()) ||
      ShapedType::isDynamicShape(problem.filter))
    return makeError("it needs static sizes, but for the batch");

  ArrayRef<tile::WindowDim> dims = problem.window.getDims();
  if (algorithm == ConvAlgorithm::Winograd) {
    if (dims.size() != 2 || dims[0].filter != 3 || dims[1].filter != 3)
      return makeError("it needs a 3x3 filter, not one of {0:$[x]}",
                       llvm::make_range(problem.filter.begin() + 1,
                                        problem.filter.end() - 1));
    for (const tile::WindowDim &dim : dims)
      if (dim.stride != 1 || dim.dilation != 1)
        return makeError("it needs strides and dilations of 1, not a stride of "
                         "{0} and a dilation of {1}",
                         dim.stride, dim.dilation);
  }
  for (auto [index, dim] : llvm::enumerate(dims)) {
    if (getPaddedSize(problem, index) > tile::kMaxWindowExtent / 2)
      return makeError(
          "it takes padded images of at most {0} pixels along a dimension",
          tile::kMaxWindowExtent / 2);
    int64_t needed =
        index == 0 ? 2 * dim.getReach() : getPaddedSize(problem, index);
    if (algorithm == ConvAlgorithm::Fft && needed > kMaxFftLength)
      return makeError(
          "it would need a transform of {0} points, but the limit is {1}",
          needed, kMaxFftLength);
  }
  if (algorithm != ConvAlgorithm::Fft)
    return llvm::Error::success();
  if (llvm::Error error = fft::checkChip(chip, problem.operand.getContext()))
    return error;
  // Spectra are f32, and summing them over channels is a matrix product.
  Type f32 = Float32Type::get(problem.operand.getContext());
  return problem.filter.back() == 1 ? llvm::Error::success()
                                    : tile::checkOperands(chip, f32, f32);
}

namespace {
class AlgorithmCosts {
public:
  AlgorithmCosts(const ConvProblem &problem, const Chip &chip)
      : problem(problem), chip(chip),
        bytes(static_cast<double>(tile::getElementBytes(problem.operand))),
        images(ShapedType::isStatic(problem.image[0])
                   ? static_cast<double>(problem.image[0])
                   : kGuessedBatch),
        groups(static_cast<double>(problem.groups)),
        inputs(static_cast<double>(problem.filter.back())),
        outputs(static_cast<double>(problem.filter.front()) / groups) {
    for (int64_t along : problem.getPositions())
      positions *= static_cast<double>(along);
  }

  double getImplicitGemm() const {
    // An ordinary core's product, with its operands, costs as much as this many
    // of a Tensor Core.
    constexpr double kOrdinaryProduct = 48;
    double depth = static_cast<double>(problem.window.getNumTaps()) * inputs;
    if (groups > 1 && inputs * outputs == 1)
      return images * positions * groups * depth * kOrdinaryProduct /
             chip.card.getProductsPerByte();
    // Few channels are padded to about twice their number.
    return groups * getProduct(images * positions, outputs,
                               depth * (inputs * bytes < kVectorBytes ? 2 : 1),
                               getSlowdown());
  }

  double getWinograd() const {
    // Each transform takes two passes, with f32 between them. Two by two
    // positions become 16 points.
    double rows = images * positions;
    double traffic = rows * inputs * (11 * bytes + 16) +
                     rows * outputs * (56 + bytes) +
                     inputs * outputs * (41 * bytes + 96);
    return groups * (traffic +
                     16 * getProduct(rows / 4, outputs, inputs, getSlowdown()));
  }

  double getFft(const FftConvPlan &plan) const {
    // A point is padded, transformed, multiplied and perhaps rearranged, in
    // f32.
    constexpr double kPointBytes = 36, kSplitF32 = 6;
    double points = 1, rows = images * static_cast<double>(plan.blocks);
    for (int64_t length : plan.lengths)
      points *= static_cast<double>(length);
    // On chip, two transforms take as long as if each read and wrote its data.
    // Blocks are also copied apart before, and together afterwards.
    constexpr double kOnChipBytes = 16, kCopyBytes = 24;
    if (plan.isOnChip)
      return groups * outputs * points *
             (rows * (kOnChipBytes + (plan.blocks > 1 ? kCopyBytes : 0)) +
              kOnChipBytes / 2);
    double traffic =
        kPointBytes * points * (rows * (inputs + outputs) + inputs * outputs);
    return groups *
           (traffic + (inputs == 1 ? 0
                                   : points / 2 *
                                         getProduct(2 * rows, 2 * outputs,
                                                    inputs, kSplitF32)));
  }

private:
  static constexpr double kGuessedBatch = 8;

  /// How much slower the operands' products are than those of f16.
  double getSlowdown() const {
    return bytes / 2 * (problem.operand.isF32() && !problem.tf32 ? 3 : 1);
  }

  /// A tile has at least 64 rows, and with fewer than 96 columns it waits for
  /// its loads.
  double getProduct(double m, double n, double k, double slowdown) const {
    return std::max(m, 64.0) * std::max(n, 96.0) * std::max(k, 8.0) * slowdown /
           chip.card.getProductsPerByte();
  }

  const ConvProblem &problem;
  const Chip &chip;
  /// The channels are those of one group.
  double bytes, images, groups, inputs, outputs, positions = 1;
};
} // namespace

/// The least of 4, 5 or 6 times a power of two that is at least `size`.
static int64_t getFastLength(int64_t size) {
  int64_t unit =
      std::max<int64_t>(static_cast<int64_t>(llvm::PowerOf2Ceil(size)) / 8, 1);
  int64_t count = std::max<int64_t>(llvm::divideCeilSigned(size, unit), 4);
  return unit * (count == 7 ? 8 : count);
}

/// Whether one kernel can convolve signals by transforms of `length`.
static bool fitsOnChip(const ConvProblem &problem, const Chip &chip,
                       int64_t length) {
  // In a group, a size of 1 would broadcast where it should be padded.
  if (problem.window.getRank() != 1 || problem.filter.back() != 1 ||
      problem.image[1] < 2 || problem.filter[1] < 2 ||
      problem.getPositions().front() < 2 || length > kMaxFftLength)
    return false;
  fft::Transform forward{.dim = 0, .length = length, .realInput = true},
      inverse{.dim = 0, .length = length, .inverse = true, .realOutput = true};
  // The data may have its channels first or last.
  return llvm::all_of(llvm::seq(2u), [&](unsigned minor) {
    return fft::fitsOneBlock({.sizes = {length, problem.filter.front()},
                              .transforms = {forward, inverse},
                              .inputMinor = minor,
                              .outputMinor = minor},
                             chip, {});
  });
}

/// The least circular transform that gives all positions of a whole signal. The
/// same zeros serve as the padding of both ends.
static int64_t getCircularLength(const ConvProblem &problem) {
  tile::WindowDim dim = problem.window.getDims().front();
  return getFastLength(
      std::max({problem.image[1] + dim.before, problem.image[1] + dim.after,
                getPaddedSize(problem, 0) - dim.getReach(), dim.getReach() + 1,
                kShortestFft}));
}

FftConvPlan tc::planFftConv(const ConvProblem &problem, const Chip &chip) {
  if (int64_t length = getCircularLength(problem);
      fitsOnChip(problem, chip, length))
    return {{length}, /*blocks=*/1, /*hop=*/length, /*isOnChip=*/true};

  FftConvPlan plan{};
  for (size_t dim : llvm::seq(problem.window.getDims().size()))
    plan.lengths.push_back(getFastLength(getPaddedSize(problem, dim)));

  // A block overlaps only the next one, so it is at least twice the filter's
  // reach.
  AlgorithmCosts model(problem, chip);
  int64_t reach = problem.window.getDims()[0].getReach(),
          whole = plan.lengths[0];
  std::optional<FftConvPlan> best;
  for (int64_t length =
           std::min(getFastLength(std::max(2 * reach, kShortestFft)), whole);
       length <= std::min(whole, kMaxFftLength);
       length = getFastLength(length + 1)) {
    plan.lengths[0] = length;
    plan.hop = length - reach;
    plan.blocks =
        llvm::divideCeilSigned(getPaddedSize(problem, 0) - reach, plan.hop);
    plan.isOnChip = plan.blocks > 1 && fitsOnChip(problem, chip, length);
    if (!best || model.getFft(plan) < model.getFft(*best))
      best = plan;
  }
  return *best;
}

std::optional<ConvSpeedup> tc::findFasterAlgorithm(const ConvProblem &problem,
                                                   const Chip &chip) {
  auto applies = [&](ConvAlgorithm algorithm) {
    return !llvm::errorToBool(checkApplies(algorithm, problem, chip));
  };
  // Winograd would round narrower operands again, and they could overflow.
  bool isLong = problem.window.getNumTaps() >= kFewestFftTaps,
       isWide = problem.operand.isF32() && problem.filter.back() > 1;
  ConvAlgorithm other = isLong ? ConvAlgorithm::Fft : ConvAlgorithm::Winograd;
  if (!(isLong || isWide) || !applies(other))
    return std::nullopt;
  AlgorithmCosts model(problem, chip);
  double factor =
      model.getImplicitGemm() /
      (isLong ? model.getFft(planFftConv(problem, chip)) : model.getWinograd());
  if (factor >= kLeastSpeedup)
    return ConvSpeedup{other, factor};
  return std::nullopt;
}

ConvAlgorithm tc::getAlgorithm(ConvOp op) {
  return llvm::StringSwitch<ConvAlgorithm>(op.getAlgorithm())
      .Case("winograd", ConvAlgorithm::Winograd)
      .Case("fft", ConvAlgorithm::Fft)
      .Default(ConvAlgorithm::ImplicitGemm);
}
