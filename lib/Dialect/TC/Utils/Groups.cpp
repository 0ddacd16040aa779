//===- Groups.cpp - Building and editing groups ---------------------------===//

#include "tc/Dialect/TC/Utils/Groups.h"

#include "tc/Dialect/TC/Utils/Strided.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;

Mapped tc::whole(Value array) {
  return {array,
          AffineMap::getMultiDimIdentityMap(
              cast<ShapedType>(array.getType()).getRank(), array.getContext())};
}

Mapped tc::broadcasting(Mapped input) {
  for (int64_t dim : llvm::seq(input.getType().getRank()))
    if (input.getType().isDynamicDim(dim))
      input.broadcasts |= uint64_t{1} << dim;
  return input;
}

Mapped tc::withoutUnitDims(Mapped input) {
  SmallVector<AffineExpr> results(input.map.getResults());
  MLIRContext *context = input.map.getContext();
  for (auto [expr, size] : llvm::zip(results, input.getType().getShape()))
    if (size == 1)
      expr = getAffineConstantExpr(0, context);
  input.map = AffineMap::get(input.map.getNumDims(), 0, results, context);
  return input;
}

AffineMap tc::pickDims(MLIRContext *context, unsigned count,
                       ArrayRef<int64_t> dims) {
  return AffineMap::getMultiDimMapWithTargets(
      count, llvm::to_vector_of<unsigned>(dims), context);
}

//===----------------------------------------------------------------------===//
// Editing
//===----------------------------------------------------------------------===//

GroupOp tc::getEnclosingGroup(OpBuilder &b) {
  return cast<GroupOp>(b.getInsertionBlock()->getParentOp());
}

Mapped tc::getInput(GroupOp op, unsigned index) {
  ArrayRef<int64_t> broadcasts = op.getBroadcasts();
  return {op.getIns()[index], op.getMap(index),
          static_cast<uint64_t>(broadcasts.empty() ? 0 : broadcasts[index])};
}

SmallVector<Mapped> tc::getInputs(GroupOp op) {
  return llvm::map_to_vector(
      llvm::seq<unsigned>(op.getIns().size()),
      [&](unsigned index) { return getInput(op, index); });
}

SmallVector<AffineMap> tc::getResultMaps(GroupOp op) {
  return llvm::map_to_vector(
      llvm::seq(op.getNumOutputs()),
      [&](unsigned index) { return op.getResultMap(index); });
}

void tc::setArrays(GroupOp op, ArrayRef<Mapped> inputs,
                   ArrayRef<AffineMap> resultMaps) {
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  SmallVector<int64_t> broadcasts;
  for (const Mapped &input : inputs) {
    values.push_back(input.value);
    maps.push_back(input.map);
    broadcasts.push_back(static_cast<int64_t>(input.broadcasts));
  }
  llvm::append_range(maps, resultMaps);
  for (AffineMap &map : maps)
    map = AffineMap::get(op.getNumDims(), 0, map.getResults(), op.getContext());

  Builder b(op);
  op.getInsMutable().assign(values);
  op.setMapsAttr(b.getAffineMapArrayAttr(maps));
  bool any = llvm::any_of(broadcasts, [](int64_t bits) { return bits != 0; });
  op.setBroadcastsAttr(any ? b.getDenseI64ArrayAttr(broadcasts) : nullptr);
}

void tc::setInputs(GroupOp op, ArrayRef<Mapped> inputs) {
  setArrays(op, inputs, getResultMaps(op));
}

void tc::setMixedSizes(GroupOp op, ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> folded(sizes);
  (void)foldDynamicIndexList(folded, /*onlyNonNegative=*/true);
  auto [known, dynamic] = decomposeMixedValues(folded);
  op.setStaticSizes(known);
  op.getSizesMutable().assign(dynamic);
}

BlockArgument tc::addInput(GroupOp op, Mapped input,
                           std::optional<unsigned> position) {
  SmallVector<Mapped> inputs = getInputs(op);
  unsigned index = position.value_or(inputs.size());
  inputs.insert(inputs.begin() + index, input);
  setInputs(op, inputs);
  return op.getBody()->insertArgument(index, input.getType().getElementType(),
                                      op.getLoc());
}

unsigned tc::addDim(GroupOp op, OpFoldResult size) {
  SmallVector<OpFoldResult> sizes = op.getMixedSizes();
  sizes.push_back(size);
  setMixedSizes(op, sizes);
  setInputs(op, getInputs(op));
  return sizes.size() - 1;
}

void tc::renumberDims(PrimitiveOpInterface primitive,
                      ArrayRef<int64_t> numbers) {
  auto renumber = [&](ArrayRef<int64_t> dims) {
    return llvm::map_to_vector(dims, [&](int64_t dim) { return numbers[dim]; });
  };
  primitive.setDims(renumber(primitive.getAlong()),
                    renumber(primitive.getOnto()));
}

/// Some front ends index every size of 1 with 0, as if it were broadcast.
static AffineMap restoreUnitDims(GroupOp op, Mapped input) {
  AffineMap result = op.getResultMap();
  if (input.getType().getShape() != op.getOutputType().getShape())
    return input.map;
  for (auto [size, expr, wanted] :
       llvm::zip(input.getType().getShape(), input.map.getResults(),
                 result.getResults()))
    if (expr != wanted && (expr != 0 || size != 1))
      return input.map;
  return result;
}

static void simplifyInputs(GroupOp op) {
  Block *body = op.getBody();
  SmallVector<Mapped> inputs = getInputs(op);
  for (auto [input, element] : llvm::zip(inputs, body->getArguments()))
    if (!isFetched(element))
      input.map = restoreUnitDims(op, input);

  // An input that is fetched stays apart from one that is not, so that a pass
  // can repack it.
  auto isSame = [&](unsigned first, unsigned second) {
    if (inputs[first].value != inputs[second].value)
      return false;
    bool fetched = isFetched(body->getArgument(first));
    return fetched == isFetched(body->getArgument(second)) &&
           (fetched ? inputs[first] == inputs[second]
                    : withoutUnitDims(inputs[first]) ==
                          withoutUnitDims(inputs[second]));
  };
  for (unsigned index = inputs.size(); index-- > 0;) {
    BlockArgument element = body->getArgument(index);
    for (unsigned earlier : llvm::seq(index))
      if (isSame(earlier, index))
        element.replaceAllUsesWith(body->getArgument(earlier));
    if (!element.use_empty())
      continue;
    body->eraseArgument(index);
    inputs.erase(inputs.begin() + index);
  }
  setInputs(op, inputs);
}

static void simplifyDims(GroupOp op) {
  SmallVector<PrimitiveOpInterface> primitives = op.getPrimitives();
  DimSet used;
  for (AffineMap map : op.getMaps().getAsValueRange<AffineMapAttr>())
    for (AffineExpr expr : map.getResults())
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        used.insert(dim.getPosition());
  for (PrimitiveOpInterface primitive : primitives)
    for (ArrayRef<int64_t> dims : {primitive.getAlong(), primitive.getOnto()})
      for (int64_t dim : dims)
        used.insert(dim);

  SmallVector<int64_t> order = op.getResultDims();
  for (unsigned dim : used.list())
    if (!llvm::is_contained(order, dim))
      order.push_back(dim);
  if (llvm::equal(order, llvm::seq<int64_t>(op.getNumDims())))
    return;

  SmallVector<OpFoldResult> old = op.getMixedSizes(), sizes;
  SmallVector<int64_t> numbers(old.size());
  for (int64_t dim : order) {
    numbers[dim] = std::ssize(sizes);
    sizes.push_back(old[dim]);
  }
  AffineMap toOld = pickDims(op.getContext(), kMaxGroupDims, numbers);
  SmallVector<Mapped> inputs = getInputs(op);
  for (Mapped &input : inputs)
    input.map = input.map.compose(toOld);
  SmallVector<AffineMap> resultMaps = getResultMaps(op);
  for (AffineMap &map : resultMaps)
    map = map.compose(toOld);
  setMixedSizes(op, sizes);
  setArrays(op, inputs, resultMaps);
  for (PrimitiveOpInterface primitive : primitives)
    renumberDims(primitive, numbers);
}

void tc::simplify(GroupOp op) {
  for (Operation &member :
       llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
    if (isOpTriviallyDead(&member))
      member.erase();
  simplifyInputs(op);
  simplifyDims(op);
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

GroupOp tc::createGroup(ImplicitLocOpBuilder &b, TypeRange types,
                        ValueRange into, ArrayRef<AffineMap> resultMaps,
                        ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> inputs,
                        MultiBodyBuilder body) {
  auto op =
      GroupOp::create(b, types, ValueRange(), ValueRange(),
                      /*scratch=*/Value(), into, b.getDenseI64ArrayAttr({}),
                      b.getArrayAttr({}), DenseI64ArrayAttr(), ScheduleAttr());
  setMixedSizes(op, sizes);
  setArrays(op, inputs, resultMaps);

  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&op.getRegion());
  // The body may add inputs of its own.
  auto elements = llvm::map_to_vector(inputs, [&](Mapped input) -> Value {
    return block->addArgument(input.getType().getElementType(), b.getLoc());
  });
  YieldOp::create(b, body(elements));
  return op;
}

GroupOp tc::createGroup(ImplicitLocOpBuilder &b, RankedTensorType type,
                        ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> inputs,
                        BodyBuilder body) {
  SmallVector<OpFoldResult> all(sizes);
  for (auto [size, known] : llvm::zip(all, type.getShape()))
    if (ShapedType::isStatic(known))
      size = b.getIndexAttr(known);
  return createGroup(
      b, type, {}, b.getMultiDimIdentityMap(type.getRank()), all, inputs,
      [&](ValueRange elements) { return SmallVector<Value>{body(elements)}; });
}

Value tc::createLike(ImplicitLocOpBuilder &b, Value like, Type element,
                     ArrayRef<Mapped> inputs, BodyBuilder body) {
  return createGroup(b, cast<RankedTensorType>(like.getType()).clone(element),
                     tensor::getMixedSizes(b, b.getLoc(), like), inputs, body)
      .getResult(0);
}

GroupOp tc::createGroupInto(ImplicitLocOpBuilder &b, Value into,
                            ArrayRef<Mapped> inputs, BodyBuilder body) {
  return createGroup(
      b, {}, into, whole(into).map,
      getAsOpFoldResult(Strided::of(b, into).sizes), inputs,
      [&](ValueRange elements) { return SmallVector<Value>{body(elements)}; });
}

void tc::createCopy(ImplicitLocOpBuilder &b, Value from, Value to) {
  createGroupInto(b, to, whole(from),
                  [](ValueRange elements) { return elements[0]; });
}

//===----------------------------------------------------------------------===//
// Asking
//===----------------------------------------------------------------------===//

BlockArgument tc::asInput(Value value) {
  auto element = dyn_cast<BlockArgument>(value);
  return element && isa<GroupOp>(element.getOwner()->getParentOp()) ? element
                                                                    : nullptr;
}

std::optional<unsigned> tc::getMinorDim(GroupOp op, unsigned array) {
  std::optional<unsigned> minor;
  for (auto [expr, size] : llvm::zip(op.getMap(array).getResults(),
                                     op.getArrayType(array).getShape()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr); dim && size != 1)
      minor = dim.getPosition();
  return minor;
}

bool tc::isFetched(BlockArgument element) {
  return llvm::any_of(element.getUsers(), [](Operation *user) {
    auto primitive = dyn_cast<PrimitiveOpInterface>(user);
    return primitive && primitive.fetchesOperands();
  });
}

bool tc::isElementwise(GroupOp op) {
  return op.getNumOutputs() == 1 && op.getResultMap().isIdentity() &&
         op.getOps<PrimitiveOpInterface>().empty();
}

bool tc::isRematerializable(GroupOp op) {
  auto isPosition = [](Operation &member) {
    return isa<PrimitiveOpInterface>(member) && member.getNumOperands() == 0;
  };
  auto members = op.getBody()->without_terminator();
  bool isPattern = op.getIns().empty() && llvm::any_of(members, isPosition);
  constexpr size_t kShortFormula = 16;
  bool isScalar = op.getNumDims() == 0 &&
                  op.getBody()->getOperations().size() <= kShortFormula;
  return op.getNumOutputs() == 1 && !op.getSchedule() &&
         llvm::all_of(members, [&](Operation &member) {
           return member.hasTrait<OpTrait::ConstantLike>() ||
                  (isScalar && !isa<PrimitiveOpInterface>(member)) ||
                  (isPattern &&
                   (isPosition(member) ||
                    isa<arith::ArithDialect>(member.getDialect())));
         });
}

bool tc::sweeps(GroupOp op) {
  return llvm::any_of(op.getOps<PrimitiveOpInterface>(),
                      [](PrimitiveOpInterface each) { return each.sweeps(); });
}

bool tc::fetches(GroupOp op) {
  return llvm::any_of(
      op.getOps<PrimitiveOpInterface>(),
      [](PrimitiveOpInterface each) { return each.fetchesOperands(); });
}

SetVector<Value> tc::getTables(GroupOp op) {
  SetVector<Value> tables;
  for (Operation &member : *op.getBody())
    for (Value operand : member.getOperands())
      if (isa<TensorType>(operand.getType()))
        tables.insert(operand);
  return tables;
}

SmallVector<Operation *> tc::getUnusedEffects(GroupOp op) {
  return llvm::filter_to_vector(
      llvm::make_pointer_range(*op.getBody()), [](Operation *member) {
        return member->use_empty() && hasEffect<MemoryEffects::Write>(member);
      });
}

SetVector<Value> tc::getBackwardSlice(ValueRange roots,
                                      function_ref<bool(Operation *)> stop) {
  SetVector<Value> slice(roots.begin(), roots.end());
  for (size_t next = 0; next < slice.size(); ++next) {
    Operation *member = slice[next].getDefiningOp();
    if (member && isa<GroupOp>(member->getParentOp()) &&
        !(stop && stop(member)))
      slice.insert_range(member->getOperands());
  }
  return slice;
}

bool tc::isReadInPlace(GroupOp op, unsigned input) {
  Value element = op.getBody()->getArgument(input);
  return op.getNumOutputs() == 1 && op.getMap(input) == op.getResultMap() &&
         llvm::none_of(op.getPrimitives(), [&](PrimitiveOpInterface primitive) {
           return primitive.fetchesOperands() &&
                  getBackwardSlice(primitive->getOperands()).contains(element);
         });
}
