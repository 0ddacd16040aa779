//===- Gather.cpp - Gathers as look-ups -----------------------------------===//

#include "Gather.h"
#include "Body.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

Value tc::widenIndex(ImplicitLocOpBuilder &b, Value index) {
  return index.getType().isInteger(1) ? Int(b, index).toI64()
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

//===----------------------------------------------------------------------===//
// Maps that compute their indices
//===----------------------------------------------------------------------===//

namespace {
/// Two numbers between which an expression stays, as its loops run.
struct Bounds {
  Int least, most;
  /// Whether it is sure to reach both.
  bool isTight = true;
};
} // namespace

static std::optional<Bounds> getBounds(ImplicitLocOpBuilder &b, AffineExpr expr,
                                       ValueRange loops) {
  auto number = [&](int64_t value) {
    return Int(b, arith::ConstantIndexOp::create(b, value));
  };
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return Bounds{number(0), Int(b, loops[dim.getPosition()]) - 1};
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Bounds{number(constant.getValue()), number(constant.getValue())};
  auto both = cast<AffineBinaryOpExpr>(expr);
  std::optional<Bounds> lhs = getBounds(b, both.getLHS(), loops),
                        rhs = getBounds(b, both.getRHS(), loops);
  if (!lhs || !rhs)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return Bounds{lhs->least + rhs->least, lhs->most + rhs->most,
                  lhs->isTight && rhs->isTight};

  auto constant = dyn_cast<AffineConstantExpr>(both.getRHS());
  int64_t factor = constant ? constant.getValue() : 0;
  if (constant && expr.getKind() == AffineExprKind::Mul) {
    if (factor < 0)
      std::swap(lhs->least, lhs->most);
    return Bounds{lhs->least * factor, lhs->most * factor, lhs->isTight};
  }
  if (factor > 0 && expr.getKind() == AffineExprKind::Mod)
    return Bounds{number(0), number(factor - 1), false};
  if (factor > 0 && expr.getKind() == AffineExprKind::FloorDiv &&
      getConstantIntValue(Value(lhs->least)).value_or(-1) >= 0)
    return Bounds{lhs->least / factor, lhs->most / factor, false};
  return std::nullopt;
}

void tc::gatherInputs(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
  auto inputs =
      llvm::filter_to_vector(op.getDpsInputOperands(), [&](OpOperand *input) {
        return !isProjection(op.getMatchingIndexingMap(input));
      });
  if (inputs.empty())
    return;
  auto body = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), op.getBlock());
  SmallVector<Value> loops, positions;
  Int isEmpty(b, arith::ConstantIntOp::create(b, 0, 1));
  for (auto [loop, range] :
       llvm::enumerate(op.createLoopRanges(b, b.getLoc()))) {
    loops.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
    isEmpty = isEmpty | Int(b, loops.back()).equals(0);
    positions.push_back(linalg::IndexOp::create(body, loop));
  }

  for (OpOperand *input : inputs) {
    AffineMap map = op.getMatchingIndexingMap(input);
    SmallVector<Value> indices;
    for (auto [dim, expr, size] :
         llvm::enumerate(map.getResults(), getSizes(b, input->get()))) {
      indices.push_back(
          affine::AffineApplyOp::create(body, map.getSubMap(dim), positions));
      if (isa<AffineDimExpr>(expr))
        continue;
      std::optional<Bounds> bounds = getBounds(b, expr, loops);
      Value fits = bounds ? Value(isEmpty | ((bounds->least < size) &
                                             (bounds->most < size)))
                          : Value();
      if (fits && matchPattern(fits, m_One()))
        continue;
      // The host makes the check if it can, and else the kernel does.
      std::string problem =
          "the map of input " + std::to_string(input->getOperandNumber()) +
          " is out of bounds in dimension " + std::to_string(dim);
      if (bounds && bounds->isTight)
        cf::AssertOp::create(b, fits, describeFailure(op, problem));
      else
        cf::AssertOp::create(body, Int(body, indices.back()) < size, problem);
    }
    op.getMatchingBlockArgument(input).replaceAllUsesWith(
        tensor::ExtractOp::create(body, input->get(), indices));
  }
}
