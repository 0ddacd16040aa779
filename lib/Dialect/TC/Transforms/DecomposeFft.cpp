//===- DecomposeFft.cpp - One tc.group for each axis ----------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSEFFT
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// Applies `change` to a real number, or to both parts of a complex one.
static Value mapParts(ImplicitLocOpBuilder &b, Value number,
                      function_ref<Value(Value)> change) {
  if (!isa<ComplexType>(number.getType()))
    return change(number);
  Value re = change(complex::ReOp::create(b, number));
  Value im = change(complex::ImOp::create(b, number));
  return complex::CreateOp::create(b, ComplexType::get(re.getType()), re, im);
}

static Value getConstant(ImplicitLocOpBuilder &b, Type type, double value) {
  return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
}

/// Whether f16 has the range for the partial results of a transform of `points`
/// in all, whose scale is `scale`.
///
/// A partial transform of P points is no larger than the input times P, nor
/// than the whole one. So it stays finite with max(scale, 1 / P) of the scale.
/// Noise then grows or shrinks steadily from the input to the result, if the
/// scale is one of these. With any other, such as that of "ortho", it would dip
/// below both, and could underflow where they do not.
static bool suitsHalf(double scale, double points) {
  // The scale was rounded to f32.
  return std::abs(scale) >= 1 || std::abs(scale) * points <= 1 + 0x1p-20;
}

/// Whether one product in tf32 keeps the precision of a narrow result. With
/// Bluestein's algorithm the stages are too many for f16.
static bool canRoundToTf32(FftOp op) {
  Type part = getPartType(op.getType().getElementType());
  return part.isBF16() ||
         (part.isF16() &&
          llvm::all_of(op.getTransformAxes(), [&](int64_t axis) {
            return fft::isSmooth(op.getLength(axis));
          }));
}

/// The transform of one point is that point.
static Value buildTransform(ImplicitLocOpBuilder &b, Value input, Type result,
                            int64_t from, int64_t axis, FftOp op,
                            FloatAttr halfScale) {
  if (int64_t length = op.getLength(axis); length > 1)
    return DftOp::create(b, result, input, ArrayRef(from), ArrayRef(axis),
                         length, op.getInverse(), canRoundToTf32(op),
                         halfScale);
  if (input.getType() == result)
    return input;
  if (isa<ComplexType>(result))
    return complex::CreateOp::create(b, result, input,
                                     getConstant(b, input.getType(), 0));
  return complex::ReOp::create(b, input);
}

/// The axes in the order in which they are transformed. The real one must come
/// first in a forward transform, and last in an inverse.
static SmallVector<int64_t> orderAxes(FftOp op) {
  SmallVector<int64_t> axes = op.getTransformAxes();
  bool isReal = op.hasRealInput() || op.hasRealResult();
  llvm::sort(axes.begin(), axes.end() - isReal);
  if (!op.getInverse())
    std::reverse(axes.begin(), axes.end());
  return axes;
}

/// Among several axes, the cluster is for the tensor's last dimension, and the
/// strip for the others.
static ScheduleAttr getAxisSchedule(FftOp op, int64_t axis) {
  ScheduleAttr given = op.getScheduleAttr();
  if (!given || op.getAxes().size() == 1)
    return given;
  bool isLast = axis + 1 == op.getType().getRank();
  return ScheduleAttr::get(
      op.getContext(), {}, given.getStages(), given.getWarps(),
      isLast ? given.getCluster() : ArrayRef<int64_t>(), std::nullopt, {}, {},
      isLast ? std::nullopt : given.getStrip(), given.getTensorCores(),
      /*halo=*/{}, /*swap=*/{},
      /*pingpong=*/{}, /*split=*/{}, /*tail=*/{}, given.getEarlyLaunch(),
      /*evict=*/{});
}

static LogicalResult decompose(FftOp op) {
  if (llvm::Error error = fft::checkChip(getChip(op), op.getContext()))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  if (ScheduleAttr given = op.getScheduleAttr();
      given && op.getAxes().size() > 1 &&
      !(given.getPasses().empty() && given.getRadices().empty()))
    return op.emitOpError("takes 'passes' and 'radices' only with one axis; "
                          "write one op for each");
  if (ScheduleAttr given = op.getScheduleAttr();
      given && op.getAxes().size() > 1 &&
      llvm::product_of(given.getCluster()) > 1 &&
      !llvm::is_contained(op.getTransformAxes(), op.getType().getRank() - 1))
    return op.emitOpError("takes a 'cluster' for its last dimension, which is "
                          "not among its axes");

  ImplicitLocOpBuilder b(op.getLoc(), op);
  RankedTensorType result = op.getType();
  Type part = getPartType(result.getElementType());
  Type widePart = part.isF64() ? part : b.getF32Type();
  double staticScale = op.getNormFactor() * op.getScale().convertToDouble();
  Value scale = getConstant(b, widePart, staticScale);
  if (op.getDynamicScale())
    scale = b.createOrFold<arith::MulFOp>(
        convertScalar(b, op.getDynamicScale(), widePart), scale);
  double allPoints = 1;
  for (int64_t axis : op.getTransformAxes())
    allPoints *= static_cast<double>(op.getLength(axis));
  bool staysHalf = part.isF16() && !op.getDynamicScale() &&
                   suitsHalf(staticScale, allPoints);
  BoolAttr kind =
      op.getSchedule() ? op.getScheduleAttr().getTensorCores() : BoolAttr();
  bool asksForMmas = kind && kind.getValue();
  Type between = part.isF16() && !staysHalf ? widePart : part;

  Value data = op.getInput(), applied = getConstant(b, widePart, 1);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), data);
  SmallVector<int64_t> axes = orderAxes(op),
                       shape(op.getInput().getType().getShape());
  double points = 1;
  for (int64_t axis : axes) {
    bool isLast = axis == axes.back();
    shape[axis] = result.getDimSize(axis);
    points *= static_cast<double>(op.getLength(axis));

    Value total = isLast ? scale : applied;
    if (!isLast && staysHalf)
      total =
          getConstant(b, widePart, std::max(std::abs(staticScale), 1 / points));
    Value factor =
        b.createOrFold<arith::DivFOp>(total, std::exchange(applied, total));

    bool isReal = isLast && op.hasRealResult();
    // A tone's roundings add up from stage to stage, and the bound on the error
    // has room for those of one axis.
    FloatAttr halfScale;
    if (llvm::APFloat known(0.0); staysHalf && (isLast || asksForMmas) &&
                                  matchPattern(factor, m_ConstantFloat(&known)))
      halfScale = b.getF64FloatAttr(std::abs(known.convertToDouble()));
    Type wide = isReal ? widePart : ComplexType::get(widePart);
    auto type = isLast
                    ? result
                    : RankedTensorType::get(shape, ComplexType::get(between));
    // The input of a real transform has a dimension of its own.
    Mapped input = whole(data);
    SmallVector<OpFoldResult> all = sizes;
    sizes[axis] = all[axis] = b.getIndexAttr(shape[axis]);
    int64_t from = axis;
    if (op.getLength(axis) > 1 &&
        (isReal || !isa<ComplexType>(input.getType().getElementType()))) {
      from = std::ssize(all);
      all.push_back(b.getIndexAttr(input.getType().getDimSize(axis)));
      input.map = input.map.replace(b.getAffineDimExpr(axis),
                                    b.getAffineDimExpr(from), all.size(), 0);
    }
    GroupOp group = createGroup(b, type, all, input, [&](ValueRange elements) {
      Value number = mapParts(b, elements[0], [&](Value x) {
        return convertScalar(b, x, widePart);
      });
      number = buildTransform(b, number, wide, from, axis, op, halfScale);
      return mapParts(b, number, [&](Value x) {
        return convertScalar(b, b.createOrFold<arith::MulFOp>(x, factor),
                             isLast ? part : between);
      });
    });
    if (op.getLength(axis) > 1)
      group.setScheduleAttr(getAxisSchedule(op, axis));
    data = group.getResult(0);
  }
  op.replaceAllUsesWith(data);
  op.erase();
  return success();
}

namespace {
struct DecomposeFft : tc::impl::TCDecomposeFftBase<DecomposeFft> {
  void runOnOperation() override {
    getOperation().walk([&](FftOp op) {
      if (failed(decompose(op)))
        signalPassFailure();
    });
  }
};
} // namespace
