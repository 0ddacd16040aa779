//===- Real.h - Short floating-point expressions ----------------*- C++ -*-===//
//
// A formula that is written with `Real` serves f32 and f64 alike. Its ops carry
// no fast-math flags, so each is rounded exactly where the formula says.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_REAL_H
#define TC_DIALECT_TILE_UTILS_REAL_H

#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::tile {

/// A float, or a tile of them, with operators that build ops at the builder's
/// insertion point. Their other operands may be numbers. Comparisons with NaN
/// are false.
class Real {
public:
  Real(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  operator Value() const { return value; }
  ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  FloatType getType() const {
    return cast<FloatType>(getElementTypeOrSelf(value));
  }
  bool isF32() const { return getType().isF32(); }
  /// The stored bits of the significand, and the largest exponent.
  int getFractionBits() const {
    return static_cast<int>(getType().getFPMantissaWidth()) - 1;
  }
  int getBias() const {
    return llvm::APFloat::semanticsMaxExponent(getType().getFloatSemantics());
  }

  Real operator-() const { return apply<arith::NegFOp>(); }
  Real operator+(auto rhs) const { return apply<arith::AddFOp>(rhs); }
  Real operator-(auto rhs) const { return apply<arith::SubFOp>(rhs); }
  Real operator*(auto rhs) const { return apply<arith::MulFOp>(rhs); }
  Int operator<(auto rhs) const {
    return compare(arith::CmpFPredicate::OLT, rhs);
  }
  Int operator<=(auto rhs) const {
    return compare(arith::CmpFPredicate::OLE, rhs);
  }
  Int operator>(auto rhs) const {
    return compare(arith::CmpFPredicate::OGT, rhs);
  }
  Int equals(auto rhs) const { return compare(arith::CmpFPredicate::OEQ, rhs); }
  Int isNaN() const { return compare(arith::CmpFPredicate::UNO, *this); }
  Int hasSignBit() const { return getBits().lessSigned(0); }

  /// this * factor + term, rounded once.
  Real fma(auto factor, auto term) const {
    return apply<math::FmaOp>(factor, term);
  }
  Real abs() const { return apply<math::AbsFOp>(); }
  Real floor() const { return apply<math::FloorOp>(); }
  Real withSignOf(Real other) const { return apply<math::CopySignOp>(other); }
  /// These keep a NaN.
  Real atMost(auto limit) const { return apply<arith::MinimumFOp>(limit); }
  Real atLeast(auto limit) const { return apply<arith::MaximumFOp>(limit); }
  /// This value where `condition` holds, and `other` elsewhere.
  Real where(Value condition, auto other) const {
    return like(
        arith::SelectOp::create(*builder, condition, value, like(other)));
  }
  /// This value, except where `condition` holds.
  Real unless(Int condition, auto other) const {
    return like(other).where(condition, value);
  }

  /// A value or a constant of this type.
  Real like(Value other) const { return {*builder, other}; }
  Real like(double constant) const;

  Int getBits() const;
  Real withBits(Int bits) const;
  /// Extended or rounded.
  Real to(Type type) const;

  /// The integer nearest to this * factor, which must be small.
  Real roundProduct(double factor) const;
  /// For a small integer: its low bits, and 2 to its power.
  Int getLowBits() const;
  Real getPowerOfTwo() const;

private:
  template <typename OpT>
  Real apply(auto... others) const {
    // Braces fix the order in which the constants are built.
    SmallVector<Value, 3> operands{value, like(others)...};
    return like(OpT::create(*builder, value.getType(), operands));
  }
  Int compare(arith::CmpFPredicate predicate, auto rhs) const {
    return {*builder,
            arith::CmpFOp::create(*builder, predicate, value, like(rhs))};
  }

  ImplicitLocOpBuilder *builder;
  Value value;
};

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_REAL_H
