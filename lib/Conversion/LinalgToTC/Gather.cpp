//===- Gather.cpp - tensor.gather as a look-up ----------------------------===//

#include "Gather.h"
#include "Body.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

using namespace mlir;
using namespace mlir::tc;

/// Integers are signed, but an i1 is 0 or 1.
static Value widenIndex(ImplicitLocOpBuilder &b, Value index) {
  return index.getType().isInteger(1) ? tile::Int(b, index).toI64()
                                      : convertScalar(b, index, b.getI64Type());
}

Value tc::importGather(ImplicitLocOpBuilder &b, tensor::GatherOp op) {
  // The result has the leading dimensions of the indices, and then those of the
  // source. It may keep the gathered ones, with size 1.
  ArrayRef<int64_t> gathered = op.getGatherDims();
  int64_t rank = op.getType().getRank(),
          outer = op.getIndicesType().getRank() - 1;
  bool keepsAll = rank == outer + op.getSourceType().getRank();
  SmallVector<Value> sizes = getSizes(b, op.getIndices());
  sizes.pop_back();
  SmallVector<unsigned> dims;
  for (auto [dim, size] : llvm::enumerate(getSizes(b, op.getSource()))) {
    dims.push_back(sizes.size());
    if (!llvm::is_contained(gathered, dim))
      sizes.push_back(size);
    else if (keepsAll)
      sizes.push_back(arith::ConstantIndexOp::create(b, 1));
  }

  SmallVector<AffineExpr> results;
  for (int64_t dim : llvm::seq(outer))
    results.push_back(b.getAffineDimExpr(dim));
  results.push_back(b.getAffineConstantExpr(0));
  SmallVector<Mapped> coordinates;
  for (int64_t next : llvm::seq(std::ssize(gathered)))
    coordinates.push_back({slice(b, op.getIndices(), Cut{outer, next, 1}),
                           AffineMap::get(rank, 0, results, b.getContext())});

  auto lookUp = [&](ValueRange elements) {
    SmallVector<Value> indices;
    for (auto [own, dim] : llvm::enumerate(dims)) {
      const int64_t *found = llvm::find(gathered, own);
      indices.push_back(
          found == gathered.end()
              ? createIndex(b, dim)
              : widenIndex(b, elements[found - gathered.begin()]));
    }
    return createLookup(b, op.getSource(), indices);
  };
  return createGroup(b, op.getType(), getAsOpFoldResult(sizes), coordinates,
                     lookUp)
      .getResult(0);
}
