//===- AttentionOps.cpp - tc.attention and its backward op ----------------===//

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

/// Fails unless the tensor called `name` can have the sizes `wanted`.
static LogicalResult verifyShape(Operation *op, StringRef name, Value tensor,
                                 ArrayRef<int64_t> wanted) {
  if (!tensor || succeeded(verifyCompatibleShape(getShape(tensor), wanted)))
    return success();
  return op->emitOpError("needs ")
         << name << " of " << cast<ShapedType>(tensor.getType()).clone(wanted)
         << ", but has " << tensor.getType();
}

static LogicalResult verifyFloats(Operation *op, StringRef name, Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  if (isa<Float16Type, BFloat16Type, Float32Type>(element))
    return success();
  return op->emitOpError("needs ")
         << name << " in f16, bf16 or f32, but has " << element;
}

static LogicalResult verifyHeads(Operation *op, Value q, Value k, Value v) {
  for (auto [name, tensor] : {std::pair("Q", q), {"K", k}, {"V", v}}) {
    ArrayRef<int64_t> shape = getShape(tensor);
    if (shape.size() != 4)
      return op->emitOpError("needs the batch, heads, length and head size in ")
             << name << ", but has " << tensor.getType();
    if (ShapedType::isDynamic(shape[1]) || ShapedType::isDynamic(shape[3]))
      return op->emitOpError("needs static heads and a static head size, but ")
             << name << " is " << tensor.getType();
    if (shape[3] < 1 || shape[3] > kMaxHeadSize)
      return op->emitOpError("has a head size of ")
             << shape[3] << " in " << name << ", but takes 1 to "
             << kMaxHeadSize;
    if (getElementTypeOrSelf(tensor) != getElementTypeOrSelf(q))
      return op->emitOpError("needs one element type for Q and ")
             << name << ", but has " << getElementTypeOrSelf(q) << " and "
             << getElementTypeOrSelf(tensor);
  }
  int64_t heads = getShape(q)[1], kvHeads = getShape(k)[1];
  if (kvHeads < 1 || heads < 1 || heads % kvHeads != 0)
    return op->emitOpError("has ")
           << heads << " heads in Q, which must be a positive multiple of the "
           << kvHeads << " in K";
  return verifyFloats(op, "Q", q);
}

static LogicalResult verifyMask(Operation *op, Value mask,
                                ArrayRef<int64_t> scores) {
  if (!mask)
    return success();
  Type element = getElementTypeOrSelf(mask);
  if (!element.isInteger(1) && !isa<FloatType>(element))
    return op->emitOpError("needs a mask of i1 or of floats, but has ")
           << element;
  bool fits = getShape(mask).size() <= scores.size();
  for (auto [own, full] :
       llvm::zip(llvm::reverse(getShape(mask)), llvm::reverse(scores)))
    fits &= own == 1 || succeeded(verifyCompatibleDims({own, full}));
  if (fits)
    return success();
  return op->emitOpError("cannot broadcast its mask, a ")
         << mask.getType() << ", to the scores, a "
         << cast<ShapedType>(mask.getType()).clone(scores);
}

/// What the forward and the backward op have in common.
template <typename OpT>
static LogicalResult verifyAttention(OpT op, Value pages) {
  if (failed(verifyNoUnknownAttributes(op)) ||
      failed(verifyChoice(op, "causal", op.getCausal(),
                          {"none", "upper_left", "lower_right"})) ||
      failed(
          verifyChoice(op, "precision", op.getPrecision(), {"f32", "tf32"})) ||
      failed(verifyHeads(op, op.getQuery(), op.getKey(), op.getValue())))
    return failure();
  auto toF32 = [](FloatAttr number) {
    return static_cast<float>(number.getValueAsDouble());
  };
  if (op.getScaleAttr() && !std::isfinite(toF32(op.getScaleAttr())))
    return op.emitOpError("needs a 'scale' that is finite in f32");
  if (FloatAttr cap = op.getSoftcapAttr();
      cap && !(std::isnormal(toF32(cap)) && toF32(cap) > 0))
    return op.emitOpError(
        "needs a 'softcap' that is positive and finite in f32");
  if (auto window = op.getWindow();
      window && (window->size() != 2 || *llvm::min_element(*window) < -1))
    return op.emitOpError("needs two values in 'window': the columns before "
                          "and after the diagonal, or -1 for all");

  ArrayRef<int64_t> q = getShape(op.getQuery()), k = getShape(op.getKey()),
                    v = getShape(op.getValue());
  int64_t keys = k[2];
  if (pages) {
    if (failed(verifyShape(op, "a page table", pages,
                           {q[0], ShapedType::kDynamic})))
      return failure();
    if (k[2] < 1 || v[2] != k[2])
      return op.emitOpError("needs one static, positive page size in K and V");
    int64_t entries = getShape(pages)[1];
    if (entries < 0 || llvm::MulOverflow(entries, k[2], keys))
      keys = ShapedType::kDynamic;
  }
  return success(
      succeeded(verifyShape(op, "a K", op.getKey(),
                            {pages ? k[0] : q[0], k[1], k[2], q[3]})) &&
      succeeded(
          verifyShape(op, "a V", op.getValue(), {k[0], k[1], k[2], v[3]})) &&
      succeeded(verifyMask(op, op.getMask(), {q[0], q[1], q[2], keys})) &&
      succeeded(verifyShape(op, "an output", op.getOutput(),
                            {q[0], q[1], q[2], v[3]})) &&
      succeeded(verifyFloats(op, "an output", op.getOutput())) &&
      succeeded(verifyShape(op, "a log-sum-exp", op.getLse(), q.drop_back())));
}

static LogicalResult verifyScoreFunction(Operation *op) {
  if (op->getRegion(0).empty())
    return success();
  Block &body = op->getRegion(0).front();
  Builder b(op);
  SmallVector<Type> arguments(5, b.getIndexType());
  arguments.front() = b.getF32Type();
  if (body.getArgumentTypes() != TypeRange(arguments) || body.empty() ||
      !isa<YieldOp>(body.back()) ||
      body.back().getOperandTypes() != TypeRange(arguments).take_front())
    return op->emitOpError("needs a region that takes an f32 score and its "
                           "batch, head, row and column as index values, and "
                           "gives an f32 with tc.yield");
  for (Operation &member : body.without_terminator()) {
    bool isOnIndices = (member.hasTrait<OpTrait::Elementwise>() ||
                        member.hasTrait<OpTrait::ConstantLike>()) &&
                       member.getNumResults() == 1 &&
                       member.getResult(0).getType().isIndex();
    if (!isOnIndices && !isScalarComputation(&member) &&
        !isa<tensor::ExtractOp>(member))
      return member.emitOpError(
          "cannot be part of a score function; use arith and math ops on "
          "scalars, with tensor.extract for a load and arith.select for a "
          "branch");
  }
  return success();
}

LogicalResult AttentionOp::verify() {
  return success(succeeded(verifyAttention(*this, getPages())) &&
                 succeeded(verifyShape(*this, "lengths", getLengths(),
                                       getShape(getQuery()).take_front())));
}

LogicalResult AttentionOp::verifyRegions() {
  return verifyScoreFunction(*this);
}

LogicalResult AttentionBackwardOp::verify() {
  if (failed(verifyAttention(*this, /*pages=*/Value())) ||
      failed(verifyShape(*this, "a gradient", getOutputGradient(),
                         getShape(getOutput()))))
    return failure();
  if (Type element = getElementTypeOrSelf(getQuery());
      getElementTypeOrSelf(getOutputGradient()) != element)
    return emitOpError("needs the output's gradient in ")
           << element << " like Q, but has "
           << getElementTypeOrSelf(getOutputGradient());
  for (auto [gradient, operand] : llvm::zip(getResults(), getOperands()))
    if (failed(verifyShape(*this, "a result", gradient, getShape(operand))) ||
        failed(verifyFloats(*this, "a result", gradient)))
      return failure();
  return success();
}

LogicalResult AttentionBackwardOp::verifyRegions() {
  return verifyScoreFunction(*this);
}

LogicalResult CacheOp::verify() {
  if (getPage() ? getAlong().size() != 3 : getAlong() != getOnto())
    return emitOpError("needs the page, the slot and the table's entry in "
                       "'along', or without a table the dimension of 'onto'");
  return success();
}
