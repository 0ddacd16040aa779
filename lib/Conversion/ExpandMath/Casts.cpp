//===- Casts.cpp - Conversions that saturate ------------------------------===//
//
// LLVM has no 8-bit floats, so these go through f16. E5M2 is the high byte of
// an f16. E4M3 is an f16's bits 7 to 13 and its sign, at 256 times the value.
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;

static constexpr double kE4M3Scale = 256;

static Real fp8ToF16(Real x, bool hasFp8) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Int bits = x.getBits().to(b.getI16Type());
  auto asHalf = [&](Int half) {
    return Real(b, arith::BitcastOp::create(b, b.getF16Type(), half));
  };
  if (isa<Float8E5M2Type>(x.getType()))
    return asHalf(bits << 8);
  if (hasFp8) {
    Value bytes =
        LLVM::BitcastOp::create(b, VectorType::get(2, b.getI8Type()), bits);
    Value pair = NVVM::ConvertF8x2ToF16x2Op::create(
        b, VectorType::get(2, b.getF16Type()), bytes, /*relu=*/false,
        x.getType());
    return x.like(LLVM::ExtractElementOp::create(b, pair, Int::i32(b, 0)));
  }
  // Adding the sign bit to itself moves it one place further than the rest.
  Real value = asHalf((bits + (bits & 0x80)) << 7) * kE4M3Scale;
  return value.unless((bits & 0x7f).equals(0x7f), kNaN);
}

/// The byte of an f32 or f64, rounded once.
static Int roundToFp8(Real x, FloatType type) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  const llvm::fltSemantics &format = type.getFloatSemantics();
  Real size = x.abs().atMost(APFloat::getLargest(format).convertToDouble());

  // Add and subtract a power of two whose last place is that of the result.
  Real binade =
      x.withBits(size.getBits() & -(int64_t{1} << x.getFractionBits()))
          .atLeast(APFloat::getSmallestNormalized(format).convertToDouble());
  Real shifter =
      binade * std::ldexp(1, x.getFractionBits() + 1 -
                                 static_cast<int>(type.getFPMantissaWidth()));
  Real rounded = ((size + shifter) - shifter).to(b.getF32Type());

  bool isE5M2 = isa<Float8E5M2Type>(type);
  Real half =
      (isE5M2 ? rounded : rounded * (1 / kE4M3Scale)).to(b.getF16Type());
  Int byte = (half.getBits() >> (isE5M2 ? 8 : 7)).toI32();
  byte = x.hasSignBit().select(byte | 0x80, byte);
  return x.isNaN().select(byte | 0x7f, byte).to(b.getI8Type());
}

Real formula::convert(Real x, Type type, bool hasFp8) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  if (x.getType() == type)
    return x;
  if (x.getType().getWidth() == 8)
    x = fp8ToF16(x, hasFp8);
  if (x.getType().getWidth() == 16 && x.getType() != type)
    x = x.to(b.getF32Type());
  if (type.getIntOrFloatBitWidth() != 8)
    return x.to(type);

  if (hasFp8 && x.isF32())
    return x.like(roundPair(b, x, x, type).front());
  return x.like(
      arith::BitcastOp::create(b, type, roundToFp8(x, cast<FloatType>(type))));
}

Values formula::roundPair(ImplicitLocOpBuilder &b, Value first, Value second,
                          Type type) {
  // The instructions take the high half first.
  bool isFp8 = type.getIntOrFloatBitWidth() == 8;
  Value pair;
  if (isFp8) {
    pair = NVVM::ConvertF32x2ToF8x2Op::create(
        b, VectorType::get(2, b.getI8Type()), second, first,
        NVVM::FPRoundingMode::RN, NVVM::SaturationMode::SATFINITE,
        /*relu=*/false, type);
  } else {
    StringAttr name = b.getStringAttr(type.isF16() ? "llvm.nvvm.ff2f16x2.rn"
                                                   : "llvm.nvvm.ff2bf16x2.rn");
    pair = LLVM::CallIntrinsicOp::create(b, VectorType::get(2, type), name,
                                         ValueRange{second, first})
               .getResult(0);
  }
  Values halves;
  for (int index : {0, 1}) {
    Value half = LLVM::ExtractElementOp::create(b, pair, Int::i32(b, index));
    halves.push_back(b.createOrFold<arith::BitcastOp>(type, half));
  }
  return halves;
}

Value formula::toInteger(Real x, Type type, Sign sign) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  // NVPTX compiles a conversion to i1 as a test for zero, and inverts it too.
  if (type.isInteger(1))
    return sign == Sign::Signed ? x <= -1.0 : x.like(1.0) <= x;
  StringAttr name = b.getStringAttr(sign == Sign::Signed ? "llvm.fptosi.sat"
                                                         : "llvm.fptoui.sat");
  return LLVM::CallIntrinsicOp::create(b, type, name, Value(x)).getResult(0);
}

Real formula::toF32ForBf16(ImplicitLocOpBuilder &b, Value n, Sign sign) {
  auto toF32 = [&](Value integer) -> Real {
    if (sign == Sign::Signed)
      return {b, arith::SIToFPOp::create(b, b.getF32Type(), integer)};
    return {b, arith::UIToFPOp::create(b, b.getF32Type(), integer)};
  };
  // Gather the bits that f32 would drop into one, far enough below a bf16's
  // last place that all it does is to break a tie.
  Real size = toF32(n).abs();
  Int bits(b, n);
  int width = static_cast<int>(n.getType().getIntOrFloatBitWidth());
  for (int cut = 8; cut + 10 < width; cut += 14) {
    int64_t low = (int64_t{1} << cut) - 1;
    Int sticky = (bits & low) + low;
    Int gathered = (bits | sticky) & ~low;
    bits = (size > std::ldexp(1, cut + 10)).select(gathered, bits);
  }
  return toF32(bits);
}
