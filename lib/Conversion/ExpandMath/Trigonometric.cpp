//===- Trigonometric.cpp - Angles -----------------------------------------===//
//
// The hardware's sine has an absolute error, and only near zero a small one. So
// an angle is reduced to r + quadrant * pi/2, and polynomials take r.
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using std::numbers::pi;

/// Payne and Hanek's reduction of a large, positive angle m 2^e, in integers.
/// Only 192 bits of 2/pi matter: earlier ones add whole turns, and later ones
/// too little. Returns r and the quadrant.
static Values reduceLargeAngle(Real angle) {
  ImplicitLocOpBuilder &b = angle.getBuilder();
  Real wide = angle.to(b.getF64Type());
  int64_t one = int64_t{1} << wide.getFractionBits();
  Int bits = wide.getBits();
  Int m = (bits & (one - 1)) | one;
  // The window starts at the bit of the table that m 2^e turns into a 2.
  int64_t origin = 62 - wide.getFractionBits();
  Int start = (bits >> wide.getFractionBits()) + (origin - wide.getBias());
  Int firstWord = (start >> 6).toI32(), shift = start & 63;

  // Selects stand in for a table in memory.
  auto getWord = [&](int64_t index) {
    return Int::i64(b, static_cast<int64_t>(kTwoOverPi[index]));
  };
  SmallVector<Int> words = llvm::map_to_vector(llvm::seq<int64_t>(4), getWord);
  for (int64_t index = 1; index <= (origin + angle.getBias()) / 64; ++index) {
    Int isFirst = firstWord.equals(index);
    for (int64_t i : llvm::seq<int64_t>(4))
      words[i] = isFirst.select(getWord(index + i), words[i]);
  }
  for (int i : {0, 1, 2}) {
    Int carried = words[i + 1] >> 1 >> (shift ^ 63);
    words[i] = (words[i] << shift) | carried;
  }

  // The top 128 bits of the product have 2 before the point.
  auto middle = arith::MulUIExtendedOp::create(b, m, words[1]);
  // LLVM would find a carry in a comparison, but rescans the kernel for each.
  auto sum = arith::AddUIExtendedOp::create(
      b, arith::MulUIExtendedOp::create(b, m, words[2]).getHigh(),
      middle.getLow());
  Int low(b, sum.getSum()), carry = Int(b, sum.getOverflow()).toI64();
  Int high = m * words[0] + middle.getHigh() + carry;

  // Read as signed, the fraction counts from the nearest quadrant.
  Int spill = low >> 62;
  Real leading = wide.like(
      arith::SIToFPOp::create(b, wide.getType(), (high << 2) | spill));
  Real trailing =
      wide.like(arith::UIToFPOp::create(b, wide.getType(), low << 2));
  Real r = trailing.fma(0x1p-64, leading) * std::ldexp(pi, -65);
  return {r.to(angle.getType()), ((high + (int64_t{1} << 61)) >> 62).toI32()};
}

std::pair<Real, Real> formula::sincos(Real x) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Real size = x.abs();
  Int isLarge = (size > (x.isF32() ? 0x1p16 : 0x1p30)) & (size < kInfinity);
  auto reduced = scf::IfOp::create(
      b, isLarge,
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, reduceLargeAngle(size));
      },
      [&](OpBuilder &, Location) {
        Real n = size.roundProduct(2 / pi), r = size;
        for (double term : pick(x, kHalfPi))
          r = n.fma(-term, r);
        scf::YieldOp::create(b, Values{r, n.getLowBits()});
      });
  Real r = x.like(reduced.getResult(0)), square = r * r;
  Int quadrant(b, reduced.getResult(1));

  Real even = polynomial(square, kCos).fma(square, 1.0),
       odd = oddPolynomial(r, kSin);
  auto sineAt = [&](Int quarters) {
    Real value = odd.unless((quarters & 1).equals(1), even);
    return value.unless((quarters & 2).equals(2), -value);
  };
  Real sine = sineAt(quadrant);
  return {sine.unless(x.hasSignBit(), -sine), sineAt(quadrant + 1)};
}

Real formula::sin(Real x) { return sincos(x).first; }
Real formula::cos(Real x) { return sincos(x).second; }

Real formula::tan(Real x) {
  auto [sine, cosine] = sincos(x);
  return sine * reciprocal(cosine);
}

Real formula::atan(Real x) {
  Real size = x.abs();
  Int isSteep = size > 1.0;
  Real angle = oddPolynomial(size.unless(isSteep, reciprocal(size)), kAtan);
  return angle.unless(isSteep, -angle + pi / 2).withSignOf(x);
}

Real formula::atan2(Real y, Real x) {
  Real across = x.abs(), up = y.abs();
  Real smaller = across.atMost(up), larger = across.atLeast(up);
  // Two zeros, or two infinities, have no quotient.
  Real slope = divide(smaller, larger)
                   .unless(across.equals(up), 1.0)
                   .unless(larger.equals(0.0), 0.0);
  Real angle = oddPolynomial(slope, kAtan);
  angle = angle.unless(up > across, -angle + pi / 2);
  return angle.unless(x.hasSignBit(), -angle + pi).withSignOf(y);
}

static Real getOtherLeg(Real x) { return formula::sqrt((-x).fma(x, 1.0)); }

Real formula::asin(Real x) { return atan2(x, getOtherLeg(x)); }
Real formula::acos(Real x) { return atan2(getOtherLeg(x), x); }
