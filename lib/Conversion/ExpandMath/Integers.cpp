//===- Integers.cpp - Integer quotients and powers ------------------------===//

#include "Formulas.h"
#include "tc/Conversion/InlinePtx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tc;
using formula::Part;
using formula::Sign;

/// Unsigned. Two estimates in f64, each a little low, leave at most 1 to add.
static Int divide64(ImplicitLocOpBuilder &b, Int x, Int y, Part part) {
  auto toReal = [&](Int n) {
    return Real(b, arith::UIToFPOp::create(b, b.getF64Type(), n));
  };
  y = y.equals(0).select(Int::i64(b, 1), y);
  Real inverse = formula::reciprocal(toReal(y)) * (1 - 0x1p-48);
  Int quotient = Int::i64(b, 0);
  for (int round = 0; round < 2; ++round) {
    Int more(b,
             arith::FPToUIOp::create(b, b.getI64Type(), toReal(x) * inverse));
    quotient = quotient + more;
    x = x - more * y;
  }
  Int isDone = x < y;
  return part == Part::Quotient ? isDone.select(quotient, quotient + 1)
                                : isDone.select(x, x - y);
}

Value formula::divideIntegers(ImplicitLocOpBuilder &b, Value x, Value y,
                              Sign sign, Part part) {
  Type type = x.getType();
  bool isWide = type.isIndex() || type.isInteger(64);
  auto widen = [&](Value value) {
    if (sign == Sign::Signed && !isWide && !type.isInteger(32))
      value = arith::ExtSIOp::create(b, b.getI32Type(), value);
    return isWide ? Int(b, value).toI64() : Int(b, value).toI32();
  };
  Int lhs = widen(x), rhs = widen(y);
  if (!isWide)
    return Int(b, tile::emitDivision32(b, lhs, rhs, sign == Sign::Signed,
                                       part != Part::Quotient))
        .to(type);
  if (sign == Sign::Unsigned)
    return divide64(b, lhs, rhs, part).to(type);

  auto negateIf = [&](Int signSource, Int value) {
    Int negated = value * -1;
    return signSource.lessSigned(0).select(negated, value);
  };
  Int dividend = negateIf(lhs, lhs);
  Int size = divide64(b, dividend, negateIf(rhs, rhs), part);
  return negateIf(part == Part::Quotient ? lhs ^ rhs : lhs, size).to(type);
}

/// x^n, wrapping, for an unsigned n. A constant n unrolls the loop.
static Int powUnsigned(ImplicitLocOpBuilder &b, Int one, Int x, Int n) {
  if (APInt bits; matchPattern(n, m_ConstantInt(&bits))) {
    Int product = one;
    for (unsigned bit : llvm::reverse(llvm::seq(bits.getActiveBits())))
      product = product * product * (bits[bit] ? x : one);
    return product;
  }
  Values state = emitWhile(
      b, Values{one, x, n},
      [&](ValueRange now) { return Int(b, now[2]).equals(0).equals(0); },
      [&](ValueRange now) {
        Int product(b, now[0]), square(b, now[1]), rest(b, now[2]);
        Int factor = (rest & one).equals(one).select(square, one);
        return Values{product * factor, square * square, rest >> one};
      });
  return {b, state[0]};
}

Value formula::powIntegers(ImplicitLocOpBuilder &b, Value x, Value n) {
  // The loop's shift by 1 would be too long for this type.
  if (x.getType().isInteger(1))
    return Int(b, x) | Int(b, n).equals(0);
  Int one(b, arith::ConstantIntOp::create(b, x.getType(), 1));
  // A negative power is a fraction, and so 0, unless the base is 1 or -1. Then
  // only its parity matters.
  Int isNegative = Int(b, n).lessSigned(0);
  Int power =
      powUnsigned(b, one, {b, x}, isNegative.select(Int(b, n) & one, n));
  Int isUnit = Int(b, math::AbsIOp::create(b, x)).equals(one);
  return (isNegative.equals(0) | isUnit).select(power, 0);
}
