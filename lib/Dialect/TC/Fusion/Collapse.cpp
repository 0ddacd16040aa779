//===- Collapse.cpp - Fusing across reshapes ------------------------------===//

#include "tc/Dialect/TC/Fusion/Collapse.h"
#include "tc/Dialect/TC/Fusion/Rows.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

using Groups = ArrayRef<ReassociationIndices>;

/// The reshape of `input` that goes with merging each of `groups` of its user's
/// dimensions, if it has each group whole and in order, or not at all.
static std::optional<std::pair<SmallVector<ReassociationIndices>, AffineMap>>
collapseInput(Mapped input, ShapedType output, Groups groups) {
  SmallVector<ReassociationIndices> own;
  SmallVector<AffineExpr> results;
  ArrayRef<AffineExpr> dims = input.map.getResults();
  ArrayRef<int64_t> shape = cast<ShapedType>(input.value.getType()).getShape();
  MLIRContext *context = input.map.getContext();
  for (int64_t next = 0; next < std::ssize(dims);) {
    const auto *group =
        llvm::find_if(groups, [&](const ReassociationIndices &candidate) {
          return dims[next] == getAffineDimExpr(candidate.front(), context);
        });
    bool isWhole =
        group != groups.end() &&
        llvm::all_of(llvm::enumerate(*group), [&](auto dim) {
          size_t at = next + dim.index();
          return at < dims.size() &&
                 dims[at] == getAffineDimExpr(dim.value(), context) &&
                 (shape[at] > 1 || shape[at] == output.getDimSize(dim.value()));
        });
    if (!isWhole && dims[next] != 0 && shape[next] != 1)
      return std::nullopt;
    int64_t end = next + (isWhole ? std::ssize(*group) : 1);
    own.push_back(llvm::to_vector<2>(llvm::seq(next, end)));
    next = end;
    results.push_back(isWhole
                          ? getAffineDimExpr(group - groups.begin(), context)
                          : getAffineConstantExpr(0, context));
  }
  return std::pair(own, AffineMap::get(groups.size(), 0, results, context));
}

static bool canCollapse(FusedOp op, Groups groups) {
  return op.getFactors().empty() && !op.getWindow() &&
         op.getTransforms().empty() && !op.usesPositions() &&
         llvm::all_of(getInputs(op), [&](Mapped input) {
           return collapseInput(input, op.getOutputType(), groups).has_value();
         });
}

/// Equal reshapes are one value, so that fusion sees one use of `tensor`.
static Value getCollapsed(ImplicitLocOpBuilder &b, Value tensor,
                          Groups groups) {
  if (std::ssize(groups) == cast<ShapedType>(tensor.getType()).getRank())
    return tensor;
  auto matches = [&](auto reshape) {
    return reshape && Groups(reshape.getReassociationIndices()) == groups;
  };
  if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>();
      matches(expand))
    return expand.getSrc();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(tensor);
  for (Operation *user : tensor.getUsers()) {
    if (!matches(dyn_cast<tensor::CollapseShapeOp>(user)))
      continue;
    user->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    return user->getResult(0);
  }
  return b.createOrFold<tensor::CollapseShapeOp>(tensor, groups);
}

static SmallVector<OpFoldResult> getMixedSizes(FusedOp op) {
  return getMixedValues(op.getOutputType().getShape(), op.getSizes(),
                        op.getContext());
}

/// Merges each group of the dimensions of `op`, which changes its type.
static void collapse(FusedOp op, Groups groups) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Mapped> inputs = getInputs(op);
  for (Mapped &input : inputs) {
    auto [own, map] = *collapseInput(input, op.getOutputType(), groups);
    input = {getCollapsed(b, input.value, own), map};
  }
  setOperands(op, {}, inputs);

  RankedTensorType type = tensor::CollapseShapeOp::inferCollapsedType(
      cast<RankedTensorType>(op.getOutputType()), llvm::to_vector(groups));
  SmallVector<OpFoldResult> sizes = getMixedSizes(op);
  SmallVector<Value> merged;
  for (auto [dim, group] : llvm::enumerate(groups)) {
    if (!type.isDynamicDim(dim))
      continue;
    tile::Int size(b, arith::ConstantIndexOp::create(b, 1));
    for (int64_t member : group)
      size =
          size * getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[member]);
    merged.push_back(size);
  }
  op.getSizesMutable().assign(merged);
  op.getResult().setType(type);
}

/// The same, with a reshape that gives its users what they had.
static void collapseAndExpand(FusedOp op, Groups groups) {
  Type type = op.getOutputType();
  SmallVector<OpFoldResult> sizes = getMixedSizes(op);
  collapse(op, groups);
  ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
  auto expand =
      tensor::ExpandShapeOp::create(b, type, op.getResult(), groups, sizes);
  op.getResult().replaceAllUsesExcept(expand, expand);
}

/// Whether `op` is a product, or an epilogue that has yet to join one.
static bool followsProduct(FusedOp op) {
  return !op.getFactors().empty() || llvm::any_of(op.getIns(), [](Value input) {
    auto producer = input.getDefiningOp<FusedOp>();
    return producer && !producer.getFactors().empty();
  });
}

bool tc::moveAboveExpand(FusedOp op) {
  for (auto [value, map] : getInputs(op)) {
    auto expand = value.getDefiningOp<tensor::ExpandShapeOp>();
    auto producer = expand ? expand.getSrc().getDefiningOp<FusedOp>() : nullptr;
    if (!producer || !followsProduct(producer) || !producer->hasOneUse() ||
        !expand->hasOneUse() || !map.isIdentity() ||
        expand.getSrcType().getRank() == 0 ||
        op.getOutputType().getShape() != expand.getType().getShape() ||
        !canCollapse(op, expand.getReassociationIndices()))
      continue;
    collapseAndExpand(op, expand.getReassociationIndices());
    op.getSizesMutable().assign(producer.getSizes());
    return true;
  }
  return false;
}

bool tc::collapseIntoRow(FusedOp op) {
  for (Mapped input : getInputs(op)) {
    ReassociationIndices row = findSplitRow(op, input);
    if (row.empty())
      continue;
    SmallVector<ReassociationIndices> groups;
    for (int64_t dim : llvm::seq(op.getOutputType().getRank()))
      if (dim == row.front())
        groups.push_back(row);
      else if (!llvm::is_contained(row, dim))
        groups.push_back({dim});
    if (!canCollapse(op, groups))
      continue;
    collapseAndExpand(op, groups);
    return true;
  }
  return false;
}

bool tc::moveAboveCollapse(FusedOp op) {
  if (!op.getFirstReduction())
    return false;
  for (OpOperand &input : op.getInsMutable()) {
    auto reshape = input.get().getDefiningOp<tensor::CollapseShapeOp>();
    auto producer =
        reshape ? reshape.getSrc().getDefiningOp<FusedOp>() : nullptr;
    if (!producer || reshape.getType().getRank() == 0 ||
        !(isFree(producer) ||
          (producer->hasOneUse() && reshape->hasOneUse())) ||
        !canCollapse(producer, reshape.getReassociationIndices()))
      continue;
    auto copy = cast<FusedOp>(OpBuilder(producer).clone(*producer));
    collapse(copy, reshape.getReassociationIndices());
    input.set(copy.getResult());
    return true;
  }
  return false;
}
