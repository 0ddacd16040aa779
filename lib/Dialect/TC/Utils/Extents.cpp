//===- Extents.cpp - Dynamic sizes as products of symbols -----------------===//

#include "tc/Dialect/TC/Utils/Extents.h"

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

bool Extent::operator==(const Extent &other) const {
  return constant == other.constant &&
         std::ranges::is_permutation(symbols, other.symbols);
}

Extent Extent::operator*(const Extent &other) const {
  Extent product = *this;
  llvm::MulOverflow(constant, other.constant, product.constant);
  llvm::append_range(product.symbols, other.symbols);
  return product;
}

std::optional<Extent> Extent::divide(const Extent &divisor) const {
  if (divisor.constant < 1 || constant % divisor.constant != 0)
    return std::nullopt;
  Extent quotient{constant / divisor.constant, symbols};
  for (Symbol symbol : divisor.symbols) {
    auto *found = llvm::find(quotient.symbols, symbol);
    if (found == quotient.symbols.end())
      return std::nullopt;
    quotient.symbols.erase(found);
  }
  return quotient;
}

/// Fusion knows equal sizes by their values, so this prefers one that exists.
static Value getDimValue(ImplicitLocOpBuilder &b, Value tensor, int64_t dim) {
  for (Operation *user : tensor.getUsers())
    if (auto size = dyn_cast<tensor::DimOp>(user);
        size && size.getConstantIndex() == dim &&
        DominanceInfo().properlyDominates(size.getResult(),
                                          &*b.getInsertionPoint()))
      return size;
  return tensor::DimOp::create(b, tensor, dim);
}

Value Extent::build(ImplicitLocOpBuilder &b) const {
  tile::Int product(b, arith::ConstantIndexOp::create(b, constant));
  for (auto [value, dim] : symbols)
    product = product * (dim < 0 ? Value(tile::Int(b, value).toIndex())
                                 : getDimValue(b, value, dim));
  return product;
}

Extent Extents::substitute(const Extent &extent) {
  if (!extent.isStatic() && !std::exchange(hasAssertions, true))
    readAssertions();
  Extent result{extent.constant};
  for (Extent::Symbol symbol : extent.symbols) {
    auto found = equals.find(symbol);
    result = result * (found == equals.end() ? Extent{1, {symbol}}
                                             : substitute(found->second));
  }
  return result;
}

bool Extents::equate(const Extent &single, const Extent &other,
                     DominanceInfo &dominance) {
  std::optional<Extent> share = other.divide({single.constant});
  if (single.symbols.size() != 1 || !share)
    return false;
  Extent::Symbol symbol = single.symbols.front();
  Operation *definition = symbol.first.getDefiningOp();
  auto isAsEarly = [&](Extent::Symbol each) {
    if (definition)
      return dominance.properlyDominates(each.first, definition);
    return dominance.properlyDominates(each.first,
                                       &symbol.first.getParentBlock()->front());
  };
  if (llvm::is_contained(share->symbols, symbol) ||
      !llvm::all_of(share->symbols, isAsEarly))
    return false;
  equals[symbol] = *share;
  return true;
}

void Extents::readAssertions() {
  // The assertions of any other block may not run.
  SmallVector<Block *> around{block};
  while (
      !around.back()->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    around.push_back(around.back()->getParentOp()->getBlock());
  DominanceInfo dominance;
  for (Block *each : llvm::reverse(around)) {
    for (auto check : each->getOps<cf::AssertOp>()) {
      auto test = check.getArg().getDefiningOp<arith::CmpIOp>();
      if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
          !(test.getLhs().getType().isIndex() ||
            test.getLhs().getType().isInteger(64)))
        continue;
      Extent lhs = of(test.getLhs()), rhs = of(test.getRhs());
      if (!equate(rhs, lhs, dominance))
        equate(lhs, rhs, dominance);
    }
  }
}

std::optional<Extent> Extents::derive(Operation *op) {
  if (auto size = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> dim = size.getConstantIndex();
    auto type = cast<ShapedType>(size.getSource().getType());
    if (dim && *dim >= 0 && *dim < type.getRank())
      return of(size.getSource(), *dim);
  }
  auto isWide = [](Type type) { return type.isIndex() || type.isInteger(64); };
  if (!llvm::all_of(op->getResultTypes(), isWide))
    return std::nullopt;
  auto operand = [&](unsigned index) { return of(op->getOperand(index)); };
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
      isWide(op->getOperand(0).getType()))
    return operand(0);
  if (isa<arith::DivSIOp, arith::DivUIOp>(op))
    return operand(0).divide(operand(1));
  if (isa<arith::MulIOp>(op)) {
    constexpr size_t kMaxSymbols = 16;
    Extent product = operand(0) * operand(1);
    if (product.symbols.size() <= kMaxSymbols)
      return product;
  }
  if (!isa<arith::SelectOp>(op))
    return std::nullopt;
  if (Extent either = operand(1); either == operand(2))
    return either;
  // A front end asks whether each size of a reshape is the -1 to infer.
  auto test = op->getOperand(0).getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      !isZeroInteger(test.getRhs()))
    return std::nullopt;
  Extent tested = of(test.getLhs());
  if (tested.constant < 0 ||
      llvm::any_of(
          tested.symbols,
          [](Extent::Symbol symbol) { return symbol.second < 0; }))
    return std::nullopt;
  return operand(2);
}

Extent Extents::of(OpFoldResult number) {
  if (std::optional<int64_t> constant = getConstantIntValue(number))
    return {*constant};
  auto value = cast<Value>(number);
  if (!std::exchange(hasAssertions, true))
    readAssertions();
  if (auto found = known.find(value); found != known.end())
    return substitute(found->second);
  Operation *op = value.getDefiningOp();
  Extent extent = (op ? derive(op) : std::nullopt)
                      .value_or(Extent{1, {Extent::Symbol(value, -1)}});
  if (op && !isa<GroupOp>(op->getParentOp()))
    known[value] = extent;
  return substitute(extent);
}

Extent Extents::of(Value tensor, int64_t dim) {
  auto type = cast<ShapedType>(tensor.getType());
  if (!type.isDynamicDim(dim))
    return {type.getDimSize(dim)};
  Operation *op = tensor.getDefiningOp();
  if (auto group = dyn_cast_if_present<GroupOp>(op))
    return of(
        group.getResultSizes(cast<OpResult>(tensor).getResultNumber())[dim]);
  if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op))
    return of(empty.getMixedSizes()[dim]);
  if (auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(op))
    return of(insert.getDest(), dim);
  if (auto expand = dyn_cast_if_present<tensor::ExpandShapeOp>(op))
    return of(expand.getMixedOutputShape()[dim]);
  if (isa_and_present<tensor::CastOp>(op))
    return of(op->getOperand(0), dim);
  if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op)) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [own, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!dropped[own] && dim-- == 0)
        return of(size);
  }
  if (auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op)) {
    Extent product;
    ReassociationIndices parts = collapse.getReassociationIndices()[dim];
    for (int64_t part : parts)
      product = product * of(collapse.getSrc(), part);
    return product;
  }
  return substitute({1, {Extent::Symbol(tensor, dim)}});
}

SmallVector<Extent> Extents::ofShape(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t dim) { return of(tensor, dim); });
}
