//===- Elements.cpp - Reading a tensor at computed indices ----------------===//

#include "tc/Dialect/TC/Utils/Elements.h"

#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

Indices tc::createPositions(ImplicitLocOpBuilder &b, unsigned count) {
  Indices positions;
  for (int64_t dim : llvm::seq<int64_t>(count))
    positions.emplace_back(b,
                           IndexOp::create(b, b.getI32Type(), ArrayRef(dim)));
  return positions;
}

std::optional<unsigned> tc::matchPosition(Value index) {
  if (auto widened = index.getDefiningOp<arith::ExtUIOp>())
    index = widened.getIn();
  auto position = index.getDefiningOp<IndexOp>();
  return position ? std::optional(position.getDim()) : std::nullopt;
}

Int tc::createNumber(ImplicitLocOpBuilder &b, OpFoldResult number,
                     unsigned bits) {
  Type type = b.getIntegerType(bits);
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return Int::i64(b, *known).to(type);
  return {b, arith::IndexCastUIOp::create(b, type, cast<Value>(number))};
}

Value tc::readElement(ImplicitLocOpBuilder &b, Value table,
                      ArrayRef<Int> indices) {
  auto wide = llvm::map_to_vector(
      indices, [](Int index) -> Value { return index.toI64(); });
  Value element = createLookup(b, table, wide);
  element.getDefiningOp<LookupOp>().setSpeculative(true);
  return element;
}

bool tc::isView(Operation *op) {
  return op && (isReshape(op) || isa<tensor::ExtractSliceOp>(op));
}

Value tc::skipViews(Value value) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The bits that an index along `dim` of `tensor` needs. A kernel's dimensions
/// fit 32, but a reshape may merge several of those.
static unsigned getIndexBits(Value tensor, size_t dim) {
  int64_t size = cast<ShapedType>(tensor.getType()).getShape()[dim];
  bool fits = ShapedType::isStatic(size) ? size <= tile::kMaxExtent
                                         : !isView(tensor.getDefiningOp());
  return fits ? 32 : 64;
}

Indices tc::getSourceIndices(ImplicitLocOpBuilder &b, Operation *view,
                             ArrayRef<Int> indices) {
  Value source = view->getOperand(0);
  GroupOp group = getEnclosingGroup(b);
  Indices found;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view)) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [dim, offset, step] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides())) {
      unsigned bits = getIndexBits(source, dim);
      Int index = dropped[dim] ? Int::i32(b, 0) : indices.consume_front();
      found.push_back(index.to(b.getIntegerType(bits)) *
                          createNumber(b, step, bits) +
                      createNumber(b, offset, bits));
    }
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view)) {
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    for (auto [dim, parts] :
         llvm::enumerate(expand.getReassociationIndices())) {
      unsigned bits = getIndexBits(source, dim);
      Int index = createNumber(b, b.getIndexAttr(0), bits);
      for (int64_t part : parts)
        if (!isOneInteger(sizes[part]))
          index = index * createNumber(b, sizes[part], bits) +
                  indices[part].to(b.getIntegerType(bits));
      found.push_back(index);
    }
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(view)) {
    SmallVector<OpFoldResult> sizes = resolveSizes(group, source);
    found.assign(sizes.size(), Int::i32(b, 0));
    for (auto [whole, all] :
         llvm::zip(indices, collapse.getReassociationIndices())) {
      auto parts = llvm::filter_to_vector(
          all, [&](int64_t part) { return !isOneInteger(sizes[part]); });
      unsigned bits = Value(whole).getType().getIntOrFloatBitWidth();
      Indices radices;
      for (int64_t part : ArrayRef(parts).drop_front(!parts.empty()))
        radices.push_back(createNumber(b, sizes[part], bits).maxSigned(1));
      for (auto [part, digit] :
           llvm::zip(parts, tile::delinearize(whole, radices)))
        found[part] = digit;
    }
  } else {
    found.assign(indices.begin(), indices.end());
  }
  return found;
}

SmallVector<OpFoldResult> tc::resolveSizes(Operation *user, Value tensor) {
  ImplicitLocOpBuilder b(user->getLoc(), user);
  auto type = cast<ShapedType>(tensor.getType());
  Operation *op = type.hasStaticShape() ? nullptr : tensor.getDefiningOp();
  SmallVector<OpFoldResult> sizes;
  if (auto group = dyn_cast_if_present<GroupOp>(op)) {
    sizes = group.getResultSizes(cast<OpResult>(tensor).getResultNumber());
  } else if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op)) {
    sizes = empty.getMixedSizes();
  } else if (auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(op)) {
    sizes = resolveSizes(user, insert.getDest());
  } else if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op)) {
    for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!slice.getDroppedDims()[dim])
        sizes.push_back(size);
  } else if (auto expand = dyn_cast_if_present<tensor::ExpandShapeOp>(op)) {
    sizes = expand.getMixedOutputShape();
  } else if (auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op)) {
    SmallVector<Value> factors = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), resolveSizes(user, collapse.getSrc()));
    for (const ReassociationIndices &parts :
         collapse.getReassociationIndices()) {
      Int size(b, factors[parts.front()]);
      for (int64_t part : llvm::drop_begin(parts))
        size = size * factors[part];
      sizes.push_back(Value(size));
    }
  } else if (isa_and_present<tensor::CastOp>(op)) {
    sizes = resolveSizes(user, op->getOperand(0));
  } else {
    sizes = tensor::getMixedSizes(b, b.getLoc(), tensor);
  }
  for (auto [size, known] : llvm::zip(sizes, type.getShape()))
    if (ShapedType::isStatic(known))
      size = b.getIndexAttr(known);
  return sizes;
}
