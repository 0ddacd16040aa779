//===- KernelSpace.h - A group's arrays as strides --------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_KERNELSPACE_H
#define TC_DIALECT_TC_SCHEDULING_KERNELSPACE_H

#include "tc/Dialect/TC/IR/GroupDims.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc {

/// The inputs and results of a group on memrefs, with its maps turned into
/// strides, and the order in which its kernel takes the dimensions.
///
/// Dimensions keep the numbers that they have in the group. One that is merged
/// into its neighbour is left with a size of 1.
class KernelSpace {
public:
  KernelSpace(ImplicitLocOpBuilder &b, GroupOp group);

  //===--------------------------------------------------------------------===//
  // Arranging
  //===--------------------------------------------------------------------===//

  /// Makes `dims` the order, and merges the neighbours that all arrays space
  /// evenly, except those in `apart`. That also folds a batch that shares its
  /// weights into a GEMM's rows.
  void take(DimSet dims, DimSet apart);
  /// The largest eligible dimension of the order, unless `preferred` is one.
  std::optional<unsigned>
  pickDim(std::optional<unsigned> preferred,
          function_ref<bool(unsigned)> isEligible) const;
  /// Moves two dimensions to the end of the order. A missing one has size 1.
  void setAxes(std::optional<unsigned> rows, std::optional<unsigned> columns);
  /// A new dimension that no array has yet.
  unsigned addDim(int64_t size);
  /// Moves the outer part of `dim` to `outer`, which is such a dimension.
  void split(unsigned dim, unsigned outer);

  //===--------------------------------------------------------------------===//
  // Asking
  //===--------------------------------------------------------------------===//

  /// The dimensions along the rows and the columns of the kernel's tiles.
  std::array<unsigned, 2> getAxes() const {
    return {order[order.size() - 2], order.back()};
  }
  ArrayRef<unsigned> getBatches() const { return ArrayRef(order).drop_back(2); }
  bool isUnit(unsigned dim) const { return getStaticValue(sizes[dim]) == 1; }
  bool has(unsigned array, unsigned dim) const {
    return getStaticValue(arrays[array].sizes[dim]) != 1;
  }
  std::optional<unsigned> getContiguousDim(unsigned array) const;

  /// An array along `dims`. Along one that it lacks, it repeats.
  Strided select(unsigned array, ArrayRef<unsigned> dims) const;
  /// The same for a copy engine or a store, where a size of 1 ends the array.
  /// `minor` is the place among `dims` along which its rows run, if any.
  Strided selectBounded(unsigned array, ArrayRef<unsigned> dims,
                        std::optional<size_t> minor) const;

  SmallVector<Value> sizes;
  /// The inputs and then the results, over all dimensions. Along one that an
  /// array lacks, its size is 1 and its stride 0.
  SmallVector<Strided> arrays;
  /// For each array, the dimensions along which its dynamic size may be 1.
  SmallVector<DimSet> broadcasts;
  /// The kernel's batches, rows and columns.
  SmallVector<unsigned> order;
  /// The inputs that reach the kernel through shared memory, because they are
  /// contiguous along its rows.
  SmallVector<unsigned, 2> transposed;

private:
  bool mergeIfContiguous(unsigned outer, unsigned inner);
  Value getIndex(int64_t value) const;

  ImplicitLocOpBuilder &b;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_KERNELSPACE_H
