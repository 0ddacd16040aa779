//===- Formula.cpp - One element of a tensor, as scalar code --------------===//

#include "Formula.h"

#include "Matchers.h"
#include "Tables.h"
#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Folding.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

Formula::Formula(Axes &axes, Extents &extents, ContractOp product,
                 const SetVector<Operation *> &chain, Digits keys)
    : axes(axes), extents(extents), chain(chain), keys(std::move(keys)),
      b(product), product{product} {}

SetVector<Value> Formula::getSlice(Value root) const {
  SetVector<Value> slice;
  slice.insert(root);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *op = slice[next].getDefiningOp(); op && owns(slice[next]))
      slice.insert_range(op->getOperands());
  return slice;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

static bool isConstantScalar(Value value) {
  return matchPattern(value, m_Constant());
}

Value Formula::getConstant(TypedAttr value) {
  Value &constant = constants[value];
  if (!constant)
    constant = arith::ConstantOp::create(b, value);
  return constant;
}

/// What `op` gives for `operands`, if that is a constant; or null.
Value Formula::fold(Operation *op, ValueRange operands) {
  if (!llvm::all_of(operands, isConstantScalar) || !isScalarComputation(op) ||
      !hasExactFolder(op))
    return nullptr;
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  SmallVector<Value> results;
  TypedAttr value;
  if (succeeded(b.tryFold(copy, results)) && results.size() == 1)
    matchPattern(results.front(), m_Constant(&value));
  copy->erase();
  return isa_and_present<IntegerAttr, FloatAttr>(value) ? getConstant(value)
                                                        : nullptr;
}

Value Formula::simplifySelect(arith::SelectOp op) {
  Value condition = op.getCondition(), ifTrue = op.getTrueValue(),
        ifFalse = op.getFalseValue();
  if (isConstantScalar(condition) || ifTrue == ifFalse)
    return matchPattern(condition, m_One()) ? ifTrue : ifFalse;
  if (Value negated = getNegated(condition))
    return make<arith::SelectOp>(negated, ifFalse, ifTrue);
  if (!op.getType().isInteger(1) || !isConstantScalar(ifTrue) ||
      !isConstantScalar(ifFalse))
    return nullptr;
  return matchPattern(ifTrue, m_One())
             ? condition
             : make<arith::XOrIOp>(condition, ifFalse);
}

/// A mask has two values, and often goes through several forms on its way: 0 or
/// 1, false or true, -∞ or 0. This keeps it one select between two constants.
Value Formula::distribute(Operation *op) {
  auto varying = llvm::filter_to_vector(
      op->getOperands(), [](Value each) { return !isConstantScalar(each); });
  if (varying.empty() || !llvm::all_equal(varying))
    return nullptr;
  Value mask = varying.front(), condition = mask;
  std::array<Value, 2> cases;
  if (mask.getType().isInteger(1)) {
    if (getNegated(op->getResult(0)) && !getNegated(mask))
      return nullptr;
    cases = {getConstant(b.getBoolAttr(true)),
             getConstant(b.getBoolAttr(false))};
  } else if (auto select = mask.getDefiningOp<arith::SelectOp>()) {
    condition = select.getCondition();
    cases = {select.getTrueValue(), select.getFalseValue()};
  } else {
    return nullptr;
  }
  for (Value &each : cases) {
    SmallVector<Value> operands(op->getOperands());
    llvm::replace(operands, mask, each);
    if (each = fold(op, operands); !each)
      return nullptr;
  }
  return make<arith::SelectOp>(condition, cases[0], cases[1]);
}

Value Formula::finish(Operation *op) {
  Value result = op->getResult(0), simpler = fold(op, op->getOperands());
  if (auto select = dyn_cast<arith::SelectOp>(op); !simpler)
    simpler = select ? simplifySelect(select) : distribute(op);
  for (Operation &other : *op->getBlock())
    if (!simpler && &other != op && other.getName() == op->getName() &&
        OperationEquivalence::isEquivalentTo(
            &other, op, OperationEquivalence::IgnoreLocations))
      simpler = other.getResult(0);
  if (simpler) {
    op->erase();
    return simpler;
  }
  if (llvm::any_of(op->getOperands(),
                   [&](Value operand) { return needsProduct(operand); }))
    dependents.insert(result);
  return result;
}

Value Formula::apply(Operation *like, ValueRange operands) {
  Operation *op = b.clone(*like);
  op->setOperands(operands);
  return finish(op);
}

Value Formula::getNumber(const Extent &extent) {
  if (extent.isStatic())
    return getConstant(b.getI64IntegerAttr(extent.constant));
  for (const auto &[value, own] : sizes)
    if (own == extent)
      return value;
  return sizes
      .emplace_back(
          b.getInsertionBlock()->addArgument(b.getI64Type(), b.getLoc()),
          extent)
      .first;
}

Value Formula::getPosition(ArrayRef<Axis> digits) {
  if (digits.empty())
    return getNumber({0});
  if (llvm::none_of(digits, [&](Axis axis) { return axes.getDerived(axis); })) {
    for (const auto &[value, own] : places)
      if (axes.flatten(own) == axes.flatten(digits))
        return value;
    return places
        .emplace_back(
            b.getInsertionBlock()->addArgument(b.getI64Type(), b.getLoc()),
            digits)
        .first;
  }
  auto scaleAndAdd = [&](Value position, const Extent &factor, Value term) {
    if (!factor.is(1))
      position = make<arith::MulIOp>(position, getNumber(factor));
    return isZeroInteger(term) ? position : make<arith::AddIOp>(position, term);
  };
  if (digits.size() > 1) {
    Value outer = getPosition(digits.drop_back());
    return scaleAndAdd(outer, axes.getSize(digits.back()),
                       getPosition(digits.back()));
  }
  Axes::Derived derived = *axes.getDerived(digits.front());
  Value base = getPosition(derived.base);
  if (derived.kind == Axes::Derived::Slice)
    return scaleAndAdd(base, derived.step, getNumber(derived.offset));
  return make<arith::MinSIOp>(
      base,
      make<arith::SubIOp>(getNumber(axes.getSize(digits)), getNumber({1})));
}

//===----------------------------------------------------------------------===//
// Tracing
//===----------------------------------------------------------------------===//

Value Formula::remember(Value value, ArrayRef<Digits> indices,
                        function_ref<Value()> compute) {
  for (const auto &[own, result] : known[value])
    if (axes.areSame(own, indices))
      return result;
  Value result = --budget > 0 ? compute() : nullptr;
  known[value].emplace_back(indices, result);
  return result;
}

Value Formula::trace(const Element &element) {
  return remember(element.tensor, element.indices, [&]() -> Value {
    Value value = compute(element);
    if (chain.contains(element.tensor.getDefiningOp()))
      return value;
    // Each score pays for what is computed in place of one load.
    constexpr size_t kMaxLoads = 3, kMaxValues = 64;
    SetVector<Value> slice = value ? getSlice(value) : SetVector<Value>();
    bool isCheap = value && slice.size() <= kMaxValues &&
                   static_cast<size_t>(llvm::count_if(slice, [](Value each) {
                     return each.getDefiningOp<tensor::ExtractOp>();
                   })) <= kMaxLoads;
    return isCheap ? value : load(element);
  });
}

Value Formula::trace(Value member, ArrayRef<Digits> positions) {
  if (TypedAttr value; matchPattern(member, m_Constant(&value)))
    return getConstant(value);
  if (!isa<GroupOp>(member.getParentBlock()->getParentOp()))
    return member;
  return remember(member, positions,
                  [&] { return computeMember(member, positions); });
}

/// Whether `member` costs no more than a few instructions.
static bool isCheapMember(Operation &member) {
  return isa<IndexOp, LookupOp>(member) ||
         (isa<arith::ArithDialect>(member.getDialect()) &&
          !isa<arith::DivFOp, arith::RemFOp>(member));
}

Value Formula::compute(const Element &element) {
  Operation *op = element.tensor.getDefiningOp();
  if (isView(op)) {
    std::optional<Element> source = axes.skipView(element);
    return source ? trace(*source) : nullptr;
  }
  if (auto table = dyn_cast_if_present<TableOp>(op))
    return computeTable(table, element.indices);
  auto group = dyn_cast_if_present<GroupOp>(op);
  if (!group || group.getSchedule() || !isMemoryEffectFree(group))
    return nullptr;
  auto members = group.getBody()->without_terminator();
  bool isScalar = join(element.indices).empty() && isElementwise(group);
  if (!chain.contains(op) && !isScalar && !llvm::all_of(members, isCheapMember))
    return nullptr;
  return trace(
      group.getYielded()[cast<OpResult>(element.tensor).getResultNumber()],
      Axes::getPositions(element));
}

Value Formula::computeMember(Value member, ArrayRef<Digits> positions) {
  if (std::optional<Element> element = axes.getRead(member, positions))
    return trace(*element);
  Operation *op = member.getDefiningOp();
  if (op == product.op)
    return contract(positions);
  if (auto total = dyn_cast<ReduceOp>(op))
    return reduce(total, positions);
  if (auto index = dyn_cast<IndexOp>(op))
    return make<arith::TruncIOp>(b.getI32Type(),
                                 getPosition(positions[index.getDim()]));
  auto lookup = dyn_cast<LookupOp>(op);
  // A gather beside the chain is done once, and not for each head.
  bool isGather = lookup && chain.contains(op->getParentOp()) &&
                  !chain.contains(lookup.getTable().getDefiningOp());
  if (op->getNumResults() != 1 || !(isGather || isScalarComputation(op)))
    return nullptr;
  SmallVector<Value> operands;
  for (Value operand : op->getOperands().drop_front(isGather))
    if (!operands.emplace_back(trace(operand, positions)))
      return nullptr;
  return isGather ? extract(lookup.getTable(), operands) : apply(op, operands);
}

Value Formula::reduce(ReduceOp op, ArrayRef<Digits> positions) {
  SmallVector<OpFoldResult> all =
      cast<GroupOp>(op->getParentOp()).getMixedSizes();
  SmallVector<Digits> inner(positions);
  SmallVector<Extent> lengths;
  for (int64_t dim : op.getAlong()) {
    inner[dim].clear();
    lengths.push_back(extents.of(all[dim]));
  }
  // The keys become the loop's variable, so nothing else may follow them.
  SetVector<Axis> outer = axes.getFree(inner);
  if (op.getOnto() || llvm::any_of(axes.flatten(keys), [&](Axis axis) {
        return outer.contains(axis);
      }))
    return nullptr;
  std::optional<SmallVector<Digits>> swept = axes.regroup(keys, lengths);
  if (!swept)
    return nullptr;
  for (auto [dim, digits] : llvm::zip(op.getAlong(), *swept))
    inner[dim] = digits;
  Value term = trace(op.getInput(), inner);
  return term ? make<ReduceOp>(op.getCombiner(), term, ArrayRef<int64_t>())
              : nullptr;
}

Value Formula::contract(ArrayRef<Digits> positions) {
  if (product.value)
    return nullptr;
  int64_t along = product.op.getAlong().front();
  product.depth = axes.create(extents.of(
      cast<GroupOp>(product.op->getParentOp()).getMixedSizes()[along]));
  product.positions.assign(positions.begin(), positions.end());
  product.positions[along] = product.depth;
  product.value =
      b.getInsertionBlock()->addArgument(b.getF32Type(), b.getLoc());
  dependents.insert(product.value);
  return product.value;
}

Value Formula::extract(Value tensor, ValueRange positions) {
  Type type = getElementTypeOrSelf(tensor);
  if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() == 4)
    return nullptr;
  auto indices = llvm::map_to_vector(positions, [&](Value position) {
    return make<arith::IndexCastOp>(b.getIndexType(), position);
  });
  return make<tensor::ExtractOp>(tensor, indices);
}

Value Formula::load(const Element &element) {
  return extract(
      element.tensor,
      llvm::map_to_vector(element.indices, [&](const Digits &digits) {
        return getPosition(digits);
      }));
}

Value Formula::computeTable(TableOp table, ArrayRef<Digits> indices) {
  // The last two dimensions that have several positions are its matrix.
  std::array<Digits, 2> sides;
  for (const Digits &digits : indices)
    if (!digits.empty())
      sides = {sides[1], digits};
  Extent rows = axes.getSize(sides[0]), columns = axes.getSize(sides[1]);
  if (!rows.isStatic() || !columns.isStatic())
    return nullptr;
  if (std::optional<int64_t> first = matchCounting(table, columns.constant)) {
    Value count =
        make<arith::AddIOp>(getPosition(sides[1]), getNumber({*first}));
    Type type = getElementTypeOrSelf(table.getType());
    return type.isInteger(64) ? count : make<arith::TruncIOp>(type, count);
  }
  std::optional<BandMatrix> matrix =
      matchBandMatrix(table, rows.constant, columns.constant);
  if (!matrix)
    return nullptr;
  Value row = getPosition(sides[0]);
  Value distance = make<arith::SubIOp>(getPosition(sides[1]), row);
  Value isInside = getConstant(b.getBoolAttr(true));
  for (auto [predicate, limit] :
       {std::pair(arith::CmpIPredicate::sge, matrix->band.least),
        {arith::CmpIPredicate::sle, matrix->band.most}})
    if (limit)
      isInside = make<arith::AndIOp>(
          isInside,
          make<arith::CmpIOp>(predicate, distance, getNumber({*limit})));
  Value inside = getConstant(matrix->inside);
  return make<arith::SelectOp>(isInside, inside, getConstant(matrix->outside));
}
