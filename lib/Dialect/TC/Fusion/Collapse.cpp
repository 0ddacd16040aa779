//===- Collapse.cpp - Fusing across reshapes ------------------------------===//

#include "tc/Dialect/TC/Fusion/Collapse.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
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

static bool canCollapse(GroupOp op, Groups groups) {
  return isElementwise(op) && !op.getSchedule() &&
         llvm::all_of(getInputs(op), [&](Mapped input) {
           return input.broadcasts == 0 &&
                  collapseInput(input, op.getOutputType(), groups).has_value();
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

/// Merges each group of the dimensions of `op`, which changes its type.
static void collapse(GroupOp op, Groups groups) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Mapped> inputs = getInputs(op);
  for (Mapped &input : inputs) {
    auto [own, map] = *collapseInput(input, op.getOutputType(), groups);
    input = {getCollapsed(b, input.value, own), map};
  }

  SmallVector<Value> sizes =
      getValueOrCreateConstantIndexOp(b, b.getLoc(), op.getMixedSizes());
  SmallVector<OpFoldResult> merged;
  for (const ReassociationIndices &group : groups) {
    tile::Int size(b, arith::ConstantIndexOp::create(b, 1));
    for (int64_t member : group)
      size = size * sizes[member];
    merged.push_back(Value(size));
  }
  setMixedSizes(op, merged);
  setArrays(op, inputs, b.getMultiDimIdentityMap(groups.size()));
  op.getResult(0).setType(tensor::CollapseShapeOp::inferCollapsedType(
      cast<RankedTensorType>(op.getOutputType()), llvm::to_vector(groups)));
}

/// The same, with a reshape that gives its users what they had.
static void collapseAndExpand(GroupOp op, Groups groups) {
  Type type = op.getOutputType();
  OpBuilder before(op);
  ReifiedRankedShapedTypeDims sizes;
  (void)op.reifyResultShapes(before, sizes);
  collapse(op, groups);
  ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
  auto expand = tensor::ExpandShapeOp::create(b, type, op.getResult(0), groups,
                                              sizes.front());
  op.getResult(0).replaceAllUsesExcept(expand, expand);
}

/// Whether `op` is a GEMM, or an epilogue that has yet to join one.
static bool followsGemm(GroupOp op) {
  return fetches(op) || llvm::any_of(op.getIns(), [](Value input) {
           auto producer = input.getDefiningOp<GroupOp>();
           return producer && fetches(producer);
         });
}

/// Turns f(expand(gemm)) into expand(f(gemm)), as front ends emit the former
/// for a linear layer on a batch of sequences.
static bool moveAboveExpand(GroupOp op) {
  for (Mapped input : getInputs(op)) {
    auto expand = input.value.getDefiningOp<tensor::ExpandShapeOp>();
    auto producer = expand ? expand.getSrc().getDefiningOp<GroupOp>() : nullptr;
    if (!producer || !followsGemm(producer) || !input.map.isIdentity() ||
        expand.getSrcType().getRank() == 0 ||
        op.getOutputType().getShape() != expand.getType().getShape() ||
        !canCollapse(op, expand.getReassociationIndices()))
      continue;
    collapseAndExpand(op, expand.getReassociationIndices());
    setMixedSizes(op, producer.getResultSizes(
                          cast<OpResult>(expand.getSrc()).getResultNumber()));
    return true;
  }
  return false;
}

/// The neighbouring dimensions of `consumer`, if there are several, that
/// together are the row which the producer of `input` reduces away.
static ReassociationIndices findSplitRow(GroupOp consumer, unsigned input) {
  auto producer = consumer.getIns()[input].getDefiningOp<GroupOp>();
  if (!producer || !producer->hasOneUse() || !sweeps(producer))
    return {};
  GroupDims own(producer), dims(consumer);
  DimSet reduced = own.getSwept() - own.ofResults();
  SmallVector<unsigned> lacking =
      (dims.ofResults() - dims.of(consumer.getBody()->getArgument(input)))
          .list();
  if (reduced.size() != 1 || lacking.size() < 2)
    return {};
  auto row = llvm::to_vector<2>(
      llvm::seq_inclusive<int64_t>(lacking.front(), lacking.back()));
  SmallVector<OpFoldResult> sizes = consumer.getMixedSizes();
  return isKnownProduct(ArrayRef(sizes).slice(row.front(), row.size()),
                        producer.getMixedSizes()[reduced.list().front()])
             ? row
             : ReassociationIndices();
}

/// Merges the dimensions along which `op` repeats a reduction's result, so that
/// they are one row, as they are for the reduction.
static bool collapseIntoRow(GroupOp op) {
  for (unsigned input : llvm::seq<unsigned>(op.getIns().size())) {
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

/// Turns reduce(collapse(f(x))) into reduce(f(collapse(x))).
static bool moveAboveCollapse(GroupOp op) {
  for (OpOperand &input : op.getInsMutable()) {
    auto reshape = input.get().getDefiningOp<tensor::CollapseShapeOp>();
    auto producer =
        reshape ? reshape.getSrc().getDefiningOp<GroupOp>() : nullptr;
    if (!producer || reshape.getType().getRank() == 0 ||
        !(isRematerializable(producer) ||
          (producer->hasOneUse() && reshape->hasOneUse())) ||
        !canCollapse(producer, reshape.getReassociationIndices()))
      continue;
    auto copy = cast<GroupOp>(OpBuilder(producer).clone(*producer));
    collapse(copy, reshape.getReassociationIndices());
    input.set(copy.getResult(0));
    return true;
  }
  return false;
}

/// What `value` reshapes by only adding or dropping sizes of 1, or null.
static Value getUnitReshaped(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return {};
  auto squeeze = [](Value tensor) {
    return llvm::filter_to_vector(cast<ShapedType>(tensor.getType()).getShape(),
                                  [](int64_t size) { return size != 1; });
  };
  return squeeze(value) == squeeze(op->getOperand(0)) ? op->getOperand(0)
                                                      : Value();
}

/// Whether only a few elementwise ops stand between a reduction and `value`.
static bool followsReduction(Value value) {
  constexpr size_t kMaxVisits = 64;
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < std::min(reached.size(), kMaxVisits); ++next) {
    auto op = reached[next].getDefiningOp<GroupOp>();
    if (op && sweeps(op))
      return true;
    if (op && !fetches(op))
      reached.insert_range(op.getIns());
    else if (Value source = getUnitReshaped(reached[next]))
      reached.insert(source);
  }
  return false;
}

/// Reads a reduction's result through the reshapes that add or drop sizes of 1,
/// as front ends write `keepdim`.
static bool foldUnitReshape(GroupOp op) {
  SmallVector<Mapped> inputs = getInputs(op);
  for (auto [input, element] :
       llvm::zip(inputs, op.getBody()->getArguments())) {
    Value source = getUnitReshaped(input.value);
    if (!source || input.broadcasts != 0 || isFetched(element) ||
        !followsReduction(source))
      continue;
    SmallVector<AffineExpr> results;
    for (auto [expr, size] :
         llvm::zip(input.map.getResults(),
                   cast<ShapedType>(input.value.getType()).getShape()))
      if (size != 1)
        results.push_back(expr);
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(source.getType()).getShape()))
      if (size == 1)
        results.insert(results.begin() + dim,
                       getAffineConstantExpr(0, op.getContext()));
    input = {source, AffineMap::get(input.map.getNumDims(), 0, results,
                                    op.getContext())};
    setInputs(op, inputs);
    return true;
  }
  return false;
}

bool tc::moveReshape(GroupOp op) {
  return foldUnitReshape(op) ||
         (isElementwise(op) && (moveAboveExpand(op) || collapseIntoRow(op))) ||
         (sweeps(op) && moveAboveCollapse(op));
}
