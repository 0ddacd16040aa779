//===- Axes.cpp - Following an element through views ----------------------===//

#include "tc/Dialect/TC/Utils/Axes.h"

#include "tc/Dialect/TC/Utils/Elements.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

Digits tc::join(ArrayRef<Digits> indices) {
  Digits all;
  for (const Digits &digits : indices)
    llvm::append_range(all, digits);
  return all;
}

/// A dimension for each digit.
static SmallVector<Digits> separate(ArrayRef<Axis> digits) {
  return llvm::map_to_vector(digits, [](Axis axis) { return Digits{axis}; });
}

Digits Axes::create(const Extent &size) {
  if (size.is(1))
    return {};
  axes.push_back({size});
  return {static_cast<Axis>(axes.size() - 1)};
}

Digits Axes::derive(const Extent &size, const Derived &derived) {
  for (auto [axis, facts] : llvm::enumerate(axes))
    if (const std::optional<Derived> &own = facts.derived;
        own && facts.size == size && own->kind == derived.kind &&
        own->offset == derived.offset && own->step == derived.step &&
        areSame(own->base, derived.base))
      return {static_cast<Axis>(axis)};
  Digits digits = create(size);
  if (!digits.empty())
    axes.back().derived = derived;
  return digits;
}

Digits Axes::flatten(ArrayRef<Axis> digits) const {
  Digits flat;
  for (Axis axis : digits)
    llvm::append_range(flat, axes[axis].parts.empty()
                                 ? Digits{axis}
                                 : flatten(axes[axis].parts));
  return flat;
}

bool Axes::areSame(ArrayRef<Digits> first, ArrayRef<Digits> second) const {
  return llvm::equal(first, second, [&](const Digits &lhs, const Digits &rhs) {
    return flatten(lhs) == flatten(rhs);
  });
}

Extent Axes::getSize(ArrayRef<Axis> digits) const {
  Extent size;
  for (Axis axis : digits)
    size = size * axes[axis].size;
  return size;
}

SetVector<Axis> Axes::getFree(ArrayRef<Digits> indices) const {
  SetVector<Axis> free;
  for (Axis axis : flatten(join(indices)))
    if (axes[axis].derived)
      free.insert_range(getFree(axes[axis].derived->base));
    else
      free.insert(axis);
  return free;
}

//===----------------------------------------------------------------------===//
// Following
//===----------------------------------------------------------------------===//

std::optional<SmallVector<Digits>> Axes::regroup(ArrayRef<Digits> indices,
                                                 ArrayRef<Extent> sizes) {
  Digits rest = flatten(join(indices));
  SmallVector<Digits> found(sizes.size());
  for (auto [digits, size] : llvm::reverse(llvm::zip(found, sizes))) {
    for (Extent missing = size; !missing.is(1);) {
      if (rest.empty())
        return std::nullopt;
      Axis axis = rest.pop_back_val();
      if (std::optional<Extent> left = missing.divide(axes[axis].size)) {
        digits.insert(digits.begin(), axis);
        missing = *left;
        continue;
      }
      std::optional<Extent> outer = axes[axis].size.divide(missing);
      if (!outer || axes[axis].derived)
        return std::nullopt;
      Digits parts = create(*outer);
      llvm::append_range(parts, create(missing));
      llvm::append_range(rest, parts);
      axes[axis].parts = parts;
    }
  }
  return rest.empty() ? std::optional(found) : std::nullopt;
}

std::optional<Element> Axes::skipView(const Element &element) {
  Value source = element.tensor;
  auto slice = source.getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice) {
    while (source.getDefiningOp() && isReshape(source.getDefiningOp()))
      source = source.getDefiningOp()->getOperand(0);
    std::optional<SmallVector<Digits>> indices =
        source == element.tensor
            ? std::nullopt
            : regroup(element.indices, extents.ofShape(source));
    return indices ? std::optional(Element{source, *indices}) : std::nullopt;
  }
  Element found{slice.getSource()};
  ArrayRef<Digits> rest = element.indices;
  for (auto [dim, offset, step] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides())) {
    Derived part{Derived::Slice,
                 slice.getDroppedDims()[dim] ? Digits() : rest.consume_front(),
                 extents.of(offset), extents.of(step)};
    Extent size = extents.of(found.tensor, static_cast<int64_t>(dim));
    bool isWhole =
        part.offset.is(0) && part.step.is(1) && getSize(part.base) == size;
    found.indices.push_back(isWhole ? part.base : derive(size, part));
  }
  return found;
}

std::optional<Element> Axes::skipMove(const Element &element) {
  auto group = element.tensor.getDefiningOp<GroupOp>();
  if (!group || group.getNumResults() != 1 || group.getSchedule() ||
      !isMemoryEffectFree(group))
    return std::nullopt;
  return getRead(group.getYielded().front(), getPositions(element));
}

SmallVector<Digits> Axes::getPositions(const Element &element) {
  auto group = element.tensor.getDefiningOp<GroupOp>();
  SmallVector<Digits> positions(group.getNumDims());
  for (auto [dim, digits] :
       llvm::zip_equal(group.getResultDims(
                           cast<OpResult>(element.tensor).getResultNumber()),
                       element.indices))
    positions[dim] = digits;
  return positions;
}

std::optional<Digits> Axes::parseIndex(Value index,
                                       ArrayRef<Digits> positions) {
  if (isZeroInteger(index))
    return Digits();
  if (std::optional<unsigned> dim = matchPosition(index))
    return positions[*dim];
  if (auto widened = index.getDefiningOp<arith::ExtUIOp>())
    return parseIndex(widened.getIn(), positions);

  // A front end writes `size == 1 ? 0 : position` for what may broadcast.
  if (auto select = index.getDefiningOp<arith::SelectOp>()) {
    auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
        !isOneInteger(test.getRhs()) || !isZeroInteger(select.getTrueValue()))
      return std::nullopt;
    std::optional<Digits> digits =
        parseIndex(select.getFalseValue(), positions);
    return digits && getSize(*digits) == extents.of(test.getLhs())
               ? digits
               : std::nullopt;
  }

  auto sum = index.getDefiningOp<arith::AddIOp>();
  std::optional<Digits> minor =
      sum ? parseIndex(sum.getRhs(), positions) : std::nullopt;
  if (!minor)
    return std::nullopt;
  Value outer = sum.getLhs();
  if (!minor->empty()) {
    auto scaled = outer.getDefiningOp<arith::MulIOp>();
    if (!scaled || extents.of(scaled.getRhs()) != getSize(*minor))
      return std::nullopt;
    outer = scaled.getLhs();
  }
  std::optional<Digits> major = parseIndex(outer, positions);
  return major ? std::optional(join({*major, *minor})) : std::nullopt;
}

std::optional<Element> Axes::getRead(Value value, ArrayRef<Digits> positions) {
  if (auto lookup = value.getDefiningOp<LookupOp>()) {
    Element found{lookup.getTable()};
    for (auto [index, size] :
         llvm::zip(lookup.getIndices(), extents.ofShape(found.tensor))) {
      std::optional<Digits> digits = parseIndex(index, positions);
      if (!digits || getSize(*digits) != size)
        return std::nullopt;
      found.indices.push_back(*digits);
    }
    return found;
  }
  BlockArgument argument = asInput(value);
  if (!argument)
    return std::nullopt;
  Mapped input = getInput(cast<GroupOp>(argument.getOwner()->getParentOp()),
                          argument.getArgNumber());
  Element found{input.value};
  for (auto [place, expr, size] :
       llvm::enumerate(input.map.getResults(), extents.ofShape(input.value))) {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    Digits digits = dim ? positions[dim.getPosition()] : Digits();
    if (size.is(1))
      digits.clear();
    else if (digits.empty())
      digits = derive(size, {Derived::Slice, {}});
    else if (input.mayBroadcast(place) && getSize(digits) != size)
      digits = derive(size, {Derived::Broadcast, digits});
    found.indices.push_back(digits);
  }
  return found;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

Value Axes::reshape(ImplicitLocOpBuilder &b, const Element &element,
                    ArrayRef<Digits> indices) const {
  if (areSame(element.indices, indices))
    return element.tensor;
  // The pieces between the cuts of both shapes are the shape on the way.
  Digits all = flatten(join(indices));
  SetVector<Axis> starts;
  for (ArrayRef<Digits> shape : {ArrayRef(element.indices), indices})
    for (const Digits &digits : shape)
      if (!digits.empty())
        starts.insert(flatten(digits).front());
  SmallVector<Digits> pieces;
  for (Axis axis : all) {
    if (starts.contains(axis))
      pieces.emplace_back();
    pieces.back().push_back(axis);
  }
  auto countPieces = [&](const Digits &digits) -> int64_t {
    return llvm::count_if(flatten(digits),
                          [&](Axis axis) { return starts.contains(axis); });
  };
  auto buildSizes = [&](ArrayRef<Digits> shape) {
    return llvm::map_to_vector(
        shape, [&](const Digits &digits) { return getSize(digits).build(b); });
  };
  Value tensor = expand(b, element.tensor,
                        llvm::map_to_vector(element.indices, countPieces),
                        buildSizes(pieces));

  // Unlike `collapse`, this makes no `tensor.dim`, which would count as a use.
  SmallVector<ReassociationIndices> groups;
  SmallVector<int64_t> withUnits{0};
  int64_t next = 0;
  for (int64_t count : llvm::map_range(indices, countPieces)) {
    if (count > 0 && next > 0)
      withUnits.push_back(0);
    ++withUnits.back();
    if (count > 0)
      groups.push_back(llvm::to_vector<2>(llvm::seq(next, next + count)));
    next += count;
  }
  if (groups.size() < pieces.size())
    tensor = tensor::CollapseShapeOp::create(b, tensor, groups);
  return expand(b, tensor, withUnits, buildSizes(indices));
}

Element Axes::cut(ImplicitLocOpBuilder &b, Element element) const {
  auto isSlice = [&](Axis axis) {
    return axes[axis].derived && axes[axis].derived->kind == Derived::Slice;
  };
  while (llvm::any_of(join(element.indices), isSlice)) {
    SmallVector<Digits> apart;
    for (const Digits &digits : element.indices)
      if (llvm::any_of(digits, isSlice))
        llvm::append_range(apart, separate(digits));
      else
        apart.push_back(digits);
    Value whole = reshape(b, element, apart);
    SmallVector<OpFoldResult> offsets, sizes, steps;
    for (Digits &digits : apart) {
      Derived part = digits.size() == 1 && isSlice(digits.front())
                         ? *axes[digits.front()].derived
                         : Derived{Derived::Slice, digits};
      digits = part.base;
      offsets.push_back(getAsOpFoldResult(part.offset.build(b)));
      sizes.push_back(getAsOpFoldResult(getSize(digits).build(b)));
      steps.push_back(getAsOpFoldResult(part.step.build(b)));
    }
    element = {tensor::ExtractSliceOp::create(b, whole, offsets, sizes, steps),
               apart};
  }
  return element;
}

std::optional<SmallVector<std::pair<Digits, size_t>>>
Axes::planRead(const Element &element, ArrayRef<Digits> positions) const {
  SmallVector<std::pair<Digits, size_t>> plan;
  Digits all = flatten(join(element.indices));
  for (ArrayRef<Axis> rest = all; !rest.empty();) {
    Digits wanted(rest);
    bool isDerived = axes[rest.front()].derived.has_value();
    while (axes[wanted.front()].derived) {
      const Derived &derived = *axes[wanted.front()].derived;
      wanted = flatten(derived.base);
      if (derived.kind == Derived::Slice ||
          (wanted.size() > 1 && axes[wanted.front()].derived))
        return std::nullopt;
    }
    const auto *position = llvm::find_if(positions, [&](const Digits &each) {
      Digits own = flatten(each);
      return !own.empty() &&
             ArrayRef(own) ==
                 ArrayRef(wanted).take_front(isDerived ? SIZE_MAX : own.size());
    });
    size_t dim = position - positions.begin();
    if (dim == positions.size() ||
        llvm::is_contained(llvm::make_second_range(plan), dim))
      return std::nullopt;
    size_t count = isDerived ? 1 : flatten(*position).size();
    plan.emplace_back(rest.take_front(count), dim);
    rest = rest.drop_front(count);
  }
  return plan;
}

bool Axes::canRead(const Element &element, ArrayRef<Digits> positions) const {
  auto plan = planRead(element, positions);
  if (!plan)
    return false;
  // Two dimensions of a slice may have a gap between them.
  auto isInOneDim = [&](const Digits &piece) {
    return llvm::any_of(element.indices, [&](const Digits &digits) {
      Digits own = flatten(digits);
      return llvm::is_contained(own, piece.front()) &&
             llvm::is_contained(own, piece.back());
    });
  };
  return isDense(element.tensor) ||
         llvm::all_of(llvm::make_first_range(*plan), isInOneDim);
}

Mapped Axes::read(ImplicitLocOpBuilder &b, const Element &element,
                  ArrayRef<Digits> positions) const {
  auto plan = *planRead(element, positions);
  // A reshape only for the sizes of 1 would hide the tensor's producer.
  auto shape = llvm::to_vector(llvm::make_first_range(plan));
  if (areSame(shape,
              llvm::filter_to_vector(element.indices, [](const Digits &digits) {
                return !digits.empty();
              })))
    shape = element.indices;
  Mapped input{reshape(b, element, shape)};
  SmallVector<AffineExpr> results;
  const auto *next = plan.begin();
  for (const Digits &digits : shape) {
    if (!digits.empty() && axes[digits.front()].derived)
      input.broadcasts |= uint64_t{1} << results.size();
    results.push_back(digits.empty() ? b.getAffineConstantExpr(0)
                                     : b.getAffineDimExpr((next++)->second));
  }
  input.map = AffineMap::get(positions.size(), 0, results, b.getContext());
  return input;
}

bool Axes::canArrange(const Element &element) const {
  return planRead(element, separate(getFree(element.indices).getArrayRef()))
      .has_value();
}

Value Axes::arrange(ImplicitLocOpBuilder &b, const Element &element,
                    ArrayRef<Digits> indices) const {
  Digits all = flatten(join(indices));
  if (all == flatten(join(element.indices)))
    return reshape(b, element, indices);
  // Where it can be, the result is a plain transpose.
  SmallVector<Digits> positions(indices);
  if (!canRead(element, positions))
    positions = separate(all);
  auto sizes = llvm::map_to_vector(positions, [&](const Digits &digits) {
    return getSize(digits).build(b);
  });
  GroupOp move =
      createGroup(b, getTensorType(sizes, getElementTypeOrSelf(element.tensor)),
                  getAsOpFoldResult(sizes), read(b, element, positions),
                  [](ValueRange elements) { return elements[0]; });
  return reshape(b, {move.getResult(0), positions}, indices);
}
