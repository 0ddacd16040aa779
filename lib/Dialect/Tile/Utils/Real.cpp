//===- Real.cpp - Short floating-point expressions ------------------------===//

#include "tc/Dialect/Tile/Utils/Real.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tile;

Real Real::like(double constant) const {
  return like(createConstant(*builder, value.getType(),
                             FloatAttr::get(getType(), constant)));
}

Int Real::getBits() const {
  return {
      *builder,
      arith::BitcastOp::create(
          *builder,
          withElements(value, builder->getIntegerType(getType().getWidth())),
          value)};
}

Real Real::withBits(Int bits) const {
  return like(arith::BitcastOp::create(*builder, value.getType(), bits));
}

Real Real::to(Type type) const {
  if (type == getType())
    return *this;
  if (type.getIntOrFloatBitWidth() > getType().getWidth())
    return like(
        arith::ExtFOp::create(*builder, withElements(value, type), value));
  return like(
      arith::TruncFOp::create(*builder, withElements(value, type), value));
}

/// A sum with this number has no bits below the point, and holds a small term
/// in its lowest ones.
static double getShifter(Real x) {
  return std::ldexp(1.5, x.getFractionBits());
}

Real Real::roundProduct(double factor) const {
  return fma(factor, getShifter(*this)) - getShifter(*this);
}

Int Real::getLowBits() const {
  return (*this + getShifter(*this)).getBits().toI32();
}

Real Real::getPowerOfTwo() const {
  return withBits((*this + (getShifter(*this) + getBias())).getBits()
                  << getFractionBits());
}
