//===- Slices.cpp - The parts of an argument that are read ----------------===//

#include "tc/Runner/Slices.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;

/// Adds a span for each row of `slice`, or for each element of a strided row.
static LogicalResult addSpans(tensor::ExtractSliceOp slice,
                              ArrayRef<int64_t> shape,
                              std::vector<Span> &spans) {
  auto offsets = getConstantIntValues(slice.getMixedOffsets());
  auto sizes = getConstantIntValues(slice.getMixedSizes());
  auto steps = getConstantIntValues(slice.getMixedStrides());
  if (!offsets || !sizes || !steps || shape.empty())
    return failure();
  if (llvm::is_contained(*sizes, 0))
    return success();
  for (auto [offset, size, step, limit] :
       llvm::zip_equal(*offsets, *sizes, *steps, shape))
    if (offset < 0 || size < 0 || step < 1 || offset >= limit ||
        size - 1 > (limit - 1 - offset) / step)
      return failure();

  int64_t length = steps->back() == 1 ? std::exchange(sizes->back(), 1) : 1;
  SmallVector<int64_t> pitches = computeStrides(shape);
  SmallVector<int64_t> ownPitches = computeStrides(*sizes);
  SmallVector<int64_t> jumps = computeElementwiseMul(*steps, pitches);
  int64_t start = linearize(*offsets, pitches);
  for (int64_t i = 0, count = computeProduct(*sizes); i < count; ++i)
    spans.push_back(
        {start + linearize(delinearize(i, ownPitches), jumps), length});
  return success();
}

std::optional<std::vector<Span>> tc::getSlicedSpans(Value argument,
                                                    ArrayRef<int64_t> shape) {
  if (!isa<TensorType>(argument.getType()))
    return std::nullopt;
  std::vector<Span> spans;
  for (Operation *user : argument.getUsers()) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
    if (!isa<tensor::DimOp>(user) &&
        (!slice || failed(addSpans(slice, shape, spans))))
      return std::nullopt;
  }
  return spans;
}
