//===- Fft.cpp - What may share an FFT's kernel ---------------------------===//

#include "tc/Dialect/TC/Fusion/Fft.h"
#include "tc/Dialect/TC/IR/Segments.h"
#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace mlir::tc;

/// A kernel may take each input twice, and all must fit 4 KiB of parameters.
static constexpr size_t kMaxInputs = 8;

/// Whether one block can hold the transforms of both ops.
static bool fitTogether(FusedOp consumer, FusedOp producer, AffineMap map) {
  if (consumer.getTf32() != producer.getTf32() ||
      consumer.getScheduleAttr() != producer.getScheduleAttr())
    return false;
  // The data is taken to be row-major. Only its contiguous batch changes what
  // fits.
  SmallVector<int64_t> sizes{1};
  llvm::append_range(sizes, consumer.getOutputType().getShape());
  unsigned minor = sizes.size() - 1;
  while (minor > 0 && sizes[minor] == 1)
    --minor;
  fft::Problem problem{SmallVector<int64_t>(sizes.size(), 1), {}, minor, minor};
  problem.sizes[minor] =
      ShapedType::isDynamic(sizes[minor]) ? fft::kSectorBytes : sizes[minor];
  problem.inputBytes = problem.outputBytes = tile::getElementBytes(
      getStorageType(producer.getOutputType().getElementType()));
  for (DftOp transform : producer.getTransforms())
    problem.transforms.emplace_back(fft::getTransform(transform)).dim =
        map.getDimPosition(transform.getDim());
  llvm::append_range(
      problem.transforms,
      llvm::map_range(consumer.getTransforms(), fft::getTransform));
  for (fft::Transform &transform : problem.transforms)
    ++transform.dim;
  for (const fft::Transform &transform : problem.transforms) {
    if (problem.find(transform.dim)->length != transform.length)
      return false;
    problem.sizes[transform.dim] = transform.length;
  }
  llvm::Expected<fft::Choice> given =
      fft::getChoice(consumer.getScheduleAttr());
  if (llvm::errorToBool(given.takeError()))
    return false;
  // A second axis must not narrow the strip to less than a sector.
  if (!given->strip && !problem.hasOneAxis() && !problem.find(minor))
    given->strip = std::min<int64_t>(fft::kSectorBytes / problem.inputBytes,
                                     llvm::PowerOf2Ceil(problem.sizes[minor]));
  return fft::fitsOneBlock(problem, getChip(consumer), *given);
}

bool tc::canFuseWithTransforms(FusedOp consumer, Mapped input) {
  auto producer = input.value.getDefiningOp<FusedOp>();
  if (!producer->hasOneUse() || !producer.getFactors().empty() ||
      !consumer.getFactors().empty() ||
      consumer.getIns().size() + producer.getIns().size() > kMaxInputs + 1)
    return false;
  if (producer.getTransforms().empty())
    return true;

  // The producer's transforms must come before all of the consumer's.
  Operation *first = getFirstSegmentEnd(consumer);
  Value element = consumer.getBody()->getArgument(
      llvm::find(consumer.getIns(), input.value) - consumer.getIns().begin());
  if (!input.map.isPermutation() ||
      !llvm::equal(getSegmentEnds(element), ArrayRef(first)))
    return false;

  // A broadcast would repeat them.
  SmallVector<int64_t> shape = getSegmentShape(first);
  if (llvm::ArrayRef<int64_t>(input.map.compose(shape)) !=
      producer.getOutputType().getShape())
    return false;
  return isa<YieldOp>(first) || fitTogether(consumer, producer, input.map);
}
