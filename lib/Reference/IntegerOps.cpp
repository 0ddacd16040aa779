//===- IntegerOps.cpp - Elementwise ops on integers -----------------------===//
//
// An integer is exact unless it comes from a float near a boundary. Then it has
// only a few possible values, and each of them is tried.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;
using llvm::APIntOps::RoundingSDiv;
using llvm::APIntOps::RoundingUDiv;
using Rounding = APInt::Rounding;

/// Null where the op is undefined.
using Outcome = std::optional<APInt>;
/// `width` is the result's. A unary op ignores `b`.
using Definition = Outcome (*)(const APInt &a, const APInt &b, unsigned width);

static Outcome power(APInt base, APInt exponent) {
  APInt result(base.getBitWidth(), 1);
  if (exponent.isNegative() && base.isZero())
    return std::nullopt;
  if (exponent.isNegative() && !base.abs().isOne())
    return result - 1;
  for (; !exponent.isZero(); exponent.lshrInPlace(1), base *= base)
    if (exponent[0])
      result *= base;
  return result;
}

static Definition getDefinition(StringRef name, bool isSecondResult) {
#define OP_IF(name, defined, result)                                           \
  .Case(name,                                                                  \
        []([[maybe_unused]] const APInt &a, [[maybe_unused]] const APInt &b,   \
           [[maybe_unused]] unsigned width) {                                  \
          return (defined) ? Outcome(result) : std::nullopt;                   \
        })
#define OP(name, result) OP_IF(name, true, result)
  // clang-format off
  if (isSecondResult)
    return llvm::StringSwitch<Definition>(name)
        OP("arith.addui_extended", APInt(1, (a + b).ult(a)))
        OP("arith.mulsi_extended", llvm::APIntOps::mulhs(a, b))
        OP("arith.mului_extended", llvm::APIntOps::mulhu(a, b))
        .Default(nullptr);
  return llvm::StringSwitch<Definition>(name)
      OP("arith.addi", a + b)
      OP("arith.subi", a - b)
      OP("arith.muli", a * b)
      OP("arith.addui_extended", a + b)
      OP("arith.mulsi_extended", a * b)
      OP("arith.mului_extended", a * b)
      OP("arith.andi", a & b)
      OP("arith.ori", a | b)
      OP("arith.xori", a ^ b)
      OP("arith.maxsi", llvm::APIntOps::smax(a, b))
      OP("arith.minsi", llvm::APIntOps::smin(a, b))
      OP("arith.maxui", llvm::APIntOps::umax(a, b))
      OP("arith.minui", llvm::APIntOps::umin(a, b))
      OP_IF("arith.divsi", !b.isZero(), a.sdiv(b))
      OP_IF("arith.divui", !b.isZero(), a.udiv(b))
      OP_IF("arith.remsi", !b.isZero(), a.srem(b))
      OP_IF("arith.remui", !b.isZero(), a.urem(b))
      OP_IF("arith.ceildivsi", !b.isZero(), RoundingSDiv(a, b, Rounding::UP))
      OP_IF("arith.ceildivui", !b.isZero(), RoundingUDiv(a, b, Rounding::UP))
      OP_IF("arith.floordivsi", !b.isZero(), RoundingSDiv(a, b, Rounding::DOWN))
      OP_IF("arith.shli", b.ult(width), a.shl(b))
      OP_IF("arith.shrsi", b.ult(width), a.ashr(b))
      OP_IF("arith.shrui", b.ult(width), a.lshr(b))
      OP("arith.extsi", a.sext(width))
      OP("arith.extui", a.zext(width))
      OP("arith.trunci", a.trunc(width))
      OP("arith.index_cast", a.sextOrTrunc(width))
      OP("arith.index_castui", a.zextOrTrunc(width))
      OP("math.absi", a.abs())
      OP("math.ctlz", APInt(width, a.countl_zero()))
      OP("math.cttz", APInt(width, a.countr_zero()))
      OP("math.ctpop", APInt(width, a.popcount()))
      OP("math.ipowi", power(a, b))
      .Default(nullptr);
  // clang-format on
#undef OP
#undef OP_IF
}

static bool satisfies(arith::CmpIPredicate predicate, const APInt &a,
                      const APInt &b) {
  using enum arith::CmpIPredicate;
  auto isAmong = [&](auto... all) { return ((predicate == all) || ...); };
  if (a == b)
    return isAmong(eq, sle, sge, ule, uge);
  return predicate == ne ||
         (a.slt(b) ? isAmong(slt, sle) : isAmong(sgt, sge)) ||
         (a.ult(b) ? isAmong(ult, ule) : isAmong(ugt, uge));
}

/// The op's result in unlimited integers, if that is monotonic in each operand
/// over these intervals.
static std::optional<Number> getUnwrapped(Operation *op, Number a, Number b,
                                          Integer right) {
  if (isa<arith::AddIOp>(op))
    return a + b;
  if (isa<arith::SubIOp>(op))
    return a - b;
  if (isa<arith::MulIOp>(op))
    return a * b;
  if (isa<arith::MaxSIOp>(op))
    return std::max(a, b);
  if (isa<arith::MinSIOp>(op))
    return std::min(a, b);
  if (isa<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp>(op))
    return a;
  if (isa<arith::ShRSIOp>(op) && right.low >= 0 && right.high < 64)
    return std::floor(std::ldexp(a, -static_cast<int>(b)));
  if (isa<arith::DivSIOp>(op) && (right.low > 0 || right.high < 0))
    return std::trunc(a / b);
  return std::nullopt;
}

ElementRule reference::getIntegerRule(OpResult result) {
  Operation *op = result.getOwner();
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  Definition definition = getDefinition(op->getName().getStringRef(),
                                        result.getResultNumber() == 1);
  if (!definition && !comparison)
    return nullptr;
  NumberFormat from = getFormat(op->getOperand(0)), to = getFormat(result);
  arith::CmpIPredicate predicate =
      comparison ? comparison.getPredicate() : arith::CmpIPredicate::eq;
  auto apply = [=](int64_t a, int64_t b) -> std::optional<int64_t> {
    bool isSigned = from.getWidth() > 1;
    APInt left(from.getWidth(), a, isSigned),
        right(from.getWidth(), b, isSigned);
    if (!definition)
      return satisfies(predicate, left, right);
    Outcome outcome = definition(left, right, to.getWidth());
    return outcome ? std::optional(wrapTo(to, outcome->getZExtValue()))
                   : std::nullopt;
  };

  return [=](ArrayRef<Element> operands) -> Element {
    Integer a = operands[0].integer;
    Integer b = operands.size() > 1 ? operands[1].integer : Integer::exactly(0);
    Element anything = Element::unknown(to);
    std::optional<int64_t> value = apply(a.value, b.value);
    if (!value)
      return anything;
    anything.integer.value = *value;
    Integer range = Integer::exactly(*value);
    if (a.isExact() && b.isExact())
      return {.integer = range};
    auto include = [&](int64_t x) {
      range = {range.value, std::min(range.low, x), std::max(range.high, x)};
    };

    Number aSpan = Number(a.high) - a.low, bSpan = Number(b.high) - b.low;
    if ((aSpan + 1) * (bSpan + 1) <= 256) {
      for (int i = 0; i <= aSpan; ++i)
        for (int j = 0; j <= bSpan; ++j) {
          std::optional<int64_t> x = apply(a.low + i, b.low + j);
          if (!x)
            return anything;
          include(*x);
        }
      return {.integer = range};
    }
    // A signed comparison of intervals that lie apart is certain.
    if (!definition && predicate <= arith::CmpIPredicate::sge &&
        (a.high < b.low || b.high < a.low))
      return {.integer = range};
    for (int64_t x : {a.low, a.high})
      for (int64_t y : {b.low, b.high}) {
        std::optional<Number> corner = getUnwrapped(op, x, y, b);
        if (!corner || !to.fits(*corner))
          return anything;
        include(static_cast<int64_t>(*corner));
      }
    return {.integer = range};
  };
}
