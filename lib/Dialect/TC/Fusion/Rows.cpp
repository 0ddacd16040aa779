//===- Rows.cpp - Fusing ops that use positions ---------------------------===//

#include "tc/Dialect/TC/Fusion/Rows.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

/// Whether the host function fails unless the size `first` is `second`.
static bool isAssertedEqual(OpFoldResult first, OpFoldResult second) {
  if (isa<Attribute>(first))
    return isEqualConstantIntOrValue(first, second);
  SetVector<Value> equal;
  equal.insert(cast<Value>(first));
  for (size_t next = 0; next < equal.size(); ++next) {
    if (isEqualConstantIntOrValue(equal[next], second))
      return true;
    if (getConstantIntValue(equal[next]))
      continue;
    for (Operation *user : equal[next].getUsers())
      if (auto test = dyn_cast<arith::CmpIOp>(user);
          test && test.getPredicate() == arith::CmpIPredicate::eq &&
          llvm::any_of(test->getUsers(), llvm::IsaPred<cf::AssertOp>))
        equal.insert_range(test.getOperands());
  }
  return false;
}

namespace {
/// A size as a number times some values.
struct Product {
  uint64_t constant = 1;
  SmallVector<Value> factors;

  explicit Product(ArrayRef<OpFoldResult> sizes) {
    for (OpFoldResult size : sizes)
      multiply(size);
  }
  void multiply(OpFoldResult size) {
    constexpr size_t kMostFactors = 16;
    if (std::optional<int64_t> known = getConstantIntValue(size)) {
      constant *= *known;
    } else if (auto both = cast<Value>(size).getDefiningOp<arith::MulIOp>();
               both && factors.size() < kMostFactors) {
      multiply(both.getLhs());
      multiply(both.getRhs());
    } else {
      factors.push_back(cast<Value>(size));
    }
  }
};
} // namespace

/// Whether the product of `sizes` is known to be `total`.
static bool isSame(ArrayRef<OpFoldResult> sizes, OpFoldResult total) {
  auto isEqual = [](OpFoldResult first, OpFoldResult second) {
    return isAssertedEqual(first, second) || isAssertedEqual(second, first);
  };
  if (sizes.size() == 1 && isEqual(sizes.front(), total))
    return true;
  Product left(sizes), right(total);
  return left.constant == right.constant &&
         llvm::equal(left.factors, right.factors, isEqual);
}

/// The sizes of the result of `op`, and then that of a row which it lacks.
static SmallVector<OpFoldResult> getPositions(FusedOp op) {
  SmallVector<OpFoldResult> sizes = getMixedValues(
      op.getOutputType().getShape(), op.getSizes(), op.getContext());
  if (op.dropsRow())
    sizes.push_back(op.getFirstReduction().getLength());
  return sizes;
}

Mapped tc::withoutUnitDims(Mapped input) {
  SmallVector<AffineExpr> results(input.map.getResults());
  MLIRContext *context = input.map.getContext();
  for (auto [expr, size] :
       llvm::zip(results, cast<ShapedType>(input.value.getType()).getShape()))
    if (size == 1)
      expr = getAffineConstantExpr(0, context);
  return {input.value,
          AffineMap::get(input.map.getNumDims(), 0, results, context)};
}

/// The dimensions along which `map` repeats what it reads.
static SmallVector<unsigned> getRepeatingDims(AffineMap map,
                                              ArrayRef<OpFoldResult> sizes) {
  return llvm::filter_to_vector(llvm::seq(map.getNumDims()), [&](unsigned dim) {
    return !map.isFunctionOfDim(dim) && !isOneInteger(sizes[dim]);
  });
}

/// The map for `sharePositions`, or null if there is none.
static AffineMap findPositions(FusedOp consumer, Mapped input) {
  auto producer = input.value.getDefiningOp<FusedOp>();
  SmallVector<OpFoldResult> sizes = getPositions(consumer),
                            own = getPositions(producer);
  ReduceOp reduce = producer.getFirstReduction(),
           other = consumer.getFirstReduction();
  // A product needs its map as it is, to place its factors.
  AffineMap map =
      producer.getFactors().empty() ? withoutUnitDims(input).map : input.map;

  // The producer's row goes where the consumer broadcasts its result. If that
  // is nowhere, the consumer gives one element for each row too.
  if (producer.dropsRow()) {
    SmallVector<unsigned> spare = getRepeatingDims(map, sizes);
    unsigned row = spare.empty() ? map.getNumDims() : spare.front();
    if (spare.empty()) {
      map = map.shiftDims(1, row);
      sizes.push_back(own.back());
    }
    map = map.insertResult(getAffineDimExpr(row, map.getContext()),
                           map.getNumResults());
  }

  auto keepsSize = [&](uint64_t dim) {
    auto place = dyn_cast<AffineDimExpr>(map.getResult(dim));
    return place && isSame(sizes[place.getPosition()], own[dim]);
  };
  for (IndexOp index : producer.getOps<IndexOp>())
    if (map.getResult(index.getDim()) != 0 && !keepsSize(index.getDim()))
      return {};
  if (!reduce)
    return map;
  if (!keepsSize(reduce.getDim()) || !getRepeatingDims(map, sizes).empty())
    return {};
  if (other)
    return map.getDimPosition(reduce.getDim()) == other.getDim() ? map
                                                                 : AffineMap();
  // A kernel that reduces does not transpose, so its stores would be scattered.
  bool transposes =
      !producer.dropsRow() && map.getResults().back() != 0 &&
      map.getDimPosition(map.getNumResults() - 1) + 1 != map.getNumDims();
  return transposes ? AffineMap() : map;
}

bool tc::canSharePositions(FusedOp consumer, Mapped input) {
  auto producer = input.value.getDefiningOp<FusedOp>();
  if (!consumer.usesPositions() && !producer.usesPositions())
    return true;
  bool reduces = false, multiplies = false;
  for (FusedOp op : {consumer, producer}) {
    if (op.getWindow() || !op.getTransforms().empty())
      return false;
    reduces |= op.getFirstReduction() != nullptr;
    multiplies |= !op.getFactors().empty();
  }
  return !(reduces && multiplies) &&
         (!producer.usesPositions() || findPositions(consumer, input));
}

AffineMap tc::sharePositions(FusedOp consumer, Mapped input) {
  if (!input.value.getDefiningOp<FusedOp>().usesPositions())
    return input.map;
  AffineMap map = findPositions(consumer, input);
  if (unsigned dims = input.map.getNumDims(); map.getNumDims() > dims) {
    SmallVector<Mapped> inputs = getInputs(consumer);
    for (Mapped &each : inputs)
      each.map = each.map.shiftDims(1, dims);
    setOperands(consumer, {}, inputs);
  }
  return map;
}

ReassociationIndices tc::findSplitRow(FusedOp consumer, Mapped input) {
  auto producer = input.value.getDefiningOp<FusedOp>();
  if (!producer || !producer.dropsRow() || !producer->hasOneUse())
    return {};
  SmallVector<OpFoldResult> sizes = getPositions(consumer);
  SmallVector<unsigned> dims =
      getRepeatingDims(withoutUnitDims(input).map, sizes);
  if (dims.size() < 2)
    return {};
  auto row = llvm::to_vector<2>(
      llvm::seq_inclusive<int64_t>(dims.front(), dims.back()));
  return isSame(ArrayRef(sizes).slice(row.front(), row.size()),
                producer.getFirstReduction().getLength())
             ? row
             : ReassociationIndices();
}

Operation *tc::renumber(Operation *op, AffineMap map) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    reduce.setDim(map.getDimPosition(reduce.getDim()));
  auto index = dyn_cast<IndexOp>(op);
  if (!index)
    return op;
  if (map.getResult(index.getDim()) != 0) {
    index.setDim(map.getDimPosition(index.getDim()));
    return op;
  }
  OpBuilder b(op);
  Operation *zero = arith::ConstantIntOp::create(b, op->getLoc(), 0, 32);
  op->erase();
  return zero;
}

/// What `value` reshapes by only adding or dropping sizes of 1, or null.
static Value getUnitReshaped(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return {};
  auto squeeze = [](Value tensor) {
    return llvm::filter_to_vector(cast<ShapedType>(tensor.getType()).getShape(),
                                  [](int64_t size) { return size != 1; });
  };
  return squeeze(value) == squeeze(op->getOperand(0)) ? op->getOperand(0)
                                                      : Value();
}

/// Whether only a few elementwise ops stand between a reduction and `value`.
static bool followsReduction(Value value) {
  constexpr size_t kMaxVisits = 64;
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < std::min(reached.size(), kMaxVisits); ++next) {
    auto op = reached[next].getDefiningOp<FusedOp>();
    if (op && op.getFirstReduction())
      return true;
    if (op && op.getFactors().empty())
      reached.insert_range(op.getIns());
    else if (Value source = getUnitReshaped(reached[next]))
      reached.insert(source);
  }
  return false;
}

bool tc::foldUnitReshape(FusedOp op) {
  if (op.getWindow() || !op.getTransforms().empty())
    return false;
  SmallVector<Mapped> inputs = getInputs(op);
  for (Mapped &input : inputs) {
    Value source = getUnitReshaped(input.value);
    if (!source || !followsReduction(source))
      continue;
    SmallVector<AffineExpr> results;
    for (auto [expr, size] :
         llvm::zip(input.map.getResults(),
                   cast<ShapedType>(input.value.getType()).getShape()))
      if (size != 1)
        results.push_back(expr);
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(source.getType()).getShape()))
      if (size == 1)
        results.insert(results.begin() + dim,
                       getAffineConstantExpr(0, op.getContext()));
    input = {source, AffineMap::get(input.map.getNumDims(), 0, results,
                                    op.getContext())};
    setOperands(op, getFactors(op), inputs);
    return true;
  }
  return false;
}
