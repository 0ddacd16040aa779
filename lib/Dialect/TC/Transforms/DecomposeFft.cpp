//===- DecomposeFft.cpp - One tc.group for each axis ----------------------===//

#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSEFFT
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// Allows for a scale that was rounded to f32.
static constexpr double kSlack = 1 + 0x1p-20;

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

/// `scale` as the sum of two f32 with its sign. The rounding of one would be a
/// gain, which adds up over repeated transforms. With opposite signs, an
/// infinity would become a NaN.
static std::pair<double, double> splitScale(double scale) {
  APFloat high(scale);
  bool losesInfo = false;
  if (high.convert(APFloat::IEEEsingle(), APFloat::rmTowardZero, &losesInfo) !=
      APFloat::opInexact)
    return {scale, 0};
  return {high.convertToDouble(), scale - high.convertToDouble()};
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
  return std::abs(scale) >= 1 || std::abs(scale) * points <= kSlack;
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

/// How much of `scale` to apply once `points` of `allPoints` are transformed. A
/// tone then only grows by a power of two, so later roundings to f16 add
/// nothing to this one.
static double getPartialScale(double scale, double points, double allPoints) {
  double most = std::max(std::abs(scale), 1 / points),
         ofTone = std::abs(scale) * allPoints / points;
  return scale == 0 ? most
                    : std::ldexp(ofTone, std::ilogb(most * kSlack / ofTone));
}

/// Whether the bound on the error in f16 has room for a rounding after each
/// stage of every axis. Otherwise it has room for those of one axis. An impulse
/// would be rounded alike all along two axes that are no powers of two.
static bool canRoundAllAxes(FftOp op) {
  constexpr size_t kMostAxes = 2, kMostStages = 6;
  size_t stages = 0;
  bool hasPowerOfTwo = false;
  for (int64_t axis : op.getTransformAxes()) {
    size_t fewest = kMostStages;
    for (const fft::Factors &radices :
         fft::getRadixSets(op.getLength(axis), /*tensorCores=*/true))
      fewest = std::min(fewest, radices.size());
    stages += fewest;
    hasPowerOfTwo |= llvm::isPowerOf2_64(op.getLength(axis));
  }
  return op.getAxes().size() <= kMostAxes && stages <= kMostStages &&
         hasPowerOfTwo;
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
  auto buildScale = [&](double factor) {
    Value known = getConstant(b, widePart, factor);
    return op.getDynamicScale()
               ? b.createOrFold<arith::MulFOp>(
                     convertScalar(b, op.getDynamicScale(), widePart), known)
               : known;
  };
  auto [high, low] =
      part.isF32() ? splitScale(staticScale) : std::pair(staticScale, 0.0);
  Value scale = buildScale(high), rest = low != 0 ? buildScale(low) : Value();
  double allPoints = 1;
  for (int64_t axis : op.getTransformAxes())
    allPoints *= static_cast<double>(op.getLength(axis));
  bool staysHalf = part.isF16() && !op.getDynamicScale() &&
                   suitsHalf(staticScale, allPoints);
  bool roundsAllAxes = staysHalf && canRoundAllAxes(op);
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
      total = getConstant(b, widePart,
                          getPartialScale(staticScale, points, allPoints));
    Value factor =
        b.createOrFold<arith::DivFOp>(total, std::exchange(applied, total));

    bool isReal = isLast && op.hasRealResult();
    FloatAttr halfScale;
    if (llvm::APFloat known(0.0);
        staysHalf && (isLast || roundsAllAxes) &&
        matchPattern(factor, m_ConstantFloat(&known)) &&
        suitsHalf(known.convertToDouble(),
                  static_cast<double>(op.getLength(axis))))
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
        if (isLast && rest)
          x = math::FmaOp::create(b, x, factor,
                                  arith::MulFOp::create(b, x, rest));
        else
          x = b.createOrFold<arith::MulFOp>(x, factor);
        return convertScalar(b, x, isLast ? part : between);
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
