//===- TileScope.cpp - The walk that emits a group ------------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"

#include "tc/Dialect/TC/Emission/ScalarValues.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Ragged.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Coord;
using tile::Int;
using Access = GroupKernel::Access;

TileScope::TileScope(GroupKernel &kernel, Coord shape, ValueRange place)
    : kernel(kernel), b(kernel.b), axes(kernel.space.getAxes()), shape(shape),
      region(kernel, b, shape), indices(kernel.space.sizes.size()) {
  region.provide = [this](Value value) { return provide(value); };
  for (auto [dim, index] : llvm::zip_equal(kernel.space.order, place))
    indices[dim] = index;
}

TileScope::TileScope(TileScope &outer, const OpBuilder &at,
                     std::array<unsigned, 2> axes, Coord shape)
    : kernel(outer.kernel), b(outer.b.getLoc(), at), axes(axes), shape(shape),
      region(kernel, b, shape), indices(outer.indices) {
  region.provide = [this](Value value) { return provide(value); };
}

//===----------------------------------------------------------------------===//
// Where the tile is
//===----------------------------------------------------------------------===//

std::optional<int> TileScope::getAxis(unsigned dim) const {
  if (llvm::is_contained(axes, dim))
    return dim == axes[1];
  return std::nullopt;
}

Value TileScope::getIndex(unsigned dim) {
  return indices[dim] ? indices[dim] : Int::i32(b, 0);
}

Int TileScope::getStart(int axis) {
  Int start = Int(b, getIndex(axes[axis])) * shape[axis];
  return axis == 1 && peeled ? start - peeled : start;
}

Value TileScope::getPositions(unsigned dim) {
  RankedTensorType type = getTileType(b.getI32Type());
  std::optional<int> axis = getAxis(dim);
  if (!axis)
    return tensor::SplatOp::create(b, getIndex(dim), type);
  Int first(b, tensor::SplatOp::create(b, getStart(*axis), type));
  return first + tile::IotaOp::create(b, type, *axis).getResult();
}

Value TileScope::maskTail(Value tile, unsigned dim, function_ref<Value()> fill,
                          int64_t tiles) {
  std::optional<int> axis = getAxis(dim);
  Value size = kernel.space.sizes[dim];
  if (int64_t known = getStaticValue(size);
      !axis || (known > 0 && known % (shape[*axis] * tiles) == 0 &&
                !(axis == 1 && peeled)))
    return tile;
  RankedTensorType type = getTileType(b.getI32Type());
  if (!sweep || !kernel.isTiledForSweeps || !sweep->dims.contains(dim)) {
    Int positions(b, getPositions(dim));
    Value end = tensor::SplatOp::create(b, kernel.getSize(b, size), type);
    return arith::SelectOp::create(b, positions < end, tile, fill());
  }

  // Most steps along a row have no edge, and branch past the comparisons.
  Value other = fill();
  Int start = getStart(*axis), end(b, kernel.getSize(b, size));
  Int room = (end - (shape[*axis] - 1)).maxSigned(0);
  auto branch = scf::IfOp::create(b, tile.getType(), start < room,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, tile);
  b.setInsertionPointToStart(branch.elseBlock());
  // Counting from the end shares no arithmetic with the loads, which LLVM would
  // hoist out of the branch.
  Int last(b, tensor::SplatOp::create(b, end - start - 1, type));
  Int fromEnd = last - tile::IotaOp::create(b, type, *axis).getResult();
  Int isInside = fromEnd < tensor::SplatOp::create(b, end, type).getResult();
  scf::YieldOp::create(
      b, arith::SelectOp::create(b, isInside, tile, other).getResult());
  return branch.getResult(0);
}

DimSet TileScope::getUncovered(DimSet dims) const {
  DimSet uncovered;
  for (unsigned dim : (dims - kernel.shared).list()) {
    std::optional<int> axis = getAxis(dim);
    int64_t most = getUpperBound(kernel.space.sizes[dim]);
    if (axis ? most > shape[*axis] : !kernel.space.isUnit(dim))
      uncovered.insert(dim);
  }
  return uncovered;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

bool TileScope::isKnownOutside(Value value) const {
  return sweep && !kernel.dims.of(value).meets(sweep->dims) &&
         (sweep->outer.region.isBound(value) ||
          sweep->outer.isKnownOutside(value));
}

std::optional<Numbers> TileScope::provide(Value value) {
  auto primitive = value.getDefiningOp<PrimitiveOpInterface>();
  bool isHoisted = primitive && primitive.sweeps() && sweep &&
                   !kernel.dims.of(value).meets(sweep->dims);
  if (isHoisted || isKnownOutside(value))
    return sweep->outer.get(value);
  if (auto element = dyn_cast<BlockArgument>(value))
    return fromStorage(load(element.getArgNumber()), element.getType());
  if (primitive)
    return emitPrimitive(primitive);
  return std::nullopt;
}

Numbers TileScope::emitPrimitive(PrimitiveOpInterface primitive) {
  Value result = primitive->getResult(0);
  const GroupDims &dims = kernel.dims;
  SmallVector<Operation *> siblings;
  if (primitive.getAlong().empty())
    siblings.push_back(primitive);
  else
    for (PrimitiveOpInterface other : kernel.group.getPrimitives())
      if (Value own = other->getResult(0);
          other->getName() == primitive->getName() &&
          other.getAlong() == primitive.getAlong() &&
          other.getOnto() == primitive.getOnto() &&
          dims.getRound(own) == dims.getRound(result) &&
          dims.of(own) == dims.of(result) && !region.isBound(own))
        siblings.push_back(other);

  SmallVector<Numbers> tiles = primitive.emitTiles(*this, siblings);
  if (tiles.size() == 1)
    return tiles.front();
  for (auto [sibling, tile] : llvm::zip_equal(siblings, tiles))
    bind(sibling->getResult(0), tile);
  return get(result);
}

SmallVector<Value> TileScope::getBoundedIndices(unsigned array,
                                                ArrayRef<unsigned> dims) {
  return llvm::map_to_vector(dims, [&](unsigned dim) -> Value {
    return kernel.space.has(array, dim) ? getIndex(dim) : Int::i32(b, 0);
  });
}

tile::ViewOp TileScope::getView(unsigned array, const KernelOperand &operand) {
  if (!peeled || !kernel.space.has(array, axes[1]))
    return operand.view(b, shape);
  SmallVector<Value> origin(operand.getShape().size(), Int::i32(b, 0));
  origin.back() = Int::i32(b, 0) - peeled;
  tile::ViewOp view = operand.view(b, shape);
  view.getOriginMutable().assign(origin);
  return view;
}

void TileScope::fetch(unsigned input) {
  SmallVector<unsigned> dims = kernel.getOperandDims(input, axes);
  SmallVector<Value> place = getBoundedIndices(input, dims);
  // An input that is not used is not read, since that tile lies outside it.
  if (Value isUsed = kernel.getUseCondition(input))
    place.back() =
        Int(b, kernel.getArgument(isUsed)).select(Int(b, place.back()), -1);
  buffers[input] =
      kernel.getOperand(input, dims, Access::Fetch).fetch(b, shape, place);
}

Value TileScope::load(unsigned input) {
  if (Value buffer = buffers.lookup(input))
    return tile::readWhole(b, buffer);
  const KernelSpace &space = kernel.space;
  SmallVector<unsigned> dims = kernel.getOperandDims(input, axes);
  auto spans = [&](unsigned dim) {
    return space.has(input, dim) || space.isUnit(dim);
  };
  std::optional<unsigned> contiguous = space.getContiguousDim(input);
  std::optional<int> minor = contiguous ? getAxis(*contiguous) : std::nullopt;
  if (stagesInputs && llvm::all_of(axes, spans) && minor &&
      shape[*minor] * space.arrays[input].getElementBytes() % kVectorBytes ==
          0 &&
      space.broadcasts[input].empty())
    return tile::readWhole(
        b, kernel.getOperand(input, dims, Access::Fetch)
               .fetch(b, shape, getBoundedIndices(input, dims)));

  auto place =
      llvm::map_to_vector(dims, [&](unsigned dim) { return getIndex(dim); });
  // No one layout both reads a transposed buffer without bank conflicts and
  // stores whole vectors.
  if (axes == space.getAxes() && llvm::is_contained(space.transposed, input))
    return tile::RelayoutOp::create(
        b, tile::readWhole(
               b, kernel.getOperand(input, dims, Access::LoadTransposed)
                      .fetch(b, shape, place)));
  KernelOperand operand = kernel.getOperand(input, dims, Access::Load);
  return tile::LoadOp::create(b, getTileType(operand.getElementType()),
                              getView(input, operand), place);
}

/// Issues all the loads together, before any arithmetic waits for one.
void TileScope::loadInputsOf(ValueRange values) {
  SetVector<Value> needed = getBackwardSlice(values, [](Operation *member) {
    auto primitive = dyn_cast<PrimitiveOpInterface>(member);
    return primitive && !primitive.getAlong().empty();
  });
  SmallVector<std::pair<Value, Value>> loads;
  for (BlockArgument element : kernel.group.getBody()->getArguments())
    if (needed.contains(element))
      loads.emplace_back(element, load(element.getArgNumber()));
  for (auto [element, stored] : loads)
    bind(element, fromStorage(stored, element.getType()));
}

void TileScope::store(unsigned result) {
  GroupOp group = kernel.group;
  Value tile = region.toStorage(get(group.getYielded()[result]));
  unsigned array = group.getIns().size() + result;
  SmallVector<unsigned> dims = kernel.getOperandDims(array, axes);
  SmallVector<Value> place;
  if (PrimitiveOpInterface placer = kernel.getPlacer(result))
    place = placer.emitPlace(*this);
  // Along a dimension that the result lacks, only the first block is in bounds.
  // But the blocks that share a reduction each store a part of their own.
  auto partials = findPartials(group);
  for (unsigned dim : dims) {
    bool isShared =
        partials && (dim == partials->first || partials->second.contains(dim));
    place.push_back(isShared && !kernel.space.has(array, dim)
                        ? Value(Int::i32(b, 0))
                        : getIndex(dim));
  }
  tile::StoreOp::create(
      b, tile, getView(array, kernel.getOperand(array, dims, Access::Store)),
      place);
}

void TileScope::emitResult(unsigned result) {
  loadInputsOf(kernel.group.getYielded()[result]);
  store(result);
}

void TileScope::emitResults() {
  GroupOp group = kernel.group;
  const GroupDims &dims = kernel.dims;
  if (dims.getSwept().empty())
    loadInputsOf(group.getYielded());

  for (Operation *member : getUnusedEffects(group))
    roots.push_back({dims.of(member->getResult(0)) & dims.getSwept(),
                     member->getResult(0), std::nullopt});
  for (auto [result, value] : llvm::enumerate(group.getYielded()))
    roots.push_back({dims.ofResult(result) & dims.getSwept(), value, result});

  while (!roots.empty()) {
    // Totals come first, so that other results can be stored in their loops.
    bool hasTotals =
        kernel.isTiledForSweeps && llvm::any_of(roots, [](const Root &root) {
          return root.swept.empty();
        });
    Sweep steps(*this, hasTotals ? DimSet() : roots.front().swept);
    emitRoots(steps, [](const Root &) { return true; });
    steps.close();
  }
}

/// Emits the roots that are due, and have the dimensions that `steps` covers.
void TileScope::emitRoots(Sweep &steps,
                          function_ref<bool(const Root &)> isDue) {
  SmallVector<Root> due;
  llvm::erase_if(roots, [&](const Root &root) {
    if (root.swept != (steps.along & kernel.dims.getSwept()) || !isDue(root))
      return false;
    due.push_back(root);
    return true;
  });
  for (const Root &root : due)
    if (root.result)
      steps.getStep().store(*root.result);
    else
      steps.getStep().get(root.value);
}

/// Whether all the sweeps that `value` needs have been emitted.
bool TileScope::needsNoSweep(Value value) const {
  return llvm::all_of(getBackwardSlice(value), [&](Value each) {
    auto primitive = each.getDefiningOp<PrimitiveOpInterface>();
    return !primitive || !primitive.sweeps() || region.isBound(each);
  });
}

//===----------------------------------------------------------------------===//
// Sweep
//===----------------------------------------------------------------------===//

/// The positions along `dim` that a sweep from `scope` must visit: all of them,
/// unless the reductions are ragged, and have one end in the whole tile.
static Int countPositions(TileScope &scope, unsigned dim) {
  GroupKernel &kernel = scope.kernel;
  Int all(scope.b, kernel.getSize(scope.b, kernel.space.sizes[dim]));
  arith::CmpIOp test = findRaggedEnd(kernel.group, kernel.dims);
  if (!test || !ScalarValues::canCompute(scope, test.getRhs()))
    return all;
  Int length = ScalarValues(scope).get(test.getRhs());
  if (test.getPredicate() == arith::CmpIPredicate::slt)
    length = length.maxSigned(0);
  return (length.toI64() < all.toI64()).select(length.toI32(), all);
}

Sweep::Sweep(TileScope &outer, DimSet along)
    : outer(outer), along(along), dims(outer.getUncovered(along)) {
  GroupKernel &kernel = outer.kernel;
  auto partials = findPartials(kernel.group);
  bool isPart = partials && kernel.shared.contains(partials->first) &&
                along.meets(partials->second);
  if (isPart)
    dims = along;
  if (dims.empty())
    return;

  // One counter runs over all the dimensions, the last fastest.
  ImplicitLocOpBuilder &b = outer.b;
  SmallVector<Int> radices;
  Int first = Int::i32(b, 0), end = Int::i32(b, 1);
  for (unsigned dim : dims.list()) {
    Int count = countPositions(outer, dim);
    if (outer.peeled && dim == outer.axes[1])
      count = count + outer.peeled;
    if (std::optional<int> axis = outer.getAxis(dim))
      count = count.ceilDiv(outer.shape[*axis]);
    end = end * count;
    radices.push_back(count.maxSigned(1));
  }
  if (isPart) {
    unsigned part = partials->first;
    Int each = end.ceilDiv(getStaticValue(kernel.space.sizes[part]));
    first = each * outer.getIndex(part);
    end = end.minSigned(first + each);
  }

  loop = scf::ForOp::create(b, first, end, Int::i32(b, 1));
  after = b.saveInsertionPoint();
  b.setInsertionPoint(loop);
  inner.emplace(outer, OpBuilder::atBlockTerminator(loop.getBody()), outer.axes,
                outer.shape);
  inner->sweep = this;
  inner->peeled = outer.peeled;
  inner->stagesInputs = outer.stagesInputs;
  for (Int &radix : radices)
    radix = Int(inner->b, radix);
  for (auto [dim, index] : llvm::zip(
           dims.list(), tile::delinearize(Int(inner->b, loop.getInductionVar()),
                                          ArrayRef(radices).drop_front())))
    inner->setIndex(dim, index);
}

Value Sweep::carry(function_ref<Value(ImplicitLocOpBuilder &)> start) {
  Value first = starts.emplace_back(start(outer.b));
  return updates.emplace_back(
      loop.getBody()->addArgument(first.getType(), first.getLoc()));
}

/// The number of `carried` among a loop's iteration arguments.
static unsigned getSlot(Value carried) {
  return cast<BlockArgument>(carried).getArgNumber() - 1;
}

void Sweep::update(Value carried, Value next) {
  updates[getSlot(carried)] = next;
}

void Sweep::close() {
  if (!loop)
    return;
  outer.emitRoots(*this, [&](const TileScope::Root &root) {
    return outer.needsNoSweep(root.value);
  });
  // Only now is it known what the loop carries.
  auto whole = scf::ForOp::create(outer.b, loop.getLowerBound(),
                                  loop.getUpperBound(), loop.getStep(), starts);
  loop.getBody()->getTerminator()->setOperands(updates);
  whole.getRegion().takeBody(loop.getRegion());
  std::exchange(loop, whole).erase();
  outer.b.restoreInsertionPoint(after);
}

Value Sweep::getFinal(Value carried) {
  return loop.getResult(getSlot(carried));
}
