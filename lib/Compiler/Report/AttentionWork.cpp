//===- AttentionWork.cpp - The useful operations of attention -------------===//

#include "AttentionWork.h"
#include "Costs.h"
#include "tc/Dialect/TC/IR/GroupDims.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;

static double getSize(Value tensor, unsigned dim) {
  return toCount(cast<ShapedType>(tensor.getType()).getDimSize(dim));
}

template <typename OpT>
AttentionWork::AttentionWork(OpT op)
    : matrices(getSize(op.getQuery(), 0) * getSize(op.getQuery(), 1)),
      queries(getSize(op.getQuery(), 2)), keys(getSize(op.getKey(), 2)),
      isLowerRight(op.getCausal() == "lower_right"),
      isBackward(std::is_same_v<OpT, AttentionBackwardOp>) {
  double depth = getSize(op.getKey(), 3), width = getSize(op.getValue(), 3);
  flopsPerScore = 2 * (depth + width);
  if constexpr (std::is_same_v<OpT, AttentionBackwardOp>) {
    bool forQuery = !op.getQueryGradient().use_empty(),
         forKey = !op.getKeyGradient().use_empty(),
         forValue = !op.getValueGradient().use_empty();
    flopsPerScore = 2 * (depth * (1 + forQuery + forKey) +
                         width * ((forQuery || forKey) + forValue));
  } else if (op.getPages()) {
    keys *= getSize(op.getPages(), 1);
  }
  if (std::optional<ArrayRef<int64_t>> window = op.getWindow()) {
    before = window->front() < 0 ? before : toCount(window->front());
    after = window->back() < 0 ? after : toCount(window->back());
  }
  if (op.getCausal() != "none")
    after = 0;
}

std::optional<AttentionWork> AttentionWork::of(Operation *op) {
  if (auto forward = dyn_cast<AttentionOp>(op))
    return AttentionWork(forward);
  if (auto backward = dyn_cast<AttentionBackwardOp>(op))
    return AttentionWork(backward);
  return std::nullopt;
}

/// The pairs of a row and a column for which column - row is at most `most`.
static double countPairs(double rows, double columns, double most) {
  most = std::clamp(most, -rows, columns);
  auto triangle = [](double side) {
    return side > 0 ? side * (side + 1) / 2 : 0;
  };
  return triangle(most + rows) - triangle(most) -
         triangle(most + rows - columns) + triangle(most - columns);
}

double AttentionWork::countFlops(double count, double rows,
                                 double columns) const {
  if (std::isnan(rows + columns))
    return NAN;
  double shift = isLowerRight ? columns - rows : 0;
  return count * flopsPerScore *
         (countPairs(rows, columns, shift + after) -
          countPairs(rows, columns, shift - before - 1));
}

static double countPoints(GroupOp group, DimSet dims) {
  SmallVector<OpFoldResult> sizes = group.getMixedSizes();
  double points = 1;
  for (unsigned dim : dims.list())
    points *=
        toCount(getConstantIntValue(sizes[dim]).value_or(ShapedType::kDynamic));
  return points;
}

double tc::countAttentionProduct(PrimitiveOpInterface product) {
  auto group = product->getParentOfType<GroupOp>();
  GroupDims dims(group);
  return 2 * countPoints(group, dims.of(product->getOperand(0)) |
                                    dims.of(product->getOperand(1)));
}

double AttentionWork::countFlops(ScoresOp scores) const {
  auto group = scores->getParentOfType<GroupOp>();
  GroupDims dims(group);
  auto countAlong = [&](int side) {
    return countPoints(group, dims.of(scores.getOnto().slice(side, 1)));
  };
  double all = countPoints(group, dims.of(scores.getResult()));
  auto countAs = [&](double rows, double columns) {
    // Few queries may share their rows with other heads.
    rows = std::isnan(queries) ? rows : queries;
    columns = std::isnan(keys) ? columns : keys;
    return all == 0 ? 0 : countFlops(all / (rows * columns), rows, columns);
  };
  double flops = countAs(countAlong(0), countAlong(1));
  // The rows of a gradient's kernel may be the keys.
  return !isBackward || flops == countAs(countAlong(1), countAlong(0)) ? flops
                                                                       : NAN;
}
