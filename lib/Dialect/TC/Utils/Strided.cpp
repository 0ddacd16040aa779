//===- Strided.cpp - Views of device memory -------------------------------===//

#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

int64_t tc::getStaticValue(Value value) {
  return getConstantIntValue(value).value_or(ShapedType::kDynamic);
}

bool tc::isSameSize(Value lhs, Value rhs) {
  auto left = lhs.getDefiningOp<memref::DimOp>(),
       right = rhs.getDefiningOp<memref::DimOp>();
  return lhs == rhs ||
         (left && right && left.getSource() == right.getSource() &&
          isEqualConstantIntOrValue(left.getIndex(), right.getIndex()));
}

Strided Strided::dense(ImplicitLocOpBuilder &b, Value base, ValueRange sizes) {
  Strided view{base, arith::ConstantIndexOp::create(b, 0), sizes, sizes};
  Int stride(b, arith::ConstantIndexOp::create(b, 1));
  for (size_t dim = sizes.size(); dim-- > 0; stride = stride * sizes[dim])
    view.strides[dim] = stride;
  return view;
}

Strided Strided::of(ImplicitLocOpBuilder &b, Value memref) {
  auto values = [&](ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
  };
  if (auto cast = memref.getDefiningOp<memref::CastOp>())
    return of(b, cast.getSource());
  if (auto view = memref.getDefiningOp<memref::ReinterpretCastOp>())
    return {view.getSource(), values(view.getMixedOffsets()).front(),
            values(view.getMixedSizes()), values(view.getMixedStrides())};
  if (cast<MemRefType>(memref.getType()).getLayout().isIdentity())
    return dense(b, memref,
                 values(memref::getMixedSizes(b, b.getLoc(), memref)));
  auto parts = memref::ExtractStridedMetadataOp::create(b, memref);
  return {memref, parts.getOffset(), values(parts.getConstifiedMixedSizes()),
          values(parts.getConstifiedMixedStrides())};
}

Value Strided::build(ImplicitLocOpBuilder &b) const {
  auto shape = llvm::map_to_vector(sizes, getStaticValue);
  auto layout =
      StridedLayoutAttr::get(b.getContext(), getStaticValue(offset),
                             llvm::map_to_vector(strides, getStaticValue));
  auto type = MemRefType::get(shape, getElementType(), layout);
  if (type.hasStaticShape() && layout.hasStaticLayout() &&
      layout.getOffset() == 0 &&
      layout.getStrides() ==
          ArrayRef<int64_t>(MemRefType::get(shape, getElementType())
                                .getStridesAndOffset()
                                .first))
    type = MemRefType::get(shape, getElementType());
  if (type == base.getType() && type.getLayout().isIdentity())
    return base;
  return memref::ReinterpretCastOp::create(
      b, type, base, getAsOpFoldResult(offset), getAsOpFoldResult(sizes),
      getAsOpFoldResult(strides));
}

Strided Strided::split(ImplicitLocOpBuilder &b, size_t dim,
                       int64_t outer) const {
  Strided view = *this;
  Int inner = Int(b, sizes[dim]) / outer;
  view.sizes[dim] = inner;
  view.insertDim(dim, arith::ConstantIndexOp::create(b, outer),
                 inner * strides[dim]);
  return view;
}

/// Whether `outer` is known to be `inner` times `size`.
static bool isProduct(ImplicitLocOpBuilder &b, Value outer, Value inner,
                      Value size) {
  Value product = Int(b, inner) * size;
  auto made = outer.getDefiningOp<arith::MulIOp>();
  return isEqualConstantIntOrValue(outer, product) ||
         (made && (llvm::equal(made->getOperands(), ValueRange{inner, size}) ||
                   llvm::equal(made->getOperands(), ValueRange{size, inner})));
}

std::optional<Strided> Strided::collapse(ImplicitLocOpBuilder &b,
                                         ArrayRef<ReassociationIndices> groups,
                                         bool isDense) const {
  Strided view{base, offset};
  for (const ReassociationIndices &group : groups) {
    Int size(b, arith::ConstantIndexOp::create(b, 1));
    Value stride = strides[group.back()];
    std::optional<int64_t> inner;
    for (int64_t dim : llvm::reverse(group)) {
      if (getStaticValue(sizes[dim]) == 1)
        continue;
      if (inner && !isDense &&
          !isProduct(b, strides[dim], strides[*inner], sizes[*inner]))
        return std::nullopt;
      stride = inner ? stride : strides[dim];
      size = size * sizes[dim];
      inner = dim;
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return view;
}

std::optional<size_t> Strided::getContiguousDim() const {
  std::optional<size_t> found;
  for (size_t dim : llvm::seq(getRank()))
    if (getStaticValue(strides[dim]) == 1 &&
        (!found || getStaticValue(sizes[dim]) != 1))
      found = dim;
  return found;
}

SmallVector<Value> Strided::getRowStarts(size_t minor) const {
  SmallVector<Value> starts{offset};
  for (size_t dim : llvm::seq(getRank()))
    if (dim != minor && getStaticValue(sizes[dim]) != 1)
      starts.push_back(strides[dim]);
  return starts;
}

Strided tc::allocatePadded(ImplicitLocOpBuilder &b, const Strided &like,
                           size_t minor, Value needed) {
  // Long rows start on cache lines, which then costs at most an eighth more.
  int64_t bytes = like.getElementBytes();
  int64_t unit =
      (getStaticValue(like.sizes[minor]) >= 1024 / bytes ? 128 : kVectorBytes) /
      bytes;
  Strided padded = Strided::dense(b, like.base, like.sizes);
  padded.strides[minor] = arith::ConstantIndexOp::create(b, 1);
  Int count = Int(b, like.sizes[minor]).ceilDiv(unit) * unit;
  for (size_t dim = like.getRank(); dim-- > 0;)
    if (dim != minor)
      padded.strides[dim] = std::exchange(count, count * like.sizes[dim]);
  if (needed)
    count = Int(b, needed).select(count, 0);
  padded.base = memref::AllocOp::create(
      b, ArrayRef(getAsOpFoldResult(Value(count))), like.getElementType());
  return padded;
}

/// The largest divisor of 16 that is known to divide `value`.
static int64_t getDivisor(Value value, int depth = 8) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return std::gcd(*constant % kVectorBytes, kVectorBytes);
  Operation *op = value.getDefiningOp();
  if (depth == 0 || !isa_and_present<arith::AddIOp, arith::MulIOp>(op))
    return 1;
  int64_t lhs = getDivisor(op->getOperand(0), depth - 1),
          rhs = getDivisor(op->getOperand(1), depth - 1);
  return isa<arith::AddIOp>(op) ? std::gcd(lhs, rhs)
                                : std::gcd(lhs * rhs, kVectorBytes);
}

Alignment Alignment::of(ValueRange counts, int64_t elementBytes) {
  Alignment alignment{kVectorBytes, kVectorBytes};
  for (Value count : counts) {
    int64_t bytes = getDivisor(count) * elementBytes;
    alignment.proven = std::gcd(alignment.proven, bytes);
    if (getConstantIntValue(count))
      alignment.possible = std::gcd(alignment.possible, bytes);
  }
  return alignment;
}

Value tc::areMultiples(ImplicitLocOpBuilder &b, ValueRange counts,
                       int64_t multiple) {
  Int all(b, arith::ConstantIntOp::create(b, 1, 1));
  for (Value count : counts)
    if (getDivisor(count) % multiple != 0)
      all = all & (Int(b, count) % multiple).equals(0);
  return all;
}
