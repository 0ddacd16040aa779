//===- Slices.cpp - Data movement as slices and reshapes ------------------===//

#include "Slices.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

//===----------------------------------------------------------------------===//
// Rank-reducing slices
//
// Such a slice does not record which sizes of 1 it drops. MLIR 22 guesses that
// again whenever it folds an operand, and then may drop a dimension that the
// slice had kept. A reshape does record it, and no canonicalization pattern
// merges a reshape into a slice.
//===----------------------------------------------------------------------===//

/// One group for each dimension that is kept, with its dropped neighbours.
static SmallVector<ReassociationIndices>
groupWithKept(const llvm::SmallBitVector &dropped) {
  SmallVector<ReassociationIndices> groups;
  int64_t next = 0;
  for (int64_t kept : llvm::seq<int64_t>(dropped.size())) {
    if (dropped[kept])
      continue;
    groups.push_back(llvm::to_vector<2>(llvm::seq(next, kept + 1)));
    next = kept + 1;
  }
  if (!groups.empty())
    llvm::append_range(groups.back(), llvm::seq<int64_t>(next, dropped.size()));
  return groups;
}

static Value decompose(ImplicitLocOpBuilder &b, tensor::ExtractSliceOp op) {
  if (op.getDroppedDims().none())
    return nullptr;
  Value slice =
      tensor::ExtractSliceOp::create(b, op.getSource(), op.getMixedOffsets(),
                                     op.getMixedSizes(), op.getMixedStrides());
  return tensor::CollapseShapeOp::create(b, op.getType(), slice,
                                         groupWithKept(op.getDroppedDims()));
}

static Value decompose(ImplicitLocOpBuilder &b, tensor::InsertSliceOp op) {
  if (op.getDroppedDims().none())
    return nullptr;
  Value part = tensor::ExpandShapeOp::create(
      b, op.getType().clone(op.getStaticSizes()), op.getSource(),
      groupWithKept(op.getDroppedDims()), op.getMixedSizes());
  return tensor::InsertSliceOp::create(b, part, op.getDest(),
                                       op.getMixedOffsets(), op.getMixedSizes(),
                                       op.getMixedStrides());
}

//===----------------------------------------------------------------------===//
// Pads and concatenations
//
// Their offsets are operands, never attributes. An empty part may start at the
// very end of a dimension, which the verifier refuses as a static offset.
//===----------------------------------------------------------------------===//

static Int getInt(ImplicitLocOpBuilder &b, OpFoldResult mixed) {
  return {b, getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed)};
}

/// Those of `sizes` that `type` does not give.
static SmallVector<Value> getDynamicSizes(RankedTensorType type,
                                          ValueRange sizes) {
  SmallVector<Value> dynamic;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(dim))
      dynamic.push_back(size);
  return dynamic;
}

/// `whole` with `part` at `offsets`.
static Value place(ImplicitLocOpBuilder &b, Value part, Value whole,
                   ValueRange offsets) {
  if (llvm::is_contained(cast<ShapedType>(part.getType()).getShape(), 0))
    return whole;
  return tensor::InsertSliceOp::create(
      b, part, whole, llvm::to_vector_of<OpFoldResult>(offsets),
      tensor::getMixedSizes(b, b.getLoc(), part),
      SmallVector<OpFoldResult>(offsets.size(), b.getIndexAttr(1)));
}

static Value decompose(ImplicitLocOpBuilder &b, tensor::ConcatOp op) {
  SmallVector<Value> sizes = getSizes(b, op.getInputs().front());
  Value zero = arith::ConstantIndexOp::create(b, 0);
  SmallVector<Value> starts{zero};
  for (Value input : op.getInputs())
    starts.push_back(Int(b, starts.back()) + getSizes(b, input)[op.getDim()]);
  sizes[op.getDim()] = starts.back();

  Value whole = tensor::EmptyOp::create(b, op.getType(),
                                        getDynamicSizes(op.getType(), sizes));
  SmallVector<Value> offsets(sizes.size(), zero);
  for (auto [input, start] : llvm::zip(op.getInputs(), starts)) {
    offsets[op.getDim()] = start;
    whole = place(b, input, whole, offsets);
  }
  return whole;
}

/// In a `linalg` body over the result of `op`: whether the source lies here.
static Int isInSource(ImplicitLocOpBuilder &b, tensor::PadOp op,
                      ValueRange sourceSizes) {
  Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
  for (auto [dim, low] : llvm::enumerate(op.getMixedLowPad())) {
    Int at = Int(b, linalg::IndexOp::create(b, dim)) - getInt(b, low);
    isInside = isInside & (at < sourceSizes[dim]);
  }
  return isInside;
}

/// A tensor like the result of `op`, with the padding value everywhere.
static Value fill(ImplicitLocOpBuilder &b, tensor::PadOp op, ValueRange sizes) {
  RankedTensorType type = op.getType();
  Value empty = tensor::EmptyOp::create(b, type, getDynamicSizes(type, sizes));
  SmallVector<Value> own = getSizes(b, op.getSource());
  auto copyRegion = [&](OpBuilder &builder, Location loc, ValueRange) {
    ImplicitLocOpBuilder nested(loc, builder);
    IRMapping mapping;
    for (auto [dim, index] : llvm::enumerate(op.getBody()->getArguments()))
      if (!index.use_empty())
        mapping.map(index, linalg::IndexOp::create(nested, loc, dim));
    for (Operation &scalar : op.getBody()->without_terminator()) {
      auto check = dyn_cast<cf::AssertOp>(scalar);
      if (!check) {
        nested.clone(scalar, mapping);
        continue;
      }
      // Only the padding has to meet it.
      Value holds =
          arith::OrIOp::create(nested, isInSource(nested, op, own),
                               mapping.lookupOrDefault(check.getArg()));
      cf::AssertOp::create(nested, check.getLoc(), holds, check.getMsg());
    }
    linalg::YieldOp::create(
        nested, loc,
        mapping.lookupOrDefault(op.getBody()->back().getOperand(0)));
  };
  return linalg::GenericOp::create(
             b, TypeRange(type), ValueRange(), empty,
             b.getMultiDimIdentityMap(type.getRank()),
             SmallVector<utils::IteratorType>(type.getRank(),
                                              utils::IteratorType::parallel),
             copyRegion)
      .getResult(0);
}

/// A negative amount crops, so only what is left of the source is placed.
static Value decompose(ImplicitLocOpBuilder &b, tensor::PadOp op) {
  SmallVector<Value> own = getSizes(b, op.getSource()), sizes, from, kept, to;
  for (auto [size, mixedLow, mixedHigh] :
       llvm::zip(own, op.getMixedLowPad(), op.getMixedHighPad())) {
    Int low = getInt(b, mixedLow), high = getInt(b, mixedHigh);
    sizes.push_back(Int(b, size) + low + high);
    to.push_back(low.maxSigned(0));
    from.push_back(low.maxSigned(0) - low);
    Int left = Int(b, size) + low.minSigned(0) + high.minSigned(0);
    kept.push_back(Value(left) == size ? left : left.maxSigned(0));
  }
  Value part = op.getSource();
  if (!llvm::equal(kept, own, [](Value lhs, Value rhs) {
        return isEqualConstantIntOrValue(lhs, rhs);
      }))
    part = tensor::ExtractSliceOp::create(
        b, part, llvm::to_vector_of<OpFoldResult>(from),
        getAsOpFoldResult(kept),
        SmallVector<OpFoldResult>(kept.size(), b.getIndexAttr(1)));
  return place(b, part, fill(b, op, sizes), to);
}

//===----------------------------------------------------------------------===//
// tensor.reshape
//===----------------------------------------------------------------------===//

/// Goes by way of one dimension. Canonicalization merges the two steps where
/// one of them would do.
static Value decompose(ImplicitLocOpBuilder &b, tensor::ReshapeOp op) {
  auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  if (!shape || !from || !shape.getType().getElementType().isIndex())
    return nullptr;
  auto type = cast<RankedTensorType>(op.getType());
  SmallVector<ReassociationIndices> none;
  Value flat = from.getRank() == 0
                   ? tensor::ExpandShapeOp::create(b, from.clone({1}),
                                                   op.getSource(), none)
                   : collapse(b, op.getSource(), from.getRank());
  if (type.getRank() == 0)
    return tensor::CollapseShapeOp::create(
        b, type, castTo(b, flat, type.clone({1})), none);

  SmallVector<Value> sizes(shape.getElements());
  for (auto [size, known] : llvm::zip(sizes, type.getShape()))
    if (ShapedType::isStatic(known))
      size = arith::ConstantIndexOp::create(b, known);
  return castTo(b, expand(b, flat, type.getRank(), sizes), type);
}

void tc::decomposeIntoSlices(func::FuncOp function) {
  SmallVector<Operation *> ops = getHostOps(function);
  for (Operation &op : llvm::make_pointee_range(ops)) {
    ImplicitLocOpBuilder b(op.getLoc(), &op);
    Value result =
        llvm::TypeSwitch<Operation *, Value>(&op)
            .Case<tensor::ConcatOp, tensor::ExtractSliceOp,
                  tensor::InsertSliceOp, tensor::PadOp, tensor::ReshapeOp>(
                [&](auto known) { return decompose(b, known); })
            .Default(Value());
    if (!result)
      continue;
    op.getResult(0).replaceAllUsesWith(result);
    op.erase();
  }
}
