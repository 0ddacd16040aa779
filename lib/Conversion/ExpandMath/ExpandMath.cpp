//===- ExpandMath.cpp - A formula for each op -----------------------------===//

#include "Formulas.h"
#include "tc/Conversion/Passes.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::tc {
#define GEN_PASS_DEF_EXPANDKERNELMATH
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using formula::Part;
using formula::Sign;

/// Some of LLVM's passes take more than linear time in a kernel's length.
static constexpr int64_t kMaxKernelOps = 500'000;

static LogicalResult checkLength(Operation &kernel) {
  int64_t count = 0;
  kernel.walk([&](Operation *) { ++count; });
  if (count <= kMaxKernelOps)
    return success();
  return emitError(kernel.getLoc(), "this kernel has ")
         << count
         << " ops for each thread once its math is expanded, and the limit is "
         << kMaxKernelOps
         << "; write its formula as several ops on tensors, or give it a "
            "smaller tile";
}

static SmallVector<Operation *> getArithmeticOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()))
      ops.push_back(op);
  });
  return ops;
}

static bool isFp8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type>(type);
}

static bool isSupported(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return llvm::is_contained({1u, 4u, 8u, 16u, 32u, 64u}, integer.getWidth());
  return !isa<FloatType>(type) || isFp8(type) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

/// A complex number of f64 is an i128 in memory. Such ops only pack its parts.
static bool packsParts(Operation *op, Type type) {
  return type.isInteger(128) &&
         isa<arith::ConstantOp, arith::SelectOp, arith::ExtUIOp,
             arith::TruncIOp, arith::ShLIOp, arith::ShRUIOp, arith::OrIOp>(op);
}

static LogicalResult checkSupported(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (Type type = getElementTypeOrSelf(value);
        !isSupported(type) && !packsParts(op, type))
      return op->emitOpError("uses ")
             << type
             << ", but a kernel has only i1, i4, i8, i16, i32, i64, f8E4M3FN, "
                "f8E5M2, f16, bf16, f32 and f64";
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return op->emitOpError("is not supported in a kernel; write the cast and "
                           "the scaling as two ops");
  if (auto narrow = dyn_cast<arith::TruncFOp>(op)) {
    constexpr auto nearest = arith::RoundingMode::to_nearest_even;
    if (narrow.getRoundingmode().value_or(nearest) != nearest)
      return op->emitOpError("can only round to_nearest_even in a kernel; "
                             "leave out the rounding mode");
  }
  return success();
}

/// Turns the divisions that round up or down into plain ones.
static void expandRoundingDivisions(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  walkAndApplyPatterns(root, std::move(patterns));
}

/// Builds an op's results from its operands, whose floats are all f32 or f64.
using Formula = std::function<Values(ImplicitLocOpBuilder &, ValueRange)>;

static Formula wrap(Real (*function)(Real)) {
  return [=](ImplicitLocOpBuilder &b, ValueRange in) {
    return Values{function({b, in[0]})};
  };
}

static Formula wrap(Real (*function)(Real, Real)) {
  return [=](ImplicitLocOpBuilder &b, ValueRange in) {
    return Values{function({b, in[0]}, {b, in[1]})};
  };
}

static Formula getFunction(Operation *op) {
  static const llvm::StringMap<Formula> functions{
      {"arith.divf", wrap(formula::divide)},
      {"arith.remf", wrap(formula::remainder)},
      {"math.acos", wrap(formula::acos)},
      {"math.acosh", wrap(formula::acosh)},
      {"math.asin", wrap(formula::asin)},
      {"math.asinh", wrap(formula::asinh)},
      {"math.atan", wrap(formula::atan)},
      {"math.atan2", wrap(formula::atan2)},
      {"math.atanh", wrap(formula::atanh)},
      {"math.cbrt", wrap(formula::cbrt)},
      {"math.cos", wrap(formula::cos)},
      {"math.cosh", wrap(formula::cosh)},
      {"math.erf", wrap(formula::erf)},
      {"math.erfc", wrap(formula::erfc)},
      {"math.exp", wrap(formula::exp)},
      {"math.exp2", wrap(formula::exp2)},
      {"math.expm1", wrap(formula::expm1)},
      {"math.log", wrap(formula::log)},
      {"math.log10", wrap(formula::log10)},
      {"math.log1p", wrap(formula::log1p)},
      {"math.log2", wrap(formula::log2)},
      {"math.powf", wrap(formula::pow)},
      {"math.rsqrt", wrap(formula::rsqrt)},
      {"math.sin", wrap(formula::sin)},
      {"math.sinh", wrap(formula::sinh)},
      {"math.sqrt", wrap(formula::sqrt)},
      {"math.tan", wrap(formula::tan)},
      {"math.tanh", wrap(formula::tanh)}};
  return functions.lookup(op->getName().getStringRef());
}

static Sign getSign(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::FPToSIOp, arith::SIToFPOp>(
             op)
             ? Sign::Signed
             : Sign::Unsigned;
}

static Formula getDivision(Operation *op) {
  // LLVM multiplies by a constant's inverse.
  if (matchPattern(op->getOperand(1), m_NonZero()))
    return nullptr;
  Sign sign = getSign(op);
  Part part = isa<arith::DivSIOp, arith::DivUIOp>(op) ? Part::Quotient
                                                      : Part::Remainder;
  return [=](ImplicitLocOpBuilder &b, ValueRange in) {
    return Values{formula::divideIntegers(b, in[0], in[1], sign, part)};
  };
}

/// A short formula for a `powf` or `fpowi` with a constant exponent, or null.
static Formula getConstantPower(Operation *op) {
  double exponent = kNaN;
  if (FloatAttr real; matchPattern(op->getOperand(1), m_Constant(&real)))
    exponent = real.getValueAsDouble();
  else if (APInt whole; matchPattern(op->getOperand(1), m_ConstantInt(&whole)))
    exponent = whole.signedRoundToDouble();
  if (!formula::isShortPower(exponent))
    return nullptr;
  return [=](ImplicitLocOpBuilder &b, ValueRange in) {
    return Values{formula::powConstant({b, in[0]}, exponent)};
  };
}

/// Repeats an op on 8-bit floats in f32.
static Values repeatInF32(ImplicitLocOpBuilder &b, Operation *op,
                          ValueRange in) {
  Operation *wide = b.clone(*op);
  wide->setOperands(in);
  for (Value result : wide->getResults())
    if (isFp8(result.getType()))
      result.setType(b.getF32Type());
  return wide->getResults();
}

/// Whether `value` is only scaled or added to, a few times, before it is
/// rounded to 16 bits or fewer.
static bool endsNarrow(Value value, int steps = 4) {
  return llvm::all_of(value.getUsers(), [&](Operation *user) {
    if (auto rounding = dyn_cast<arith::TruncFOp>(user))
      return rounding.getType().getIntOrFloatBitWidth() <= 16;
    return isa<arith::AddFOp, arith::MulFOp, math::FmaOp>(user) && steps > 0 &&
           endsNarrow(user->getResult(0), steps - 1);
  });
}

/// Null for an op that LLVM compiles well as it is.
static Formula getFormula(Operation *op) {
  using Builder = ImplicitLocOpBuilder;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return getDivision(op);
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return [=](Builder &b, ValueRange in) {
      return Values{formula::toInteger({b, in[0]}, op->getResult(0).getType(),
                                       getSign(op))};
    };
  // Before sm_90, LLVM would round twice.
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
      op->getResult(0).getType().isBF16())
    return [=](Builder &b, ValueRange in) {
      return Values{formula::toF32ForBf16(b, in[0], getSign(op))};
    };
  if (isa<math::IsInfOp>(op))
    return [](Builder &b, ValueRange in) {
      return Values{Real(b, in[0]).abs().equals(kInfinity)};
    };
  if (isa<math::IsNormalOp>(op))
    return [=](Builder &b, ValueRange in) {
      auto type = cast<FloatType>(op->getOperand(0).getType());
      Real size = Real(b, in[0]).abs();
      Real least =
          size.like(APFloat::getSmallestNormalized(type.getFloatSemantics())
                        .convertToDouble());
      Int isFinite = size < kInfinity;
      return Values{isFinite & (least <= size)};
    };
  // One instruction does, if a subnormal result may become zero.
  if (auto power = dyn_cast<math::Exp2Op>(op);
      power && power.getType().isF32() &&
      bitEnumContainsAll(power.getFastmath(), arith::FastMathFlags::afn))
    return [](Builder &b, ValueRange in) {
      return Values{intrinsic({b, in[0]}, "ex2.approx.ftz")};
    };
  if (isa<math::IPowIOp>(op))
    return [](Builder &b, ValueRange in) {
      return Values{formula::powIntegers(b, in[0], in[1])};
    };
  if (isa<math::PowFOp, math::FPowIOp>(op))
    if (Formula power = getConstantPower(op))
      return power;
  if (isa<math::FPowIOp>(op))
    return [](Builder &b, ValueRange in) {
      return Values{formula::powInteger({b, in[0]}, in[1])};
    };
  // In f32 this sum may be inexact, and would then be rounded twice.
  if (isa<math::FmaOp>(op) && isa<Float8E5M2Type>(op->getResult(0).getType()))
    return [](Builder &b, ValueRange in) {
      auto widen = [&](Value x) { return Real(b, x).to(b.getF64Type()); };
      return Values{widen(in[0]).fma(widen(in[1]), widen(in[2]))};
    };
  if (isa<math::ClampFOp>(op))
    return [](Builder &b, ValueRange in) {
      return Values{Real(b, in[0]).atMost(in[2]).atLeast(in[1])};
    };
  if (isa<math::SincosOp>(op))
    return [](Builder &b, ValueRange in) {
      auto [sine, cosine] = formula::sincos({b, in[0]});
      return Values{sine, cosine};
    };
  if (Formula function = getFunction(op))
    return function;
  if (!isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op) &&
      (llvm::any_of(op->getOperandTypes(), isFp8) ||
       llvm::any_of(op->getResultTypes(), isFp8)))
    return [=](Builder &b, ValueRange in) { return repeatInF32(b, op, in); };
  return nullptr;
}

static void expand(Operation *op, const Formula &build, bool hasFp8) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Values results;
  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    // The conversion of the result below is all there is to do.
    results = {op->getOperand(0)};
  } else if (build) {
    Values operands(op->getOperands());
    for (Value &operand : operands)
      if (auto type = dyn_cast<FloatType>(operand.getType());
          type && type.getWidth() < 32)
        operand = formula::convert({b, operand}, b.getF32Type(), hasFp8);
    results = build(b, operands);
  } else {
    return;
  }
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    if (isa<FloatType>(type))
      result = formula::convert({b, result}, type, hasFp8);
  op->replaceAllUsesWith(results);
  op->erase();
}

/// Rounds two values by one instruction, where `second` stands.
static void joinRoundings(arith::TruncFOp first, arith::TruncFOp second) {
  ImplicitLocOpBuilder b(second.getLoc(), second);
  Values halves =
      formula::roundPair(b, first.getIn(), second.getIn(), second.getType());
  for (auto [op, half] : llvm::zip(std::array{first, second}, halves)) {
    op.replaceAllUsesWith(half);
    op.erase();
  }
}

/// The op that packs the 16 bits of `half` with others into a word, if that is
/// all that happens to them.
static Operation *findWord(Value half) {
  while (half.hasOneUse()) {
    Operation *user = *half.user_begin();
    if (!isa<arith::BitcastOp, arith::ExtUIOp, arith::ShLIOp>(user))
      return isa<vector::FromElementsOp, arith::OrIOp>(user) &&
                     user->getNumOperands() == 2
                 ? user
                 : nullptr;
    half = user->getResult(0);
  }
  return nullptr;
}

/// Joins roundings of f32: first those that end up in one word, such as the
/// parts of a complex number, and then neighbours. Left to itself, ptxas does
/// so too early for an accumulator's `wgmma`, and then serialises them all.
static void pairRoundings(Operation *root, bool hasFp8) {
  auto canJoin = [&](arith::TruncFOp first, arith::TruncFOp second) {
    return first && first.getType() == second.getType() &&
           first.getIn().getType().isF32() &&
           second.getIn().getType().isF32() &&
           (!isFp8(second.getType()) || hasFp8);
  };
  DenseMap<Operation *, arith::TruncFOp> waiting;
  root->walk([&](arith::TruncFOp second) {
    Operation *word = second.getType().isFloat(16) ? findWord(second) : nullptr;
    if (!word)
      return;
    arith::TruncFOp first = std::exchange(waiting[word], second);
    if (!canJoin(first, second) || first->getBlock() != second->getBlock())
      return;
    // The first one's result must not be needed before the second stands.
    Operation *user =
        first->getBlock()->findAncestorOpInBlock(**first->user_begin());
    if (second->isBeforeInBlock(user))
      joinRoundings(first, second);
  });
  root->walk([&](arith::TruncFOp second) {
    if (auto first =
            dyn_cast_if_present<arith::TruncFOp>(second->getPrevNode());
        canJoin(first, second))
      joinRoundings(first, second);
  });
}

namespace {
struct ExpandKernelMath : tc::impl::ExpandKernelMathBase<ExpandKernelMath> {
  void runOnOperation() override {
    for (Operation *op : getArithmeticOps(getOperation()))
      if (failed(checkSupported(op)))
        return signalPassFailure();
    expandRoundingDivisions(getOperation());
    bool hasFp8 = getChip(getOperation()).hasFp8;
    // These come first, since pairing hides the roundings.
    getOperation().walk([&](math::ErfOp op) {
      if (op.getType().isF32() && endsNarrow(op))
        expand(op, wrap(formula::roughErf), hasFp8);
    });
    if (getChip(getOperation()).hasPairedCvt)
      pairRoundings(getOperation(), hasFp8);
    for (Operation *op : getArithmeticOps(getOperation()))
      if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
        expand(op, getFormula(op), hasFp8);
    for (Operation &kernel : *getOperation().getBody())
      if (failed(checkLength(kernel)))
        return signalPassFailure();
  }
};
} // namespace
