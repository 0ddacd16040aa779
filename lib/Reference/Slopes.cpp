//===- Slopes.cpp - The derivative of a score function --------------------===//
//
// The interpreter gives every value of the function, with its interval. The
// chain rule then goes through the ops in order.
//
//===----------------------------------------------------------------------===//

#include "Scores.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

/// The derivative of an op for its operand `i`, where its operands are `x`.
using Partial = double (*)(const double *x, unsigned i);

/// A tie is shared.
static double countWins(double own, double other) {
  return own == other ? 0.5 : own > other ? 1 : 0;
}

static Partial getPartial(StringRef name) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::ln2;
#define OP(name, result)                                                       \
  .Case(name, +[](const double *x, unsigned i) -> double { return result; })
  // clang-format off
  return llvm::StringSwitch<Partial>(name)
      OP("arith.addf", 1) OP("arith.extf", 1) OP("arith.truncf", 1)
      OP("arith.negf", -1)
      OP("arith.subf", i == 0 ? 1 : -1)
      OP("arith.mulf", x[1 - i])
      OP("math.fma", i == 2 ? 1 : x[1 - i])
      OP("arith.divf", i == 0 ? 1 / x[1] : -x[0] / (x[1] * x[1]))
      OP("arith.select", (x[0] != 0) == (i == 1))
      OP("arith.maximumf", countWins(x[i], x[1 - i]))
      OP("arith.maxnumf", countWins(x[i], x[1 - i]))
      OP("arith.minimumf", countWins(x[1 - i], x[i]))
      OP("arith.minnumf", countWins(x[1 - i], x[i]))
      OP("math.absf", 2 * countWins(x[0], 0) - 1)
      OP("math.powf", i == 0 ? x[1] * std::pow(x[0], x[1] - 1)
                             : std::pow(x[0], x[1]) * std::log(x[0]))
      OP("math.sqrt", 0.5 / std::sqrt(x[0]))
      OP("math.rsqrt", -0.5 * std::pow(x[0], -1.5))
      OP("math.exp", std::exp(x[0])) OP("math.expm1", std::exp(x[0]))
      OP("math.exp2", ln2 * std::exp2(x[0]))
      OP("math.log", 1 / x[0]) OP("math.log1p", 1 / (1 + x[0]))
      OP("math.log2", 1 / (ln2 * x[0]))
      OP("math.sin", std::cos(x[0])) OP("math.cos", -std::sin(x[0]))
      OP("math.tanh", std::pow(std::cosh(x[0]), -2))
      OP("math.atan", 1 / (1 + x[0] * x[0]))
      OP("math.erf", 2 * inv_sqrtpi * std::exp(-x[0] * x[0]))
      OP("math.floor", 0) OP("math.ceil", 0) OP("math.trunc", 0)
      OP("math.round", 0) OP("math.roundeven", 0)
      .Default(nullptr);
  // clang-format on
#undef OP
}

/// The values of `partial` at every choice of ends for the operands.
static Real getRange(Partial partial, ArrayRef<Real> operands, unsigned i) {
  double x[3] = {};
  unsigned inDoubt = 0;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    x[index] = operand.value;
    inDoubt |= operand.isExact() ? 0 : 1U << index;
  }
  Real range = Real::exactly(partial(x, i));
  for (unsigned ends = 0; inDoubt != 0 && ends <= inDoubt; ++ends) {
    if ((ends & ~inDoubt) != 0)
      continue;
    for (auto [index, operand] : llvm::enumerate(operands))
      x[index] = (ends >> index & 1) != 0 ? operand.high : operand.low;
    double corner = partial(x, i);
    if (std::isnan(corner))
      return getInterval(range.value, HUGE_VAL);
    range.low = std::min(range.low, corner);
    range.high = std::max(range.high, corner);
  }
  return range;
}

/// Adds to `total` what the slopes of `operand` give to its op's result.
static void addShares(OpOperand &operand, Partial partial,
                      ArrayRef<ReferenceTensor> operands, ArrayRef<Real> slopes,
                      MutableArrayRef<Real> total) {
  Operation *op = operand.getOwner();
  // A kernel may take these slopes from the result, as in 1 - tanh².
  double cancelled = isa<math::TanhOp, math::ExpM1Op>(op) ? 1 : 0;
  double relative =
      std::max(16 * 0x1p-23, 4 * getFormat(op->getResult(0)).getEpsilon());
  SmallVector<Real, 3> x(operands.size());
  for (auto [point, slope, sum] : llvm::enumerate(slopes, total)) {
    for (auto [real, tensor] : llvm::zip_equal(x, operands)) {
      Disc disc = asDisc(tensor.getFormat(), tensor[point]);
      real = tensor.getFormat().isInteger()
                 ? Real{disc.real, disc.radius == 0 ? disc.real : 0,
                        disc.radius == 0 ? disc.real : 1}
                 : tensor[point].real;
    }
    Real own = getRange(partial, x, operand.getOperandNumber());
    // The slope of a branch that is not taken may be NaN.
    if (own.isExact() && own.value == 0 && cancelled == 0)
      continue;
    double slack = relative * (std::abs(own.value) + cancelled);
    Real share = times({own.value, own.low - slack, own.high + slack}, slope);
    sum = {sum.value + share.value, sum.low + share.low, sum.high + share.high};
  }
}

FailureOr<ReferenceTensor>
reference::runWithSlopes(Block &body, Frame &frame, ReferenceTensors arguments,
                         MutableArrayRef<Real> slopes) {
  Value result = body.getTerminator()->getOperand(0);
  SetVector<Value> wanted;
  wanted.insert(result);
  for (Operation &op : body)
    if (!slopes.empty())
      wanted.insert_range(op.getOperands());
  FailureOr<ReferenceTensors> values =
      frame.run(body, std::move(arguments), wanted.getArrayRef(),
                [](Operation *) { return true; });
  if (failed(values))
    return failure();
  if (slopes.empty())
    return values->front();

  // A value that is not here does not change with the score.
  DenseMap<Value, std::vector<Real>> known;
  known[body.getArgument(0)].assign(slopes.begin(), slopes.end());
  for (Operation &op : body.without_terminator()) {
    std::vector<Real> total;
    for (OpOperand &operand : op.getOpOperands()) {
      auto found = known.find(operand.get());
      if (found == known.end() || (op.getResult(0).getType().isIntOrIndex() &&
                                   !isa<arith::BitcastOp>(op)))
        continue;
      Partial partial = getPartial(op.getName().getStringRef());
      if (!partial)
        return refuse(&op);
      total.resize(slopes.size());
      addShares(operand, partial,
                llvm::map_to_vector(
                    op.getOperands(),
                    [&](Value value) {
                      return (
                          *values)[llvm::find(wanted, value) - wanted.begin()];
                    }),
                found->second, total);
    }
    if (!total.empty())
      known[op.getResult(0)] = std::move(total);
  }
  known[result].resize(slopes.size());
  llvm::copy(known[result], slopes.begin());
  return values->front();
}
