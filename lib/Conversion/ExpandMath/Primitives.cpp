//===- Primitives.cpp - What formulas are made of -------------------------===//

#include "Primitives.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tc;

Real tc::polynomial(Real x, const Table &table) {
  ArrayRef<double> coefficients = pick(x, table);
  Real sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = sum.fma(x, coefficient);
  return sum;
}

Real tc::oddPolynomial(Real x, const Table &table) {
  Real square = x * x;
  return x.fma(polynomial(square, table) * square, x);
}

Real tc::intrinsic(Real x, const Twine &name) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  return x.like(
      LLVM::CallIntrinsicOp::create(
          b, x.getType(), b.getStringAttr("llvm.nvvm." + name), Value(x))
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
