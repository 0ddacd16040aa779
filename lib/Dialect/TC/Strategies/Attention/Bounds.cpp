//===- Bounds.cpp - Conditions as affine bounds ---------------------------===//

#include "Bounds.h"

#include "Uniforms.h"

using namespace mlir;
using namespace mlir::tc;

/// A few terms of this size, times factors of that, cannot overflow 64 bits.
static constexpr int64_t kMaxTerm = int64_t{1} << 40, kMaxFactor = 1 << 16;
static constexpr int kMaxOps = 32;

/// `lhs` plus `factor` times `rhs`, unless that is too large.
static std::optional<AffineSum> add(AffineSum lhs, const AffineSum &rhs,
                                    int64_t factor) {
  if (factor < -kMaxFactor || factor > kMaxFactor)
    return std::nullopt;
  lhs.rows += factor * rhs.rows;
  lhs.columns += factor * rhs.columns;
  lhs.least += factor * (factor < 0 ? rhs.most : rhs.least);
  lhs.most += factor * (factor < 0 ? rhs.least : rhs.most);
  int64_t largest = std::max(std::abs(lhs.rows), std::abs(lhs.columns));
  for (auto [value, own] : rhs.uniforms) {
    lhs.uniforms.emplace_back(value, factor * own);
    largest = std::max(largest, std::abs(factor * own));
  }
  if (largest > kMaxFactor || lhs.least < -kMaxTerm || lhs.most > kMaxTerm)
    return std::nullopt;
  return lhs;
}

namespace {
class Parser {
public:
  explicit Parser(const Attention &attention) : attention(attention) {}

  std::optional<AffineSum> parse(Value value) {
    unsigned bits = value.getType().getIntOrFloatBitWidth();
    if (++ops > kMaxOps || (bits != 32 && bits != 64))
      return std::nullopt;
    if (std::optional<int64_t> known = getConstantIntValue(value)) {
      if (*known < -kMaxTerm || *known > kMaxTerm)
        return std::nullopt;
      return AffineSum{.least = *known, .most = *known};
    }
    if (isUniform(attention, value)) {
      AffineSum term{.uniforms = {{value, 1}}};
      if (bits == 64)
        limits.push_back({term, -kMaxTerm, kMaxTerm});
      return term;
    }
    Operation *op = value.getDefiningOp();
    std::optional<AffineSum> sum = op ? parseOp(op) : std::nullopt;
    if (sum && bits == 32 && !isa<IndexOp>(op))
      limits.push_back({*sum, INT32_MIN, INT32_MAX});
    return sum;
  }

  std::optional<AffineSum> parseUnsigned(Value value) {
    std::optional<AffineSum> sum = parse(value);
    if (sum && !value.getDefiningOp<IndexOp>())
      limits.push_back({*sum, 0, INT64_MAX});
    return sum;
  }

  SmallVector<Bound::Limit, 0> limits;

private:
  std::optional<AffineSum> parseOp(Operation *op) {
    if (auto index = dyn_cast<IndexOp>(op)) {
      if (index.getDim() == attention.rows)
        return AffineSum{.rows = 1};
      if (index.getDim() == attention.columns)
        return AffineSum{.columns = 1};
      return std::nullopt;
    }
    if (isa<arith::ExtSIOp, arith::TruncIOp>(op))
      return parse(op->getOperand(0));
    if (isa<arith::ExtUIOp>(op))
      return parseUnsigned(op->getOperand(0));
    if (isa<arith::AddIOp, arith::SubIOp>(op)) {
      std::optional<AffineSum> lhs = parse(op->getOperand(0)),
                               rhs = parse(op->getOperand(1));
      return lhs && rhs ? add(*lhs, *rhs, isa<arith::AddIOp>(op) ? 1 : -1)
                        : std::nullopt;
    }
    std::optional<int64_t> constant =
        isa<arith::MulIOp, arith::RemUIOp>(op)
            ? getConstantIntValue(op->getOperand(1))
            : std::nullopt;
    if (!constant)
      return std::nullopt;
    // The position of a query among the packed rows of several heads.
    if (isa<arith::RemUIOp>(op))
      return *constant > 0 && *constant <= kMaxFactor
                 ? std::optional(AffineSum{.most = *constant - 1})
                 : std::nullopt;
    std::optional<AffineSum> scaled = parse(op->getOperand(0));
    return scaled ? add({}, *scaled, *constant) : std::nullopt;
  }

  const Attention &attention;
  int ops = 0;
};
} // namespace

SmallVector<Bound, 2> Bound::of(const Attention &attention, arith::CmpIOp test,
                                bool holds) {
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate predicate =
      holds ? test.getPredicate() : arith::invertPredicate(test.getPredicate());
  auto is = [&](std::initializer_list<arith::CmpIPredicate> predicates) {
    return llvm::is_contained(predicates, predicate);
  };
  Parser parser(attention);
  auto parse = [&](Value side) {
    return is({ult, ule, ugt, uge}) ? parser.parseUnsigned(side)
                                    : parser.parse(side);
  };
  std::optional<AffineSum> lhs = parse(test.getLhs()),
                           rhs = parse(test.getRhs());
  if (!lhs || !rhs || predicate == ne)
    return {};

  SmallVector<Bound, 2> bounds;
  auto require = [&](AffineSum larger, const AffineSum &smaller) {
    int64_t margin = is({ult, slt, ugt, sgt});
    larger.least -= margin;
    larger.most -= margin;
    if (std::optional<AffineSum> excess = add(larger, smaller, -1))
      bounds.push_back({*excess, parser.limits});
  };
  if (is({eq, ugt, uge, sgt, sge}))
    require(*lhs, *rhs);
  if (is({eq, ult, ule, slt, sle}))
    require(*rhs, *lhs);
  return predicate == eq && bounds.size() < 2 ? SmallVector<Bound, 2>()
                                              : bounds;
}
