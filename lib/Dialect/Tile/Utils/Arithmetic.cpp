//===- Arithmetic.cpp - Short integer expressions -------------------------===//

#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tile;

Int Int::i64(ImplicitLocOpBuilder &builder, OpFoldResult index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return i64(builder, *constant);
  return Int(builder, cast<Value>(index)).toI64();
}

Int Int::to(Type type) const {
  Type own = getElementTypeOrSelf(value), element = type;
  if (own == element)
    return *this;
  type = withElements(value, element);
  if (own.isIndex() || type.isIndex())
    return {*builder, builder->createOrFold<arith::IndexCastUIOp>(type, value)};
  if (own.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return {*builder, builder->createOrFold<arith::ExtUIOp>(type, value)};
  return {*builder, builder->createOrFold<arith::TruncIOp>(type, value)};
}

Value Int::like(int64_t constant) const {
  return createConstant(
      *builder, value.getType(),
      builder->getIntegerAttr(getElementTypeOrSelf(value), constant));
}

Type tile::withElements(Value like, Type element) {
  auto tile = dyn_cast<ShapedType>(like.getType());
  return tile ? tile.clone(element) : element;
}

Value tile::createConstant(ImplicitLocOpBuilder &b, Type type,
                           TypedAttr value) {
  if (auto tile = dyn_cast<ShapedType>(type))
    value = SplatElementsAttr::get(tile, Attribute(value));
  return arith::ConstantOp::create(b, value);
}

Value tile::createSum(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (getElementTypeOrSelf(lhs).isInteger())
    return arith::AddIOp::create(b, lhs, rhs);
  return arith::AddFOp::create(b, lhs, rhs);
}

SmallVector<Int> tile::delinearize(Int number, ArrayRef<Int> radices) {
  SmallVector<Int> digits;
  for (Int radix : llvm::reverse(radices))
    digits.insert(digits.begin(),
                  std::exchange(number, number / radix) % radix);
  digits.insert(digits.begin(), number);
  return digits;
}

Int tile::evaluate(ImplicitLocOpBuilder &b, AffineExpr expr, ValueRange dims,
                   ValueRange symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Int::i32(b, static_cast<int32_t>(constant.getValue()));
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return {b, dims[dim.getPosition()]};
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return {b, symbols[symbol.getPosition()]};
  Int lhs = evaluate(b, cast<AffineBinaryOpExpr>(expr).getLHS(), dims, symbols),
      rhs = evaluate(b, cast<AffineBinaryOpExpr>(expr).getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
    // A number that is known to have 31 bits divides in fewer instructions.
  case AffineExprKind::Mod:
    return (lhs & INT32_MAX) % rhs;
  default:
    return (lhs & INT32_MAX) / rhs;
  }
}
