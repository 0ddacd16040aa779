//===- Fusion.cpp - What may share an FFT's kernel ------------------------===//

#include "tc/Dialect/TC/Fft/Fusion.h"
#include "tc/Dialect/TC/Fft/Nest.h"

using namespace mlir;
using namespace mlir::tc;

/// A kernel may take each input twice, and all must fit 4 KiB of parameters.
static constexpr size_t kMaxInputs = 8;

/// Whether one block can hold the transforms of both ops.
static bool fitTogether(FusedOp consumer, FusedOp producer, AffineMap map) {
  if (consumer.getTf32() != producer.getTf32() ||
      consumer.getScheduleAttr() != producer.getScheduleAttr())
    return false;
  // Neither a batch nor the order in memory changes what fits.
  unsigned batch = consumer.getOutputType().getRank();
  fft::Problem problem{
      SmallVector<int64_t>(batch + 1, 1), {}, batch - 1, batch - 1};
  for (DftOp transform : producer.getTransforms())
    problem.transforms.emplace_back(fft::getTransform(transform)).dim =
        map.getDimPosition(transform.getDim());
  llvm::append_range(
      problem.transforms,
      llvm::map_range(consumer.getTransforms(), fft::getTransform));
  for (const fft::Transform &transform : problem.transforms) {
    if (problem.find(transform.dim)->length != transform.length)
      return false;
    problem.sizes[transform.dim] = transform.length;
  }
  llvm::Expected<fft::Choice> given =
      fft::getChoice(consumer.getScheduleAttr());
  return !llvm::errorToBool(given.takeError()) &&
         fft::fitsOneBlock(problem, getChip(consumer), *given);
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
  SmallVector<DftOp> transforms = consumer.getTransforms();
  Operation *first = transforms.empty() ? consumer.getBody()->getTerminator()
                                        : transforms.front();
  Value element = consumer.getBody()->getArgument(
      llvm::find(consumer.getIns(), input.value) - consumer.getIns().begin());
  if (!input.map.isPermutation() ||
      !llvm::equal(fft::getSegmentEnds(element), ArrayRef(first)))
    return false;

  // A broadcast would repeat them.
  for (auto [index, size] :
       llvm::enumerate(producer.getOutputType().getShape())) {
    unsigned dim = input.map.getDimPosition(index);
    auto *own = llvm::find_if(
        transforms, [&](DftOp transform) { return transform.getDim() == dim; });
    if (size != (own == transforms.end()
                     ? consumer.getOutputType().getDimSize(dim)
                     : own->getInputSize()))
      return false;
  }
  return transforms.empty() || fitTogether(consumer, producer, input.map);
}
