//===- Tiles.cpp - Arithmetic on complex tiles ----------------------------===//

#include "Tiles.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

Int fft::iota(ImplicitLocOpBuilder &b, Coord shape, int dim) {
  return {b, tile::IotaOp::create(
                 b, RankedTensorType::get(shape, b.getI32Type()), dim)};
}

Int fft::splat(ImplicitLocOpBuilder &b, Coord shape, Value scalar) {
  return {b, b.createOrFold<tensor::SplatOp>(scalar, ArrayRef<int64_t>(shape))};
}

Int fft::extendSigned(Int narrow) {
  ImplicitLocOpBuilder &b = narrow.getBuilder();
  return {b, b.createOrFold<arith::ExtSIOp>(
                 tile::withElements(narrow, b.getI64Type()), Value(narrow))};
}

Value fft::combineMasks(ImplicitLocOpBuilder &b, Value first, Value second) {
  if (first && second)
    return Int(b, first) & second;
  return first ? first : second;
}

Real fft::keepWhere(Real number, Value mask) {
  if (!mask)
    return number;
  return matchPattern(mask, m_Zero()) ? number.like(0.0)
                                      : number.where(mask, 0.0);
}

Complex fft::keepWhere(Complex number, Value mask) {
  return {keepWhere(number.re, mask), keepWhere(number.im, mask)};
}

Factor Factor::of(ImplicitLocOpBuilder &b, ValueRange parts) {
  Factor factor{Complex::of(b, {parts[0], parts[1]}), std::nullopt};
  if (parts.size() > 2)
    factor.low = Complex::of(b, {parts[2], parts[3]});
  return factor;
}

Factor Factor::conjugate(bool really) const {
  Factor other{high.conjugate(really), low};
  if (low)
    other.low = low->conjugate(really);
  return other;
}

Complex fft::operator*(Complex x, const Factor &factor) {
  if (!factor.low)
    return x * factor.high;
  // Added last, the small product would only be rounded away.
  Complex rest = x * *factor.low, high = factor.high;
  return {x.re.fma(high.re, x.im.fma(-high.im, rest.re)),
          x.re.fma(high.im, x.im.fma(high.re, rest.im))};
}

/// The Taylor series of sin(x) / x from the power 1, or of cos(x) from the
/// power 0, without its leading 1 and divided by x². Up to π/4, five terms
/// leave less than 1e-9, and eight less than 1e-17.
static Real sumSeries(Real square, int power) {
  SmallVector<double, 8> coefficients(square.isF32() ? 5 : 8);
  double factorial = 1;
  for (double &next : coefficients) {
    power += 2;
    factorial *= -power * (power - 1);
    next = 1 / factorial;
  }
  Real sum = square.like(coefficients.back());
  for (double next : llvm::drop_begin(llvm::reverse(coefficients)))
    sum = sum.fma(square, next);
  return sum;
}

Factor fft::getRoot(Int power, int64_t most, int64_t order, Type part,
                    bool hasTwoTerms) {
  ImplicitLocOpBuilder &b = power.getBuilder();
  // The nearest quarter turn is taken off in integers, which is exact.
  int64_t mostQuarters = (most * 4 + order / 2) / order;
  Int quarters = mostQuarters > 0 ? (power * 4 + order / 2) / order : power * 0;
  Value rest = power * 4 - quarters * order;
  Real angle =
      Real(b,
           arith::SIToFPOp::create(b, tile::withElements(rest, part), rest)) *
      static_cast<double>(-std::numbers::pi_v<long double> / 2 /
                          static_cast<long double>(order));
  Real square = angle * angle;
  Complex root{sumSeries(square, 0).fma(square, 1.0),
               (sumSeries(square, 1) * square).fma(angle, angle)};
  Complex turned = root;
  if (mostQuarters >= 1)
    turned = root.where((quarters & 1).equals(0), {root.im, -root.re});
  if (mostQuarters >= 2)
    turned = turned.where((quarters & 2).equals(0), {-turned.re, -turned.im});
  if (!hasTwoTerms)
    return {turned, std::nullopt};
  // One step of Newton's method. The larger square comes first, to cancel.
  Real shortfall = root.im.fma(-root.im, root.re.fma(-root.re, 1.0)) * 0.5;
  return {turned, Complex{turned.re * shortfall, turned.im * shortfall}};
}

Factor fft::getChirp(Int index, int64_t length, Type part, bool hasTwoTerms) {
  if (length > UINT16_MAX)
    index = index.toI64();
  return getRoot((index * index % (2 * length)).toI32(), 2 * length - 1,
                 2 * length, part, hasTwoTerms);
}

ValueRange fft::gather(Value memory, Int offsets, int64_t count, Value mask,
                       Value block) {
  SmallVector<Type> types(
      count,
      tile::withElements(offsets, tile::getTileElementType(memory.getType())));
  return tile::GatherOp::create(offsets.getBuilder(), types, memory, offsets,
                                mask, block)
      .getValues();
}

void fft::forEachStep(ImplicitLocOpBuilder &b, int64_t count,
                      function_ref<void(Int step)> body) {
  auto loop =
      scf::ForOp::create(b, Int::i32(b, 0), Int::i32(b, count), Int::i32(b, 1));
  loop->setAttr(tile::kIndependentAttrName, b.getUnitAttr());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body({b, loop.getInductionVar()});
}

void fft::sinkStores(ImplicitLocOpBuilder &b) {
  for (auto store :
       llvm::to_vector(b.getInsertionBlock()->getOps<tile::ScatterOp>()))
    if (isa<tile::ViewType>(store.getMemory().getType()))
      store->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
}
