//===- Strided.h - Views of device memory -----------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_STRIDED_H
#define TC_DIALECT_TC_UTILS_STRIDED_H

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::tc {

/// A memref taken apart. Offsets, sizes and strides are `index` values built by
/// folded arithmetic, so what divides them can be read off their definitions.
struct Strided {
  /// A memref whose own layout does not matter. It is aligned to 16 bytes.
  Value base;
  Value offset;
  SmallVector<Value> sizes, strides;

  static Strided of(ImplicitLocOpBuilder &b, Value memref);
  /// Row-major from the start of `base`.
  static Strided dense(ImplicitLocOpBuilder &b, Value base, ValueRange sizes);

  /// A memref with all that is constant in its type.
  Value build(ImplicitLocOpBuilder &b) const;

  /// With dimension `dim` as two, of which the outer has size `outer`.
  Strided split(ImplicitLocOpBuilder &b, size_t dim, int64_t outer) const;
  /// With each group of dimensions as one. Fails unless each is evenly spaced
  /// in memory, which `isDense` promises.
  std::optional<Strided> collapse(ImplicitLocOpBuilder &b,
                                  ArrayRef<ReassociationIndices> groups,
                                  bool isDense = false) const;

  void insertDim(size_t dim, Value size, Value stride) {
    sizes.insert(sizes.begin() + dim, size);
    strides.insert(strides.begin() + dim, stride);
  }
  /// Returns its size and stride.
  std::pair<Value, Value> eraseDim(size_t dim) {
    std::pair erased(sizes[dim], strides[dim]);
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
    return erased;
  }

  size_t getRank() const { return sizes.size(); }
  Type getElementType() const {
    return cast<MemRefType>(base.getType()).getElementType();
  }
  int64_t getElementBytes() const {
    return getElementType().getIntOrFloatBitWidth() / 8;
  }
  /// The last dimension with a stride of 1, preferably one of more than size 1.
  std::optional<size_t> getContiguousDim() const;
  /// The offset, and the strides but that of `minor`: what moves a row's start.
  SmallVector<Value> getRowStarts(size_t minor) const;
};

/// New memory for a copy of `like`, whose rows run along `minor` and start at
/// multiples of 16 bytes. If `needed` is given and false, it takes no memory.
Strided allocatePadded(ImplicitLocOpBuilder &b, const Strided &like,
                       size_t minor, Value needed = {});

/// How aligned some numbers of elements are, in bytes up to 16.
struct Alignment {
  /// What their definitions prove.
  int64_t proven;
  /// What the constants among them allow.
  int64_t possible;

  static Alignment of(ValueRange counts, int64_t elementBytes);
};

/// An `i1`: whether all `counts` are multiples of `multiple`.
Value areMultiples(ImplicitLocOpBuilder &b, ValueRange counts,
                   int64_t multiple);

/// Whether two sizes are known to be equal.
bool isSameSize(Value lhs, Value rhs);

/// The constant, or `ShapedType::kDynamic`.
int64_t getStaticValue(Value value);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_STRIDED_H
