//===- LoopNest.h - A tc.fused as a kernel sees it --------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_LOOPNEST_H
#define TC_DIALECT_TC_UTILS_LOOPNEST_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc {

/// The operands of a `tc.fused` on memrefs, with its maps turned into strides.
/// Its dimensions are merged and ordered as [batches..., rows, columns].
struct LoopNest {
  /// [batches..., rows, K], then [batches..., K, columns] for each other one.
  /// Along a batch, a factor's size may be 1.
  ///
  /// With a window they are [groups, images, spatial..., K] and [groups,
  /// spatial..., K, columns], without the groups if there is one. A depthwise
  /// filter is one image, whose channels are the columns.
  SmallVector<Strided> factors;
  /// Along a dimension that an input lacks, its stride is 0. Along any other, a
  /// dynamic size may turn out to be 1.
  SmallVector<Strided> inputs;
  Strided output;
  /// Those of the output, but with the length of rows that are reduced to one
  /// element. Such rows are one of the last two dimensions.
  SmallVector<Value> sizes;
  /// Where each dimension went that the region indexes or reduces along, unless
  /// its size is 1. It is merged with no other.
  llvm::SmallDenseMap<uint64_t, size_t> places;

  /// The place of the dimension that is reduced along, if there is one.
  std::optional<size_t> row;
  /// The inputs that reach an elementwise kernel through shared memory, because
  /// they are contiguous along its rows.
  SmallVector<size_t, 2> transposed;

  static LoopNest of(ImplicitLocOpBuilder &b, FusedOp op);

  size_t getRank() const { return output.getRank(); }
};

/// Builds arithmetic that is thrown away, where only its constants matter.
class ScratchBuilder : public ImplicitLocOpBuilder {
public:
  explicit ScratchBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op->getContext()) {
    setInsertionPointToStart(&scratch);
  }

private:
  Block scratch;
};

/// The image or the filter of an op with a window, channels last.
Strided getWindowed(ImplicitLocOpBuilder &b, FusedOp op, unsigned index);

/// A size for choosing tiles: itself, or a large one if it is dynamic.
int64_t guessSize(Value size);

/// The most that `size` can be, by its definition.
int64_t getUpperBound(Value size);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_LOOPNEST_H
