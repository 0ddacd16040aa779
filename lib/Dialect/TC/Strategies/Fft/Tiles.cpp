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

Value fft::combineMasks(ImplicitLocOpBuilder &b, Value first, Value second) {
  if (first && second)
    return Int(b, first) & second;
  return first ? first : second;
}

/// The Taylor series of sin(x) / x from the power 1, or of cos(x) from the
/// power 0, without its leading 1 and divided by x². Up to π/4, five terms
/// leave less than 1e-9.
static Real sumSeries(Real square, int power) {
  constexpr int kTerms = 5;
  std::array<double, kTerms> coefficients{};
  double coefficient = 1;
  for (double &next : coefficients) {
    power += 2;
    next = coefficient /= -power * (power - 1);
  }
  Real sum = square.like(coefficients.back());
  for (double next : llvm::drop_begin(llvm::reverse(coefficients)))
    sum = sum.fma(square, next);
  return sum;
}

Complex fft::getRoot(ImplicitLocOpBuilder &b, Int power, int64_t order) {
  // The nearest quarter turn is taken off in integers, which is exact.
  Int quarters = (power * 4 + order / 2) / order;
  Value rest = power * 4 - quarters * order;
  Real angle = Real(b, arith::SIToFPOp::create(
                           b, tile::withElements(rest, b.getF32Type()), rest)) *
               (-std::numbers::pi / 2 / static_cast<double>(order));
  Real square = angle * angle;
  Complex root{sumSeries(square, 0).fma(square, 1.0),
               (sumSeries(square, 1) * square).fma(angle, angle)};
  root = root.where((quarters & 1).equals(0), {root.im, -root.re});
  return root.where((quarters & 2).equals(0), {-root.re, -root.im});
}

Complex fft::getChirp(ImplicitLocOpBuilder &b, Int index, int64_t length) {
  if (length > UINT16_MAX)
    index = index.toI64();
  return getRoot(b, (index * index % (2 * length)).toI32(), 2 * length);
}

Complex fft::gather(ImplicitLocOpBuilder &b, Value buffer, Value offsets,
                    Value mask, Value block) {
  Type type = tile::withElements(offsets, b.getF32Type());
  auto parts = tile::GatherOp::create(b, TypeRange{type, type}, buffer, offsets,
                                      mask, block);
  return {{b, parts.getResult(0)}, {b, parts.getResult(1)}};
}

void fft::scatter(ImplicitLocOpBuilder &b, Complex points, Value buffer,
                  Value offsets, Value mask) {
  tile::ScatterOp::create(b, ValueRange{points.re, points.im}, buffer, offsets,
                          mask);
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
