//===- Packs.cpp - linalg.pack and linalg.unpack as indexing --------------===//

#include "Packs.h"
#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// The dimension of the plain tensor that each outer one of the packed is.
static SmallVector<int64_t> getOuterDims(ArrayRef<int64_t> order,
                                         int64_t rank) {
  return order.empty() ? llvm::to_vector(llvm::seq(rank))
                       : llvm::to_vector(order);
}

/// Without padding, a pack splits dimensions and transposes them.
static Value splitAndPermute(ImplicitLocOpBuilder &b, linalg::PackOp op,
                             ArrayRef<int64_t> outer) {
  SmallVector<Value> packed = getSizes(b, op.getDest()), sizes;
  ArrayRef<int64_t> tiled = op.getInnerDimsPos();
  SmallVector<int64_t> counts, order(packed.size());
  auto take = [&](size_t dim) {
    order[dim] = std::ssize(sizes);
    sizes.push_back(packed[dim]);
  };
  for (auto [dim, place] : llvm::enumerate(invertPermutationVector(outer))) {
    take(place);
    size_t inner = llvm::find(tiled, dim) - tiled.begin();
    counts.push_back(inner < tiled.size() ? 2 : 1);
    if (inner < tiled.size())
      take(outer.size() + inner);
  }
  Value split = expand(b, op.getSource(), counts, sizes);
  return castTo(b, permute(b, split, order), op.getDest().getType());
}

Value tc::importPack(ImplicitLocOpBuilder &b, linalg::PackOp op) {
  SmallVector<int64_t> outer =
      getOuterDims(op.getOuterDimsPerm(), op.getSourceRank());
  if (outer.empty())
    return op.getSource();
  if (!op.getPaddingValue())
    return splitAndPermute(b, op, outer);

  SmallVector<Value> sizes = getSizes(b, op.getSource());
  auto read = [&](ValueRange) -> Value {
    Indices positions = createPositions(b, op.getDestRank()), indices;
    for (int64_t place : invertPermutationVector(outer))
      indices.push_back(positions[place]);
    Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
    for (auto [inner, dim, tile] :
         llvm::enumerate(op.getInnerDimsPos(), op.getMixedTiles())) {
      indices[dim] = indices[dim] * createNumber(b, tile) +
                     positions[outer.size() + inner];
      isInside = isInside & (indices[dim] < createNumber(b, sizes[dim]));
    }
    return arith::SelectOp::create(b, isInside,
                                   readElement(b, op.getSource(), indices),
                                   op.getPaddingValue());
  };
  return createLike(b, op.getDest(), op.getDestType().getElementType(), {},
                    read);
}

Value tc::importUnpack(ImplicitLocOpBuilder &b, linalg::UnPackOp op) {
  auto read = [&](ValueRange) {
    Indices positions = createPositions(b, op.getDestRank()), inner, indices;
    for (auto [dim, mixed] :
         llvm::zip(op.getInnerDimsPos(), op.getMixedTiles())) {
      Int tile = createNumber(b, mixed);
      inner.push_back(positions[dim] % tile);
      positions[dim] = positions[dim] / tile;
    }
    for (int64_t dim : getOuterDims(op.getOuterDimsPerm(), op.getDestRank()))
      indices.push_back(positions[dim]);
    llvm::append_range(indices, inner);
    return readElement(b, op.getSource(), indices);
  };
  return createLike(b, op.getDest(), op.getDestType().getElementType(), {},
                    read);
}
