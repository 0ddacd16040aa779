//===- Winograd.cpp - F(2x2, 3x3) -----------------------------------------===//
//
// In one dimension, two positions of a 3-tap filter g over four pixels d take
// four products instead of six:
//
//     y = Aᵀ · ((G · g) * (Bᵀ · d))
//
// In two, each matrix is applied along both, which makes 16 products for 36.
// Summed over the channels, those are 16 matrix products.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// A matrix, and how far apart the runs of elements lie that it is applied to.
struct Transform {
  int64_t rows, columns, step;
  ArrayRef<float> entries;
};
} // namespace

// clang-format off
static constexpr float kInputMatrix[] = {1,  0, -1,  0,
                                         0,  1,  1,  0,
                                         0, -1,  1,  0,
                                         0,  1,  0, -1};
static constexpr float kFilterMatrix[] = {1,    0,    0,
                                          0.5,  0.5,  0.5,
                                          0.5, -0.5,  0.5,
                                          0,    0,    1};
static constexpr float kOutputMatrix[] = {1,  1,  1,  0,
                                          0,  1, -1, -1};
// clang-format on
static constexpr Transform kInput{4, 4, 2, kInputMatrix},
    kFilter{4, 3, 1, kFilterMatrix}, kOutput{2, 4, 1, kOutputMatrix};

/// Applies `transform` in f32 to each run along `dim`, which then counts the
/// runs. The matrix's rows become a new first dimension.
static Value apply(ImplicitLocOpBuilder &b, const Transform &transform,
                   Value tensor, int64_t dim, Type element) {
  auto tableType = RankedTensorType::get({transform.rows, transform.columns},
                                         b.getF32Type());
  Value table = TableOp::create(
      b, tableType, DenseElementsAttr::get(tableType, transform.entries));
  SmallVector<Value> sizes = getSizes(b, tensor);
  int64_t rank = std::ssize(sizes);
  int64_t runs =
      (cast<ShapedType>(tensor.getType()).getDimSize(dim) - transform.columns) /
          transform.step +
      1;
  sizes.insert(sizes.begin(),
               arith::ConstantIndexOp::create(b, transform.rows));
  sizes[dim + 1] = arith::ConstantIndexOp::create(b, runs);

  auto toColumn = AffineMap::get(
      rank + 1, 0, {b.getAffineDimExpr(0), b.getAffineConstantExpr(0)},
      b.getContext());
  AffineMap toData =
      AffineMap::getMinorIdentityMap(rank + 1, rank, b.getContext());
  SmallVector<Mapped> inputs;
  for (int64_t column : llvm::seq(transform.columns)) {
    inputs.push_back(
        {slice(b, table, {{.dim = 1, .offset = column, .size = 1}}), toColumn});
    inputs.push_back(
        {slice(b, tensor, {{dim, column, runs, transform.step}}), toData});
  }
  return createGroup(
             b, getTensorType(sizes, element), getAsOpFoldResult(sizes), inputs,
             [&](ValueRange elements) {
               Value sum;
               for (; !elements.empty(); elements = elements.drop_front(2)) {
                 Value term = convertScalar(b, elements[1], b.getF32Type());
                 sum =
                     sum ? Value(math::FmaOp::create(b, elements[0], term, sum))
                         : arith::MulFOp::create(b, elements[0], term);
               }
               return convertScalar(b, sum, element);
             })
      .getResult(0);
}

/// The same along `dim` and the next one. The new first dimensions are theirs,
/// in that order.
static Value applyTwice(ImplicitLocOpBuilder &b, const Transform &transform,
                        Value tensor, int64_t dim, Type element) {
  return apply(b, transform,
               apply(b, transform, tensor, dim + 1, b.getF32Type()), dim + 1,
               element);
}

Value tc::emitWinograd(ImplicitLocOpBuilder &b, const Convolution &conv) {
  const ConvProblem &problem = conv.problem;
  SmallVector<int64_t> positions = problem.getPositions();
  auto covered = llvm::map_to_vector(
      positions, [](int64_t count) { return count + count % 2 + 2; });

  // [4, 4, N, tiles down, tiles across, C] and [4, 4, K, 1, 1, C / groups].
  Value pixels =
      applyTwice(b, kInput, padImage(b, conv, covered, problem.operand), 1,
                 problem.operand);
  Value weights = applyTwice(b, kFilter, conv.filter, 1, problem.operand);
  Value products =
      multiplyGroups(b, conv, collapse(b, pixels, {2, 3, 1}),
                     collapse(b, weights, {2, 3, 1}), problem.tf32);

  SmallVector<Value> sizes = getSizes(b, pixels);
  sizes.back() = conv.sizes.back();
  // [2, 2, 1, 1, N, tiles down, tiles across, K].
  Value tiles = applyTwice(b, kOutput, expand(b, products, {2, 3, 1}, sizes), 0,
                           b.getF32Type());
  Value sums =
      collapse(b, permute(b, tiles, {4, 5, 0, 6, 1, 2, 3, 7}), {1, 2, 2, 3});
  return slice(
      b, sums,
      {{.dim = 1, .size = positions[0]}, {.dim = 2, .size = positions[1]}});
}
