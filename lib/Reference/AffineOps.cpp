//===- AffineOps.cpp - Affine maps, and the ops that apply them -----------===//

#include "Interpreter.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

static std::optional<int64_t> evaluate(AffineExpr expression,
                                       ArrayRef<int64_t> dimensions,
                                       ArrayRef<int64_t> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return dimensions[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return symbols[symbol.getPosition()];

  auto binary = cast<AffineBinaryOpExpr>(expression);
  std::optional<int64_t> a = evaluate(binary.getLHS(), dimensions, symbols),
                         b = evaluate(binary.getRHS(), dimensions, symbols);
  if (!a || !b)
    return std::nullopt;
  AffineExprKind kind = binary.getKind();
  if (kind == AffineExprKind::Add)
    return uint64_t(*a) + uint64_t(*b);
  if (kind == AffineExprKind::Mul)
    return uint64_t(*a) * uint64_t(*b);
  if (*b <= 0)
    return std::nullopt;
  int64_t quotient = *a / *b, rest = *a % *b;
  if (kind == AffineExprKind::Mod)
    return rest < 0 ? rest + *b : rest;
  return kind == AffineExprKind::FloorDiv ? quotient - (rest < 0)
                                          : quotient + (rest > 0);
}

std::optional<SmallVector<int64_t>>
reference::applyMap(AffineMap map, ArrayRef<int64_t> operands) {
  SmallVector<int64_t> results;
  for (AffineExpr expression : map.getResults()) {
    std::optional<int64_t> result =
        evaluate(expression, operands, operands.drop_front(map.getNumDims()));
    if (!result)
      return std::nullopt;
    results.push_back(*result);
  }
  return results;
}

ElementRule reference::getAffineRule(OpResult result) {
  Operation *op = result.getOwner();
  using namespace affine;
  if (!isa<AffineApplyOp, AffineMinOp, AffineMaxOp>(op))
    return nullptr;
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  return [=](ArrayRef<Element> operands) -> Element {
    Element anything = Element::unknown(NumberFormat::integer(64));
    std::optional<SmallVector<int64_t>> results =
        applyMap(map, llvm::map_to_vector(
                          operands, [](Element x) { return x.integer.value; }));
    if (!results)
      return anything;
    anything.integer.value = isa<AffineMaxOp>(op)
                                 ? *llvm::max_element(*results)
                                 : *llvm::min_element(*results);
    if (llvm::all_of(operands, [](Element x) { return x.integer.isExact(); }))
      return {.integer = Integer::exactly(anything.integer.value)};
    return anything;
  };
}
