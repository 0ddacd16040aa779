//===- Formulas.h - Math without calls --------------------------*- C++ -*-===//
//
// ptxas turns an IEEE division or square root, and some integer divisions, into
// a call, and one call anywhere makes it serialise every `wgmma`. These
// formulas use only instructions that stay inline. docs/numerics.md gives
// their errors.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_EXPANDMATH_FORMULAS_H
#define TC_LIB_CONVERSION_EXPANDMATH_FORMULAS_H

#include "Primitives.h"

namespace mlir::tc::formula {

// Algebraic.cpp

/// 1 / x, with subnormal arguments and results taken as zero.
Real reciprocal(Real x);
Real divide(Real x, Real y);
Real remainder(Real x, Real y);
Real sqrt(Real x);
Real rsqrt(Real x);
Real cbrt(Real x);

// Exponential.cpp

Real exp(Real x);
Real exp2(Real x);
Real expm1(Real x);
Real log(Real x);
Real log2(Real x);
Real log10(Real x);
Real log1p(Real x);
Real pow(Real x, Real y);
Real powInteger(Real x, Value n);
/// Whether `powConstant` takes this exponent: ±0.5, or a small integer.
bool isShortPower(double exponent);
/// Has the error bound and the special values of `pow`, without its logarithm.
Real powConstant(Real x, double exponent);
Real sinh(Real x);
Real cosh(Real x);
Real tanh(Real x);
Real asinh(Real x);
Real acosh(Real x);
Real atanh(Real x);
Real erf(Real x);
/// Of f32, within 6 ulps. It has one polynomial where `erf` has two.
Real roughErf(Real x);
Real erfc(Real x);

// Trigonometric.cpp

std::pair<Real, Real> sincos(Real x);
Real sin(Real x);
Real cos(Real x);
Real tan(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);

// Integers.cpp

enum class Sign { Unsigned, Signed };
enum class Part { Quotient, Remainder };
Value divideIntegers(ImplicitLocOpBuilder &b, Value x, Value y, Sign sign,
                     Part part);
Value powIntegers(ImplicitLocOpBuilder &b, Value x, Value n);

// Casts.cpp

/// Between any two float types. A result of 8 bits saturates.
Real convert(Real x, Type type, bool hasFp8);
/// Rounds two f32 with one instruction, to 16 bits or, on a chip with fp8,
/// to 8.
Values roundPair(ImplicitLocOpBuilder &b, Value first, Value second, Type type);
Value toInteger(Real x, Type type, Sign sign);
/// An f32 that rounds to the same bf16 as the integer `n` does.
Real toF32ForBf16(ImplicitLocOpBuilder &b, Value n, Sign sign);

} // namespace mlir::tc::formula

#endif // TC_LIB_CONVERSION_EXPANDMATH_FORMULAS_H
