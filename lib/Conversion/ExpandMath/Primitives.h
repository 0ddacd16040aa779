//===- Primitives.h - What formulas are made of -----------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_EXPANDMATH_PRIMITIVES_H
#define TC_LIB_CONVERSION_EXPANDMATH_PRIMITIVES_H

#include "Tables.h"
#include "tc/Dialect/Tile/Utils/Real.h"

#include <limits>

namespace mlir::tc {

using tile::Int;
using tile::Real;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The part of `table` for the precision of `x`.
inline ArrayRef<double> pick(Real x, const Table &table) {
  return x.isF32() ? table.f32 : table.f64;
}
Real polynomial(Real x, const Table &table);
/// x + x^3 P(x^2).
Real oddPolynomial(Real x, const Table &table);

/// Calls llvm.nvvm.`name`.
Real intrinsic(Real x, const Twine &name);

using Values = SmallVector<Value>;

/// Builds `while (condition(state)) state = step(state)`, and returns the
/// state.
Values emitWhile(ImplicitLocOpBuilder &b, ValueRange state,
                 function_ref<Value(ValueRange)> condition,
                 function_ref<Values(ValueRange)> step);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_EXPANDMATH_PRIMITIVES_H
