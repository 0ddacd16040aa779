//===- Scatter.cpp - Scatters as placed results ---------------------------===//

#include "Scatter.h"

#include "Gather.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// `tensor`, with its first `count` dimensions as one.
static Value mergeLeading(ImplicitLocOpBuilder &b, Value tensor,
                          int64_t count) {
  SmallVector<ReassociationIndices> groups{
      llvm::to_vector<2>(llvm::seq(count))};
  for (int64_t dim :
       llvm::seq(count, cast<ShapedType>(tensor.getType()).getRank()))
    groups.push_back({dim});
  return count > 1 ? tensor::CollapseShapeOp::create(b, tensor, groups)
                   : tensor;
}

Value tc::importScatter(ImplicitLocOpBuilder &b, tensor::ScatterOp op) {
  ArrayRef<int64_t> scattered = op.getScatterDims();
  int64_t rank = op.getType().getRank(),
          outer = op.getIndicesType().getRank() - 1;
  bool keepsAll = op.getSourceType().getRank() == outer + rank;
  Value source = mergeLeading(b, op.getSource(), outer),
        indices = mergeLeading(b, op.getIndices(), outer);

  // The group has the dimensions of the destination. The pieces lie along the
  // first scattered one.
  SmallVector<AffineExpr> pieces(std::min<int64_t>(outer, 1),
                                 b.getAffineDimExpr(scattered.front())),
      elements = pieces;
  SmallVector<OpFoldResult> whole = resolveSizes(op, op.getDest()),
                            sizes = whole, offsets(rank, b.getIndexAttr(0)),
                            steps(rank, b.getIndexAttr(1));
  for (int64_t dim : llvm::seq(rank)) {
    if (!llvm::is_contained(scattered, dim)) {
      elements.push_back(b.getAffineDimExpr(dim));
      continue;
    }
    sizes[dim] = b.getIndexAttr(1);
    offsets[dim] = PlaceOffsetOp::create(b, b.getIndexType()).getResult();
    steps[dim] = b.getIndexAttr(0);
    if (keepsAll)
      elements.push_back(b.getAffineConstantExpr(0));
  }
  if (outer > 0)
    sizes[scattered.front()] = tensor::getMixedSize(b, b.getLoc(), indices, 0);

  auto getMap = [&](ArrayRef<AffineExpr> results) {
    return AffineMap::get(rank, 0, results, b.getContext());
  };
  SmallVector<Mapped> inputs{{source, getMap(elements)}};
  int64_t last = std::ssize(pieces);
  pieces.push_back(b.getAffineConstantExpr(0));
  for (int64_t next : llvm::seq(std::ssize(scattered)))
    inputs.push_back({slice(b, indices, Cut{last, next, 1}), getMap(pieces)});

  Value flag = AssertionFlagOp::create(
      b, describeFailure(op, "an index is out of bounds"));
  auto place = [&](ValueRange given) -> Value {
    SmallVector<Value> coordinates;
    Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
    for (auto [dim, index] : llvm::zip(scattered, given.drop_front())) {
      coordinates.push_back(widenIndex(b, index));
      isInside = isInside &
                 (Int(b, coordinates.back()) < createNumber(b, whole[dim], 64));
    }
    Value checked = AssertOp::create(b, isInside, flag, given.front());
    return PlaceOp::create(b, checked.getType(), checked, coordinates, Value());
  };
  auto type = op.getType().clone(decomposeMixedValues(sizes).first);
  return tensor::InsertSliceOp::create(
      b, createGroup(b, type, sizes, inputs, place).getResult(0), op.getDest(),
      offsets, sizes, steps);
}
