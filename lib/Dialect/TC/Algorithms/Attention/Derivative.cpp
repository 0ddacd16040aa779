//===- Derivative.cpp - Differentiating scalar code -----------------------===//

#include "tc/Dialect/TC/Algorithms/Attention/Derivative.h"

#include "tc/Dialect/Tile/Utils/Real.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::numbers::ln2;
using tile::Real;

static Real divide(Real lhs, Real rhs) {
  return lhs.like(arith::DivFOp::create(lhs.getBuilder(), lhs, rhs));
}

static Real invert(Real x) { return divide(x.like(1), x); }

template <typename OpT>
static Real apply(Real x) {
  return x.like(OpT::create(x.getBuilder(), x));
}

/// The slope of y = f(x), if `op` is such a function.
static std::optional<Real> getSlope(Operation *op, Real x, Real y) {
  return llvm::TypeSwitch<Operation *, std::optional<Real>>(op)
      .Case([&](arith::NegFOp) { return x.like(-1); })
      .Case([&](math::AbsFOp) {
        return x.like(1).withSignOf(x).unless(x.equals(0), 0);
      })
      .Case([&](math::ExpOp) { return y; })
      .Case([&](math::Exp2Op) { return y * ln2; })
      .Case([&](math::ExpM1Op) { return y + 1.0; })
      .Case([&](math::LogOp) { return invert(x); })
      .Case([&](math::Log2Op) { return invert(x * ln2); })
      .Case([&](math::Log1pOp) { return invert(x + 1.0); })
      .Case([&](math::SqrtOp) { return invert(y + y); })
      .Case([&](math::RsqrtOp) { return divide(y * -0.5, x); })
      .Case([&](math::TanhOp) { return (-y).fma(y, 1.0); })
      .Case([&](math::SinOp) { return apply<math::CosOp>(x); })
      .Case([&](math::CosOp) { return -apply<math::SinOp>(x); })
      .Case([&](math::AtanOp) { return invert(x.fma(x, 1.0)); })
      .Case([&](math::ErfOp) {
        return apply<math::ExpOp>(-x * x) * (2 * llvm::numbers::inv_sqrtpi);
      })
      .Case<math::FloorOp, math::CeilOp, math::RoundOp, math::RoundEvenOp,
            math::TruncOp>([&](auto) { return x.like(0); })
      .Default(std::nullopt);
}

/// What `change` in operand `index` adds to the result of `op`.
static std::optional<Real> getShare(Operation *op, unsigned index,
                                    Real change) {
  auto operand = [&](unsigned each) {
    return change.like(op->getOperand(each));
  };
  Real x = operand(index), y = change.like(op->getResult(0));
  return llvm::TypeSwitch<Operation *, std::optional<Real>>(op)
      .Case([&](arith::AddFOp) { return change; })
      .Case([&](arith::SubFOp) { return index == 0 ? change : -change; })
      .Case<arith::MulFOp, math::FmaOp>([&](auto) {
        return index == 2 ? change : change * operand(1 - index);
      })
      .Case([&](arith::DivFOp) {
        return divide(index == 0 ? change : -change * y, operand(1));
      })
      .Case([&](math::PowFOp) {
        if (index == 1)
          return change * y * apply<math::LogOp>(operand(0));
        Value lower = math::PowFOp::create(x.getBuilder(), x, operand(1) - 1.0);
        return change * operand(1) * lower;
      })
      .Case([&](arith::SelectOp select) {
        return index == 1 ? change.where(select.getCondition(), 0)
                          : change.like(0).where(select.getCondition(), change);
      })
      // Equal operands share the derivative, as in PyTorch.
      .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
            arith::MinNumFOp>([&](auto) {
        return change.unless(x.equals(operand(1 - index)), change * 0.5)
            .where(x.equals(y), 0);
      })
      .Case<arith::ExtFOp, arith::TruncFOp>(
          [&](auto) { return change.to(y.getType()); })
      .Default([&](Operation *) -> std::optional<Real> {
        std::optional<Real> slope = getSlope(op, x, y);
        return slope ? std::optional(*slope * change) : std::nullopt;
      });
}

FailureOr<Value> tc::differentiate(ImplicitLocOpBuilder &b, Value result,
                                   Value variable) {
  DenseMap<Value, Value> changes{{variable, Real(b, variable).like(1)}};
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(*b.getInsertionBlock()))) {
    for (OpOperand &operand : op->getOpOperands()) {
      Value change = changes.lookup(operand.get());
      // A comparison or an integer is constant almost everywhere.
      if (!change || (op->getResult(0).getType().isInteger() &&
                      !isa<arith::BitcastOp>(op)))
        continue;
      std::optional<Real> share =
          op->getResult(0).getType().isFloat()
              ? getShare(op, operand.getOperandNumber(), {b, change})
              : std::nullopt;
      if (!share)
        return op->emitOpError("has no derivative that attention's backward "
                               "pass knows; write the score function without "
                               "it");
      Value &sum = changes[op->getResult(0)];
      sum = sum ? *share + sum : *share;
    }
  }
  Value change = changes.lookup(result);
  return change ? change : Real(b, result).like(0);
}
