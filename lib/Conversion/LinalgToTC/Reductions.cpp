//===- Reductions.cpp - Reductions and softmax ----------------------------===//

#include "Reductions.h"
#include "Argmax.h"
#include "Body.h"
#include "Operands.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Scheduling/StreamingSchedule.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;

Mapped tc::mergeSummedDims(ImplicitLocOpBuilder &b, Mapped operand,
                           ArrayRef<AffineExpr> summed) {
  SmallVector<AffineExpr> kept;
  SmallVector<int64_t> order;
  SmallVector<ReassociationIndices> groups;
  for (auto [index, expr] : llvm::enumerate(operand.map.getResults())) {
    if (llvm::is_contained(summed, expr))
      continue;
    groups.push_back({std::ssize(order)});
    order.push_back(index);
    kept.push_back(expr);
  }
  groups.emplace_back();
  for (AffineExpr expr : summed) {
    groups.back().push_back(std::ssize(order));
    order.push_back(*operand.map.getResultPosition(expr));
  }
  kept.push_back(summed.front());
  Value ordered = permute(b, operand.value, order);
  return {tensor::CollapseShapeOp::create(b, ordered, groups),
          AffineMap::get(operand.map.getNumDims(), 0, kept, b.getContext())};
}

/// Whether `op` multiplies each row with one other row, and so reuses nothing.
static bool isRowDot(linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return matchSumOfProducts(op) && maps[0] == maps[1] &&
         !isa<ComplexType>(getElementTypeOrSelf(op->getResult(0)));
}

bool tc::isProduct(linalg::LinalgOp op) {
  if (matchSumOfProducts(op)) {
    SmallVector<unsigned> summed;
    op.getReductionDims(summed);
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    return !isRowDot(op) && llvm::all_of(summed, [&](unsigned loop) {
      return maps[0].isFunctionOfDim(loop) && maps[1].isFunctionOfDim(loop);
    });
  }
  // On ordinary cores this would be very slow, so it is better refused.
  FailureOr<linalg::ContractionDimensions> dims =
      linalg::inferContractionDims(op);
  return succeeded(dims) && !dims->m.empty() && !dims->n.empty();
}

namespace {
/// One result of a `linalg` op: the accumulator `total`, combined with `term`
/// at each point, or else the index of an `argmax`.
struct Reduction {
  Value total;
  Combiner combiner;
  Value term;
  std::optional<Argmax> argmax = std::nullopt;

  bool isIndex() const { return argmax && argmax->at == total; }
};

/// The loops of a reduction as the positions of a `tc.group`: the dimensions of
/// the result, and then those that are reduced.
struct Positions {
  AffineMap toLoops;
  SmallVector<Value> sizes;
  SmallVector<AffineExpr> reduced;
};
} // namespace

static FailureOr<Reduction> matchReduction(linalg::LinalgOp op,
                                           OpOperand *init) {
  BlockArgument total = op.getMatchingBlockArgument(init);
  Operation *step = op.getMatchingYieldValue(init)->get().getDefiningOp();
  if (std::optional<Combiner> combiner =
          step ? tile::getCombiner(step) : std::nullopt;
      combiner && llvm::is_contained(step->getOperands(), total))
    if (Value term = step->getOperand(step->getOperand(0) == total);
        !getRunningValues(op).contains(term))
      return Reduction{total, *combiner, term};
  if (std::optional<Argmax> argmax = Argmax::match(op, total))
    return Reduction{total, argmax->combiner, argmax->term, argmax};
  return refuse(
      op,
      "result " + Twine(op.getTiedOpResult(init).getResultNumber()) +
          " may depend on the order of the elements",
      "update it with one arith op that adds, multiplies, takes a maximum or a "
      "minimum, or combines bits, or select the greatest or least element and "
      "its index by comparing it with the best so far");
}

static FailureOr<Positions> getPositions(ImplicitLocOpBuilder &b,
                                         linalg::LinalgOp op, OpOperand &init) {
  AffineMap map = op.getMatchingIndexingMap(&init);
  Positions positions{{}, getSizes(b, init.get()), {}};
  bool fits = true;
  for (auto [expr, size] : llvm::zip(map.getResults(), op.getShape(&init)))
    fits &= expr != 0 || size == 1;

  SmallVector<AffineExpr> loops;
  auto addReduced = [&](Value size) {
    positions.reduced.push_back(b.getAffineDimExpr(positions.sizes.size()));
    positions.sizes.push_back(size);
    return positions.reduced.back();
  };
  for (auto [loop, type, size] :
       llvm::enumerate(op.getIteratorTypesArray(), op.getStaticLoopRanges())) {
    std::optional<unsigned> dim =
        map.getResultPosition(b.getAffineDimExpr(loop));
    Value operand;
    unsigned own = 0;
    if (size == 1) {
      loops.push_back(b.getAffineConstantExpr(0));
    } else if (type == utils::IteratorType::parallel) {
      fits &= dim.has_value();
      loops.push_back(b.getAffineDimExpr(dim.value_or(0)));
    } else {
      fits &=
          !dim &&
          succeeded(op.mapIterationSpaceDimToOperandDim(loop, operand, own));
      loops.push_back(addReduced(
          operand ? b.createOrFold<tensor::DimOp>(operand, own) : Value()));
    }
  }
  if (!fits)
    return refuse(op,
                  "a result must have all parallel dimensions, and no others",
                  "mark the loops that it lacks as reductions, and broadcast "
                  "it afterwards");
  if (positions.reduced.empty())
    addReduced(arith::ConstantIndexOp::create(b, 1));
  positions.toLoops =
      AffineMap::get(positions.sizes.size(), 0, loops, b.getContext());
  return positions;
}

/// Makes one dimension of each run of reduced ones that are neighbours in every
/// input that has any of them. Returns the reduced dimensions that are left.
static SmallVector<int64_t> mergeNeighbours(ImplicitLocOpBuilder &b,
                                            const ScalarBody &body,
                                            MutableArrayRef<Mapped> inputs,
                                            Positions &positions) {
  SmallVector<int64_t> along;
  SmallVector<AffineExpr> merged;
  AffineExpr outer;
  for (AffineExpr inner : positions.reduced) {
    auto areNeighbours = [&](const Mapped &input) {
      std::optional<unsigned> first = input.map.getResultPosition(outer),
                              second = input.map.getResultPosition(inner);
      return first ? second == *first + 1 : !second;
    };
    unsigned dim = cast<AffineDimExpr>(inner).getPosition();
    if (outer && !body.usesIndex(outer) && !body.usesIndex(inner) &&
        llvm::all_of(inputs, areNeighbours)) {
      Value &length = positions.sizes[along.back()];
      length = tile::Int(b, length) * positions.sizes[dim];
      merged.push_back(inner);
    } else {
      along.push_back(dim);
    }
    outer = inner;
  }

  for (Mapped &input : inputs) {
    SmallVector<ReassociationIndices> groups;
    SmallVector<AffineExpr> kept;
    for (auto [index, expr] : llvm::enumerate(input.map.getResults())) {
      if (!llvm::is_contained(merged, expr)) {
        groups.emplace_back();
        kept.push_back(expr);
      }
      groups.back().push_back(static_cast<int64_t>(index));
    }
    if (kept.size() < input.map.getNumResults())
      input = {tensor::CollapseShapeOp::create(b, input.value, groups),
               AffineMap::get(input.map.getNumDims(), 0, kept, b.getContext())};
  }
  return along;
}

/// The values of the body of `op` that `reductions` are computed from.
static SetVector<Value> getNeeded(linalg::LinalgOp op,
                                  ArrayRef<Reduction> reductions) {
  SetVector<Value> needed;
  auto addInitial = [&](Value total) {
    Value init = op.getMatchingOpOperand(cast<BlockArgument>(total))->get();
    if (!init.getDefiningOp<tensor::EmptyOp>())
      needed.insert(total);
  };
  for (const Reduction &reduction : reductions) {
    needed.insert(reduction.term);
    addInitial(reduction.total);
    if (!reduction.isIndex())
      continue;
    addInitial(reduction.argmax->best);
    if (!reduction.argmax->labelIsPosition)
      needed.insert(reduction.argmax->label);
  }
  return needed;
}

/// `values` has the group's copies of what `getNeeded` lists.
static Value emitResult(ImplicitLocOpBuilder &b, const Reduction &reduction,
                        ArrayRef<int64_t> along, const IRMapping &values) {
  if (reduction.isIndex())
    return reduction.argmax->emitLabel(b, along, values);
  Type type = reduction.total.getType(), wide = getCombiningType(type);
  // Extending the sign keeps the order of unsigned numbers too.
  Value term = convertScalar(b, values.lookup(reduction.term), wide);
  Value total = ReduceOp::create(b, reduction.combiner, term, along);
  if (Value start = values.lookupOrNull(reduction.total)) {
    start = convertScalar(b, start, wide);
    total = tile::combine(b, reduction.combiner, total, start);
    if (reduction.argmax && reduction.argmax->keepsInitialNan)
      total = arith::SelectOp::create(b, createIsNan(b, start), start, total);
  }
  return convertScalar(b, total, type);
}

static LogicalResult importResults(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                                   ArrayRef<OpOperand *> inits,
                                   MutableArrayRef<Value> results) {
  SmallVector<Reduction, 2> reductions;
  for (OpOperand *init : inits) {
    FailureOr<Reduction> reduction = matchReduction(op, init);
    if (failed(reduction))
      return failure();
    reductions.push_back(*reduction);
  }
  FailureOr<Positions> positions = getPositions(b, op, *inits.front());
  if (failed(positions))
    return failure();

  SetVector<Value> needed = getNeeded(op, reductions);
  ScalarBody body(op, needed.getArrayRef(), positions->toLoops);
  SmallVector<Mapped> inputs(body.getInputs());
  SmallVector<int64_t> along = mergeNeighbours(b, body, inputs, *positions);
  auto reduce = [&](ValueRange elements) {
    IRMapping values;
    values.map(needed, body.emit(b, elements));
    // As in any other sum of products, the products are not rounded.
    if (Value term = needed.front();
        isRowDot(op) && isa<FloatType>(term.getType())) {
      Type wide = getCombiningType(term.getType());
      Value lhs = convertScalar(b, elements[0], wide),
            rhs = convertScalar(b, elements[1], wide);
      values.map(term, arith::MulFOp::create(b, lhs, rhs).getResult());
    }
    return llvm::map_to_vector(reductions, [&](const Reduction &reduction) {
      return emitResult(b, reduction, along, values);
    });
  };
  simplify(
      createResults(b, op, inits, positions->sizes, inputs, reduce, results));
  return success();
}

FailureOr<SmallVector<Value>> tc::importReduction(ImplicitLocOpBuilder &b,
                                                  linalg::LinalgOp op) {
  if (failed(prepareBody(op)))
    return failure();
  for (auto check : op.getBlock()->getOps<cf::AssertOp>())
    if (getRunningValues(op).contains(check.getArg()))
      return refuse(check, "it tests a total that is not yet complete",
                    "test the elements, or the result of the reduction");
  SmallVector<Value> results(op.getDpsInits());
  for (SmallVector<OpOperand *> &inits : getResultSets(op)) {
    llvm::erase_if(inits, [&](OpOperand *init) {
      return op.getMatchingYieldValue(init)->get() ==
             op.getMatchingBlockArgument(init);
    });
    if (!inits.empty() && failed(importResults(b, op, inits, results)))
      return failure();
  }
  return results;
}

FailureOr<SmallVector<Value>> tc::importSoftmax(ImplicitLocOpBuilder &b,
                                                linalg::SoftmaxOp op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  Type given = getElementTypeOrSelf(op.getInput());
  if (!isa<FloatType>(given) || !isa<FloatType>(type.getElementType()) ||
      !isa<TensorType>(op.getInput().getType()))
    return refuse(op, "it needs tensors of floats",
                  "convert its input with arith.sitofp");
  Type wide = getCombiningType(
      type.getElementType().isF64() ? type.getElementType() : given);
  SmallVector<Value> sizes = getSizes(b, op.getInput());
  auto dim = static_cast<int64_t>(op.getDimension());

  AffineMap all = b.getMultiDimIdentityMap(type.getRank());
  SmallVector<Mapped> inputs{{op.getInput(), all}};

  // Each step takes the input and the statistics before it.
  auto getPower = [&](ArrayRef<Value> known) -> Value {
    Value distance = arith::SubFOp::create(b, known[0], known[1]);
    if (wide.isF64() || type.getElementTypeBitWidth() >= 32)
      return math::ExpOp::create(b, distance);
    // A narrow result hides the rounding of this product, which `exp` corrects.
    Value scale = arith::ConstantOp::create(
        b, b.getFloatAttr(wide, llvm::numbers::log2e));
    return math::Exp2Op::create(b, arith::MulFOp::create(b, distance, scale));
  };
  auto step = [&](ArrayRef<Value> known) -> Value {
    if (known.size() == 1)
      return ReduceOp::create(b, Combiner::MaximumF, known[0], dim);
    if (known.size() == 2)
      return ReduceOp::create(b, Combiner::AddF, getPower(known), dim);
    // One division serves the whole row.
    Value one = arith::ConstantOp::create(b, b.getFloatAttr(wide, 1));
    return arith::MulFOp::create(b, getPower(known),
                                 arith::DivFOp::create(b, one, known[2]));
  };
  auto widen = [&](ValueRange elements) {
    SmallVector<Value> known(elements);
    known[0] = convertScalar(b, known[0], wide);
    return known;
  };

  // The statistics of long rows start as groups of their own. Fusion leaves
  // them so if the rows are few, and they are then spread over blocks.
  constexpr size_t kSteps = 3;
  while (type.getDimSize(dim) > getLongestHeldRow(/*isContiguous=*/true) &&
         inputs.size() < kSteps && !op->hasAttr(kScheduleAttrName)) {
    AffineMap rows = all.dropResult(dim);
    Type total =
        RankedTensorType::get(applyPermutationMap(rows, type.getShape()), wide);
    GroupOp statistic =
        createGroup(b, total, {}, rows, getAsOpFoldResult(sizes), inputs,
                    [&](ValueRange elements) {
                      return SmallVector<Value>{step(widen(elements))};
                    });
    inputs.push_back({statistic.getResult(0), rows});
  }
  auto softmax = [&](ValueRange elements) {
    SmallVector<Value> known = widen(elements);
    while (known.size() <= kSteps)
      known.push_back(step(known));
    return convertScalar(b, known.back(), type.getElementType());
  };
  return SmallVector<Value>{
      createGroup(b, type, getAsOpFoldResult(sizes), inputs, softmax)
          .getResult(0)};
}
