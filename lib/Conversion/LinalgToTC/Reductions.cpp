//===- Reductions.cpp - Reductions and softmax ----------------------------===//

#include "Reductions.h"
#include "Body.h"
#include "Operands.h"
#include "tc/Dialect/TC/IR/Refusal.h"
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
/// One result of a `linalg` op: `init`, combined with `term` at each point.
struct Reduction {
  OpOperand *init;
  Combiner combiner;
  Value term;
};

/// The loops of a reduction as the positions of a `tc.group`: the dimensions of
/// the result, and then those that are reduced.
struct Positions {
  AffineMap toLoops;
  SmallVector<Value> sizes;
  SmallVector<AffineExpr> reduced;
};
} // namespace

/// Makes each result that nothing uses keep its initial value. Front ends write
/// a maximum together with its index, whether or not that is wanted.
static void dropUnusedResults(linalg::LinalgOp op) {
  // An assertion is made on the way to a result.
  if (op->use_empty() && hasAssertions(op))
    return;
  for (OpOperand &init : op.getDpsInitsMutable())
    if (op.getTiedOpResult(&init).use_empty())
      op.getMatchingYieldValue(&init)->set(op.getMatchingBlockArgument(&init));
  for (Operation *next = op.getBlock()->back().getPrevNode(); next;)
    if (Operation *nested = std::exchange(next, next->getPrevNode());
        isOpTriviallyDead(nested))
      nested->erase();
}

static FailureOr<Reduction> matchReduction(linalg::LinalgOp op,
                                           OpOperand &init) {
  BlockArgument total = op.getMatchingBlockArgument(&init);
  Operation *step = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  std::optional<Combiner> combiner =
      step ? tile::getCombiner(step) : std::nullopt;
  if (!combiner || !step->hasOneUse() || !total.hasOneUse() ||
      *total.user_begin() != step) {
    StringRef rule = "each result must be used once in the body, by an arith "
                     "op that adds, multiplies, takes a maximum or a minimum, "
                     "or combines bits";
    if (op.getNumDpsInits() == 1)
      return refuse(op, rule,
                    "use such an op, and do the rest before or after it");
    return refuse(op, rule,
                  "reduce once for each result: an argmax is a maximum, and "
                  "then the least linalg.index of the elements that equal it");
  }
  return Reduction{&init, *combiner,
                   step->getOperand(step->getOperand(0) == total)};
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

static size_t countReduced(Mapped input, const Positions &positions) {
  return llvm::count_if(input.map.getResults(), [&](AffineExpr expr) {
    return llvm::is_contained(positions.reduced, expr);
  });
}

/// Makes all reduced dimensions one row. Each input has all of them, or none.
static Value mergeIntoRow(ImplicitLocOpBuilder &b,
                          MutableArrayRef<Mapped> inputs,
                          const Positions &positions) {
  size_t rank = positions.sizes.size() - positions.reduced.size();
  for (Mapped &input : inputs) {
    if (countReduced(input, positions) > 1)
      input = mergeSummedDims(b, input, positions.reduced);
    input.map =
        AffineMap::get(rank + 1, 0, input.map.getResults(), b.getContext());
  }
  tile::Int length(b, positions.sizes[rank]);
  for (Value size : ArrayRef(positions.sizes).drop_front(rank + 1))
    length = length * size;
  return length;
}

static Value importResult(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                          const Reduction &reduction,
                          const Positions &positions) {
  Value init = reduction.init->get();
  auto type = cast<RankedTensorType>(init.getType());
  Type wide = getCombiningType(type.getElementType());
  ScalarBody body(op, reduction.term, positions.toLoops);
  SmallVector<Mapped> inputs(body.getInputs());
  std::function<Value(ValueRange)> getTerm = [&](ValueRange elements) {
    return body.emit(b, elements);
  };
  // As in any other sum of products, the products are not rounded.
  if (isRowDot(op) && isa<FloatType>(wide))
    getTerm = [&](ValueRange elements) -> Value {
      Value lhs = convertScalar(b, elements[0], wide);
      return arith::MulFOp::create(b, lhs, convertScalar(b, elements[1], wide));
    };

  // What tells the reduced dimensions apart must be computed before they merge.
  if (positions.reduced.size() > 1 &&
      (op.hasIndexSemantics() || llvm::any_of(inputs, [&](Mapped input) {
         return countReduced(input, positions) % positions.reduced.size() != 0;
       }))) {
    Value terms =
        createGroup(b, getTensorType(positions.sizes, type.getElementType()),
                    getAsOpFoldResult(positions.sizes), inputs, getTerm)
            .getResult(0);
    inputs = {{terms, b.getMultiDimIdentityMap(positions.sizes.size())}};
    getTerm = [](ValueRange elements) { return elements[0]; };
  }
  Value length = mergeIntoRow(b, inputs, positions);

  size_t count = inputs.size(), rank = type.getRank();
  if (!init.getDefiningOp<tensor::EmptyOp>())
    inputs.push_back({init, b.getMultiDimIdentityMap(rank + 1).dropResult(
                                static_cast<int64_t>(rank))});
  auto reduce = [&](ValueRange elements) {
    // Extending the sign keeps the order of unsigned numbers too.
    Value term = convertScalar(b, getTerm(elements.take_front(count)), wide);
    Value total = ReduceOp::create(b, reduction.combiner, term,
                                   static_cast<int64_t>(rank));
    if (elements.size() > count)
      total = tile::combine(b, reduction.combiner, total,
                            convertScalar(b, elements.back(), wide));
    return convertScalar(b, total, type.getElementType());
  };
  SmallVector<OpFoldResult> sizes =
      getAsOpFoldResult(ArrayRef(positions.sizes).take_front(rank));
  sizes.push_back(length);
  return createGroup(b, type, sizes, inputs, reduce).getResult(0);
}

FailureOr<SmallVector<Value>> tc::importReduction(ImplicitLocOpBuilder &b,
                                                  linalg::LinalgOp op) {
  dropUnusedResults(op);
  if (failed(prepareBody(op)))
    return failure();
  SmallVector<Value> results;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    if (BlockArgument total = op.getMatchingBlockArgument(&init);
        total.hasOneUse() && op.getMatchingYieldValue(&init)->get() == total) {
      results.push_back(init.get());
      continue;
    }
    FailureOr<Reduction> reduction = matchReduction(op, init);
    if (failed(reduction))
      return failure();
    FailureOr<Positions> positions = getPositions(b, op, init);
    if (failed(positions))
      return failure();
    results.push_back(importResult(b, op, *reduction, *positions));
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

  auto softmax = [&](ValueRange elements) {
    Value x = convertScalar(b, elements[0], wide);
    Value top = ReduceOp::create(b, Combiner::MaxNumF, x, dim);
    Value power = math::ExpOp::create(b, arith::SubFOp::create(b, x, top));
    Value sum = ReduceOp::create(b, Combiner::AddF, power, dim);
    // One division serves the whole row.
    Value one = arith::ConstantOp::create(b, b.getFloatAttr(wide, 1));
    Value share =
        arith::MulFOp::create(b, power, arith::DivFOp::create(b, one, sum));
    return convertScalar(b, share, type.getElementType());
  };
  Mapped input{op.getInput(), b.getMultiDimIdentityMap(type.getRank())};
  return SmallVector<Value>{
      createGroup(b, type, getAsOpFoldResult(sizes), input, softmax)
          .getResult(0)};
}
