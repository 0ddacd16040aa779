//===- Real.cpp - Short floating-point expressions ------------------------===//

#include "Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;

Real Real::like(double constant) const {
  return like(
      arith::ConstantOp::create(*builder, FloatAttr::get(getType(), constant)));
}

Int Real::getBits() const {
  return {*builder,
          arith::BitcastOp::create(
              *builder, builder->getIntegerType(getType().getWidth()), value)};
}

Real Real::withBits(Int bits) const {
  return like(arith::BitcastOp::create(*builder, getType(), bits));
}

Real Real::to(Type type) const {
  if (type == getType())
    return *this;
  if (type.getIntOrFloatBitWidth() > getType().getWidth())
    return like(arith::ExtFOp::create(*builder, type, value));
  return like(arith::TruncFOp::create(*builder, type, value));
}

Real Real::polynomial(const Table &table) const {
  Real sum = like(pick(table).back());
  for (double coefficient : llvm::reverse(pick(table).drop_back()))
    sum = sum.fma(*this, coefficient);
  return sum;
}

Real Real::oddPolynomial(const Table &table) const {
  Real square = *this * *this;
  return fma(square.polynomial(table) * square, *this);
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

Real Real::intrinsic(const Twine &name) const {
  return like(LLVM::CallIntrinsicOp::create(
                  *builder, getType(),
                  builder->getStringAttr("llvm.nvvm." + name), value)
                  .getResult(0));
}

Values tc::emitWhile(ImplicitLocOpBuilder &b, ValueRange state,
                     function_ref<Value(ValueRange)> condition,
                     function_ref<Values(ValueRange)> step) {
  // The callbacks' builder is `b` itself, so the expressions follow it.
  return scf::WhileOp::create(
             b, state.getTypes(), state,
             [&](OpBuilder &, Location, ValueRange now) {
               scf::ConditionOp::create(b, condition(now), now);
             },
             [&](OpBuilder &, Location, ValueRange now) {
               scf::YieldOp::create(b, step(now));
             })
      .getResults();
}
