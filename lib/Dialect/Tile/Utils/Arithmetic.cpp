//===- Arithmetic.cpp - Short integer expressions -------------------------===//

#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tile;

Int Int::i64(ImplicitLocOpBuilder &builder, OpFoldResult index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return i64(builder, *constant);
  return Int(builder, cast<Value>(index)).toI64();
}

Int Int::to(Type type) const {
  Type own = value.getType();
  if (own == type)
    return *this;
  if (own.isIndex() || type.isIndex())
    return {*builder, builder->createOrFold<arith::IndexCastUIOp>(type, value)};
  if (own.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return {*builder, builder->createOrFold<arith::ExtUIOp>(type, value)};
  return {*builder, builder->createOrFold<arith::TruncIOp>(type, value)};
}

Value Int::like(int64_t constant) const {
  return arith::ConstantOp::create(
      *builder, builder->getIntegerAttr(value.getType(), constant));
}
