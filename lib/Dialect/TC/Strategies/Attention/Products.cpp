//===- Products.cpp - The MMAs of an attention step -----------------------===//

#include "Products.h"

#include "tc/Dialect/TC/Strategies/Gemm/LowParts.h"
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

Value tc::multiply(ImplicitLocOpBuilder &b, const AttentionProblem &problem,
                   Value lhs, Value rhs, Value sum, int64_t column) {
  auto accumulate = [&](Value left, Value right, Value total) -> Value {
    return MmaOp::create(b, left, right, total, /*async=*/false,
                         /*promote=*/false,
                         /*per_warp=*/problem.element.isF32());
  };
  if (!problem.element.isF32())
    return accumulate(lhs, rhs, sum);

  // Short pieces of K keep few parts in registers, and lose few bits to the
  // truncation in Tensor Cores.
  constexpr int64_t kDepth = 16;
  auto [rows, columns] = getTileShape(sum.getType());
  auto read = [&](Value buffer, Coord offsets, Coord shape) -> Value {
    return ReadOp::create(b, RankedTensorType::get(shape, problem.element),
                          buffer, offsets);
  };
  for (int64_t k = 0; k < getTileShape(lhs.getType())[1]; k += kDepth) {
    Value left = read(lhs, {0, k}, {rows, kDepth});
    Value right = read(rhs, {k, column}, {kDepth, columns});
    if (problem.splitsF32) {
      sum = multiplyAs3xTf32(b, left, right, sum, accumulate).front();
      continue;
    }
    left = RoundTf32Op::create(b, left);
    sum = accumulate(left, RoundTf32Op::create(b, right), sum);
  }
  return sum;
}
