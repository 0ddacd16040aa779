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
  if (auto tile = dyn_cast<ShapedType>(value.getType()))
    type = tile.clone(element);
  if (own.isIndex() || type.isIndex())
    return {*builder, builder->createOrFold<arith::IndexCastUIOp>(type, value)};
  if (own.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
    return {*builder, builder->createOrFold<arith::ExtUIOp>(type, value)};
  return {*builder, builder->createOrFold<arith::TruncIOp>(type, value)};
}

Value Int::like(int64_t constant) const {
  TypedAttr number =
      builder->getIntegerAttr(getElementTypeOrSelf(value), constant);
  if (auto tile = dyn_cast<ShapedType>(value.getType()))
    number = SplatElementsAttr::get(tile, number);
  return arith::ConstantOp::create(*builder, number);
}
