//===- Arithmetic.h - Short integer expressions -----------------*- C++ -*-===//
//
// Index arithmetic reads better as `(x / 8 + y) * 2` than as builder calls.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_ARITHMETIC_H
#define TC_DIALECT_TILE_UTILS_ARITHMETIC_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::tile {

/// An integer, or a tile of them, with operators that build folded `arith` ops
/// at the builder's insertion point. Division, remainder and `<` are unsigned.
class Int {
public:
  Int(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  static Int i32(ImplicitLocOpBuilder &builder, int64_t value) {
    return {builder, arith::ConstantIntOp::create(builder, value, 32)};
  }
  static Int i64(ImplicitLocOpBuilder &builder, int64_t value) {
    return {builder, arith::ConstantIntOp::create(builder, value, 64)};
  }
  /// A size, stride or offset as an `i64`.
  static Int i64(ImplicitLocOpBuilder &builder, OpFoldResult index);

  operator Value() const { return value; }
  ImplicitLocOpBuilder &getBuilder() const { return *builder; }

  Int operator+(auto rhs) const { return apply<arith::AddIOp>(rhs); }
  Int operator-(auto rhs) const { return apply<arith::SubIOp>(rhs); }
  Int operator*(auto rhs) const { return apply<arith::MulIOp>(rhs); }
  Int operator/(auto rhs) const { return apply<arith::DivUIOp>(rhs); }
  Int operator%(auto rhs) const { return apply<arith::RemUIOp>(rhs); }
  Int operator&(auto rhs) const { return apply<arith::AndIOp>(rhs); }
  Int operator|(auto rhs) const { return apply<arith::OrIOp>(rhs); }
  Int operator^(auto rhs) const { return apply<arith::XOrIOp>(rhs); }
  Int operator<<(auto rhs) const { return apply<arith::ShLIOp>(rhs); }
  Int operator>>(auto rhs) const { return apply<arith::ShRUIOp>(rhs); }
  Int operator<(auto rhs) const {
    return compare(arith::CmpIPredicate::ult, rhs);
  }
  Int equals(auto rhs) const { return compare(arith::CmpIPredicate::eq, rhs); }
  Int lessSigned(auto rhs) const {
    return compare(arith::CmpIPredicate::slt, rhs);
  }
  Int minSigned(auto rhs) const { return apply<arith::MinSIOp>(rhs); }
  Int maxSigned(auto rhs) const { return apply<arith::MaxSIOp>(rhs); }
  Int ceilDiv(int64_t rhs) const { return (*this + (rhs - 1)) / rhs; }

  /// For an `i1`: `ifTrue` or `ifFalse`, which may be a number.
  Int select(Int ifTrue, auto ifFalse) const {
    return {*builder, builder->createOrFold<arith::SelectOp>(
                          value, ifTrue.value, ifTrue.like(ifFalse))};
  }

  /// Zero-extended or truncated.
  Int to(Type type) const;
  Int toI32() const { return to(builder->getI32Type()); }
  Int toI64() const { return to(builder->getI64Type()); }
  Int toIndex() const { return to(builder->getIndexType()); }

private:
  Value like(Value other) const { return other; }
  Value like(int64_t constant) const;

  template <typename OpT>
  Int apply(auto rhs) const {
    return {*builder, builder->createOrFold<OpT>(value, like(rhs))};
  }
  Int compare(arith::CmpIPredicate predicate, auto rhs) const {
    return {*builder,
            builder->createOrFold<arith::CmpIOp>(predicate, value, like(rhs))};
  }

  ImplicitLocOpBuilder *builder;
  Value value;
};

/// `element`, or a tile of it if `like` is a tile.
Type withElements(Value like, Type element);

/// A scalar of `type`, or a tile of it with `value` everywhere.
Value createConstant(ImplicitLocOpBuilder &b, Type type, TypedAttr value);

/// The sum of two integers or floats, or of two tiles of them.
Value createSum(ImplicitLocOpBuilder &b, Value lhs, Value rhs);

/// The digits of `number`, most significant first. All but the first have the
/// radices `radices`.
SmallVector<Int> delinearize(Int number, ArrayRef<Int> radices);

/// The value of `expr` as an `i32`. What it divides must not be negative.
Int evaluate(ImplicitLocOpBuilder &b, AffineExpr expr, ValueRange dims,
             ValueRange symbols);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_ARITHMETIC_H
