//===- Products.cpp - The MMAs of an attention step -----------------------===//

#include "Products.h"

#include "tc/Dialect/Tile/Utils/Real.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

Value tc::prepareWeights(ImplicitLocOpBuilder &b,
                         const AttentionProblem &problem, Value weights) {
  if (!problem.element.isF32())
    return Real(b, weights).to(problem.element);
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

/// 3xTF32. A GEMM cuts its operands, since `wgmma` takes the high part as it
/// lies in memory. Here both parts are rounded, which leaves a quarter of that
/// error.
static Value multiplyParts(ImplicitLocOpBuilder &b, Real lhs, Real rhs,
                           Real zero) {
  auto split = [&](Real whole) {
    Value high = RoundTf32Op::create(b, whole);
    return std::pair<Value, Value>(high, RoundTf32Op::create(b, whole - high));
  };
  auto [leftHigh, leftLow] = split(lhs);
  auto [rightHigh, rightLow] = split(rhs);
  Value small = multiplyPerWarp(b, leftHigh, rightLow,
                                multiplyPerWarp(b, leftLow, rightHigh, zero));
  // The low part of an infinity is NaN. Any finite number will do in its place,
  // because the large product is then infinite or NaN, as it should be.
  small = arith::MaxNumFOp::create(
      b, small, zero.like(std::numeric_limits<float>::lowest()));
  return multiplyPerWarp(b, leftHigh, rightHigh, small);
}

Value tc::multiply(ImplicitLocOpBuilder &b, const AttentionProblem &problem,
                   Value lhs, Value rhs, Value sum, int64_t column) {
  if (!problem.element.isF32())
    return MmaOp::create(b, lhs, rhs, sum);

  // Short pieces of K keep few parts in registers, and lose few bits to the
  // truncation in Tensor Cores.
  constexpr int64_t kDepth = 16;
  auto [rows, columns] = getTileShape(sum.getType());
  auto read = [&](Value buffer, Coord offsets, Coord shape) {
    return Real(b,
                ReadOp::create(b, RankedTensorType::get(shape, problem.element),
                               buffer, offsets));
  };
  auto readPieces = [&](int64_t k) {
    Real left = read(lhs, {0, k}, {rows, kDepth});
    return std::pair(left, read(rhs, {k, column}, {kDepth, columns}));
  };
  int64_t depth = getTileShape(lhs.getType())[1];
  if (!problem.splitsF32) {
    for (int64_t k = 0; k < depth; k += kDepth) {
      auto [left, right] = readPieces(k);
      Value rounded = RoundTf32Op::create(b, left);
      sum = multiplyPerWarp(b, rounded, RoundTf32Op::create(b, right), sum);
    }
    return sum;
  }

  // Adding a few pieces first leaves fewer roundings at the size of the total.
  constexpr int64_t kRun = 4 * kDepth;
  Real total(b, sum);
  for (int64_t first = 0; first < depth; first += kRun) {
    std::optional<Real> run;
    for (int64_t k = first; k < std::min(first + kRun, depth); k += kDepth) {
      auto [left, right] = readPieces(k);
      Real piece(b, multiplyParts(b, left, right, total.like(0)));
      run = run ? *run + piece : piece;
    }
    total = total + *run;
  }
  return total;
}
