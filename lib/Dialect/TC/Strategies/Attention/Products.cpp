//===- Products.cpp - The MMAs of an attention step -----------------------===//

#include "Products.h"

#include "tc/Dialect/Tile/IR/RegisterHints.h"
#include "tc/Dialect/Tile/Utils/Real.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

Value tc::prepareWeights(ImplicitLocOpBuilder &b,
                         const AttentionProblem &problem, Value weights) {
  if (!problem.element.isF32())
    return Real(b, weights).to(problem.element);
  if (problem.splitsF32)
    return weights;
  // An operand in tf32 has another layout than an accumulator.
  auto [rows, columns] = getTileShape(weights.getType());
  Value buffer = AllocOp::create(
      b, BufferType::get(b.getContext(), rows, columns, problem.element, {}));
  WriteOp::create(b, weights, buffer);
  return buffer;
}

static Value multiplyPerWarp(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                             Value sum) {
  return MmaOp::create(b, lhs, rhs, sum, /*async=*/false, /*promote=*/false,
                       /*per_warp=*/true);
}

namespace {
/// A product of f32 operands, in pieces along K. Three bf16 numbers hold all 24
/// bits of an f32, where two in tf32 lose one. Six of their products take the
/// Tensor Cores as long as 3xTF32, and the other three are far below a
/// rounding.
///
/// The parts are those of half of each operand, because the largest floats
/// would round to an infinity.
class SplitProduct {
public:
  /// If it is symmetric, K·Qᵀ has the very bits of Q·Kᵀ. One ulp above its
  /// row's maximum, a huge score would overflow its weight.
  SplitProduct(Real sum, bool isSymmetric)
      : b(sum.getBuilder()), start(sum), zero(sum.like(0)),
        small(isSymmetric ? 3 : 1, zero) {}

  /// With `isBarrier`, later pieces cannot start before the end of this one.
  void add(Real lhs, Real rhs, bool isBarrier) {
    SmallVector<Real, 3> left = split(lhs * 0.5), right = split(rhs * 0.5);
    auto multiply = [&](Part ofLeft, Part ofRight, Real sum) {
      return sum.like(multiplyPerWarp(b, left[ofLeft], right[ofRight], sum));
    };
    Real &first = small.front(), &between = small[small.size() / 2],
         &last = small.back();
    first = multiply(Middle, High, multiply(Low, High, first));
    between = multiply(Middle, Middle, between);
    last = multiply(High, Middle, multiply(High, Low, last));
    // By themselves the large products have so few bits that Tensor Cores
    // hardly truncate their sum.
    Real product = multiply(High, High, zero);
    if (isBarrier)
      Value(product).getDefiningOp()->setAttr(kScheduleBarrierAttrName,
                                              b.getUnitAttr());
    large = large ? *large + product : product;
  }

  Value finish() const {
    Real rest = small.size() == 1 ? small[0] : small[0] + small[2] + small[1];
    // The lower parts of an infinity are NaN. Any finite number will do in
    // their place, because the large sum is then infinite or NaN, as it should
    // be.
    Real quarter =
        *large + Value(arith::MaxNumFOp::create(
                     b, rest, zero.like(std::numeric_limits<float>::lowest())));
    return quarter.fma(4, start);
  }

private:
  enum Part { High, Middle, Low };

  SmallVector<Real, 3> split(Real rest) const {
    SmallVector<Real, 3> parts{rest.to(b.getBF16Type())};
    while (parts.size() <= Low) {
      rest = rest - parts.back().to(b.getF32Type());
      parts.push_back(rest.to(b.getBF16Type()));
    }
    return parts;
  }

  ImplicitLocOpBuilder &b;
  Real start, zero;
  std::optional<Real> large;
  SmallVector<Real, 3> small;
};
} // namespace

Value tc::multiply(ImplicitLocOpBuilder &b, const AttentionProblem &problem,
                   Value lhs, Value rhs, Value sum, int64_t column) {
  if (!problem.element.isF32())
    return MmaOp::create(b, lhs, rhs, sum);

  // Short pieces of K keep few parts in registers. Weights that are there
  // already are one piece.
  bool isRead = isa<BufferType>(lhs.getType());
  int64_t depth = getTileShape(lhs.getType())[1], each = isRead ? 16 : depth;
  auto [rows, columns] = getTileShape(sum.getType());
  auto read = [&](Value buffer, Coord offsets, Coord shape) {
    return Real(b,
                ReadOp::create(b, RankedTensorType::get(shape, problem.element),
                               buffer, offsets));
  };
  auto forEachPiece = [&](function_ref<void(Real, Real)> add) {
    for (int64_t k = 0; k < depth; k += each) {
      Real left = isRead ? read(lhs, {0, k}, {rows, each}) : Real(b, lhs);
      add(left, read(rhs, {k, column}, {each, columns}));
    }
  };
  if (problem.splitsF32) {
    SplitProduct product({b, sum}, /*isSymmetric=*/isRead);
    // In a long run of pieces ptxas starts so many at once that it spills.
    int64_t run = llvm::sum_of(problem.widths) > kMaxHeadSize / 2 ? 2 : 4;
    int64_t done = column / columns;
    forEachPiece([&](Real left, Real right) {
      product.add(left, right, /*isBarrier=*/done++ % run == 0);
    });
    return product.finish();
  }
  forEachPiece([&](Real left, Real right) {
    Value rounded = RoundTf32Op::create(b, left);
    sum = multiplyPerWarp(b, rounded, RoundTf32Op::create(b, right), sum);
  });
  return sum;
}
