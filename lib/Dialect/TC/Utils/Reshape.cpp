//===- Reshape.cpp - Rearranging tensors, for rewrites --------------------===//

#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isReshape(Operation *op) {
  return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(
      op);
}

bool tc::keepsSizes(Operation *op) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  if (!expand)
    return isa<tensor::CastOp>(op);
  return llvm::all_of(expand.getReassociationIndices(), [&](auto &group) {
    return llvm::count_if(group, [&](int64_t dim) {
             return expand.getType().getDimSize(dim) != 1;
           }) <= 1;
  });
}

Operation *tc::skipReshapes(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isReshape(op) ? skipReshapes(op->getOperand(0)) : op;
}

bool tc::isDense(Value value) {
  return !isa_and_present<tensor::ExtractSliceOp>(skipReshapes(value));
}

SmallVector<Value> tc::getSizes(ImplicitLocOpBuilder &b, Value tensor) {
  return getValueOrCreateConstantIndexOp(
      b, b.getLoc(), tensor::getMixedSizes(b, b.getLoc(), tensor));
}

RankedTensorType tc::getTensorType(ValueRange sizes, Type element) {
  return RankedTensorType::get(llvm::map_to_vector(sizes, getStaticValue),
                               element);
}

Value tc::castTo(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  return tensor.getType() == type ? tensor
                                  : tensor::CastOp::create(b, type, tensor);
}

Value tc::permute(ImplicitLocOpBuilder &b, Value tensor,
                  ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return tensor;
  auto type = cast<RankedTensorType>(tensor.getType());
  Mapped input{tensor, AffineMap::getPermutationMap(
                           invertPermutationVector(order), b.getContext())};
  return createGroup(b, type.clone(applyPermutation(type.getShape(), order)),
                     applyPermutation(
                         tensor::getMixedSizes(b, b.getLoc(), tensor), order),
                     input, [](ValueRange elements) { return elements[0]; })
      .getResult(0);
}

std::pair<Value, SmallVector<int64_t>> tc::matchPermute(Value tensor) {
  auto op = tensor.getDefiningOp<GroupOp>();
  if (!op || !isElementwise(op) || op.getIns().size() != 1 ||
      op.getYielded().front() != op.getBody()->getArgument(0))
    return {};
  auto [source, map, broadcasts] = getInput(op, 0);
  if (!map.isPermutation() || broadcasts != 0)
    return {};
  SmallVector<int64_t> order(map.getNumDims());
  for (unsigned index : llvm::seq(map.getNumResults()))
    order[map.getDimPosition(index)] = index;
  // A size of 1 could be broadcast.
  if (op.getOutputType().getShape() !=
      ArrayRef(applyPermutation(cast<ShapedType>(source.getType()).getShape(),
                                order)))
    return {};
  return {source, order};
}

/// Consecutive dimensions, `counts[i]` at a time.
static SmallVector<ReassociationIndices> getGroups(ArrayRef<int64_t> counts) {
  SmallVector<ReassociationIndices> groups;
  int64_t next = 0;
  for (int64_t count : counts) {
    if (count > 0)
      groups.push_back(llvm::to_vector<2>(llvm::seq(next, next + count)));
    next += count;
  }
  return groups;
}

/// The groups in which each size of 1, which `counts` marks with 0, joins a
/// neighbour.
static SmallVector<ReassociationIndices>
getUnitGroups(ArrayRef<int64_t> counts) {
  SmallVector<ReassociationIndices> groups(1);
  bool isTaken = false;
  for (auto [dim, count] : llvm::enumerate(counts)) {
    if (count > 0 && std::exchange(isTaken, true))
      groups.emplace_back();
    groups.back().push_back(static_cast<int64_t>(dim));
  }
  return groups;
}

static Value expandGroups(ImplicitLocOpBuilder &b, Value tensor,
                          ArrayRef<ReassociationIndices> groups,
                          ValueRange sizes) {
  RankedTensorType type = getTensorType(sizes, getElementTypeOrSelf(tensor));
  tensor = castTo(b, tensor,
                  tensor::CollapseShapeOp::inferCollapsedType(
                      type, llvm::to_vector(groups)));
  if (groups.size() == sizes.size())
    return tensor;
  return tensor::ExpandShapeOp::create(b, type, tensor, groups,
                                       getAsOpFoldResult(sizes));
}

Value tc::collapse(ImplicitLocOpBuilder &b, Value tensor,
                   ArrayRef<int64_t> counts) {
  if (*llvm::max_element(counts) > 1)
    tensor = tensor::CollapseShapeOp::create(b, tensor, getGroups(counts));
  SmallVector<Value> sizes = getSizes(b, tensor);
  for (auto [dim, count] : llvm::enumerate(counts))
    if (count == 0)
      sizes.insert(sizes.begin() + dim, arith::ConstantIndexOp::create(b, 1));
  return expandGroups(b, tensor, getUnitGroups(counts), sizes);
}

Value tc::expand(ImplicitLocOpBuilder &b, Value tensor,
                 ArrayRef<int64_t> counts, ValueRange sizes) {
  if (llvm::is_contained(counts, 0))
    tensor = tensor::CollapseShapeOp::create(b, tensor, getUnitGroups(counts));
  return expandGroups(b, tensor, getGroups(counts), sizes);
}

/// The offsets, sizes and steps of a slice.
static std::array<SmallVector<OpFoldResult>, 3>
locate(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Cut> cuts) {
  SmallVector<OpFoldResult> sizes =
                                tensor::getMixedSizes(b, b.getLoc(), tensor),
                            offsets(sizes.size(), b.getIndexAttr(0)),
                            steps(sizes.size(), b.getIndexAttr(1));
  for (const Cut &cut : cuts) {
    offsets[cut.dim] = b.getIndexAttr(cut.offset);
    sizes[cut.dim] = b.getIndexAttr(cut.size);
    steps[cut.dim] = b.getIndexAttr(cut.step);
  }
  return {offsets, sizes, steps};
}

Value tc::slice(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Cut> cuts) {
  auto [offsets, sizes, steps] = locate(b, tensor, cuts);
  return b.createOrFold<tensor::ExtractSliceOp>(tensor, offsets, sizes, steps);
}

Value tc::insert(ImplicitLocOpBuilder &b, Value part, Value whole,
                 ArrayRef<Cut> cuts) {
  auto [offsets, sizes, steps] = locate(b, whole, cuts);
  return b.createOrFold<tensor::InsertSliceOp>(part, whole, offsets, sizes,
                                               steps);
}

SmallVector<Value> tc::flattenPixels(ImplicitLocOpBuilder &b,
                                     ValueRange sizes) {
  tile::Int pixels(b, sizes.front());
  for (Value size : sizes.drop_front().drop_back())
    pixels = pixels * size;
  return {pixels, sizes.back()};
}
