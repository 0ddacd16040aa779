//===- Structured.cpp - The structured ops of linalg ----------------------===//
//
// Each operand is a strided view over the loops. In a sum of products, the ops
// before the product are run on each of its operands, which are then multiplied
// as matrices. Any other body is run on all the points of the parallel loops at
// a time, for one or more points of the reduction loops.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"
#include "Reductions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

using Loops = SmallVector<unsigned>;

static SmallVector<int64_t> pick(ArrayRef<int64_t> values, const Loops &loops) {
  return llvm::map_to_vector(loops,
                             [&](unsigned loop) { return values[loop]; });
}

namespace {
/// An operand, seen from the loops.
struct View {
  ReferenceTensor tensor;
  /// The step through its elements for each loop.
  SmallVector<int64_t> strides;
  int64_t offset = 0;
};

/// The part of a body that computes one operand of its product.
struct Prologue {
  Value result;
  SmallPtrSet<Operation *, 4> ops;
  /// The body's arguments that it reads, and the loops along which it varies.
  llvm::SmallBitVector arguments, loops;
};
using Prologues = std::array<Prologue, 2>;

class Evaluator {
public:
  Evaluator(linalg::LinalgOp op, Frame &frame) : op(op), frame(frame) {}
  FailureOr<ReferenceTensors> evaluate();

private:
  LogicalResult findSizes();
  LogicalResult addView(OpOperand &operand);
  LogicalResult addGatheredView(OpOperand &operand);
  bool uses(size_t operand, unsigned loop) {
    return op.getMatchingIndexingMap(&op->getOpOperand(operand))
        .isFunctionOfDim(loop);
  }

  /// The elements of `view` at all points of `loops`, with the other loops at
  /// 0.
  ReferenceTensor read(const View &view, const Loops &loops) {
    return read(view, loops, pick(sizes, loops), {});
  }
  /// Likewise for a box of `extent` along `loops`, which starts at `point`.
  ReferenceTensor read(const View &view, const Loops &loops,
                       ArrayRef<int64_t> extent, ArrayRef<int64_t> point);
  /// Sets what linalg.index gives in that box.
  void setIndices(const Loops &loops, ArrayRef<int64_t> extent,
                  ArrayRef<int64_t> point);
  /// `view`'s tensor, with `values` at all points of `loops`.
  ReferenceTensor write(const View &view, const Loops &loops,
                        const ReferenceTensor &values);

  Prologue getPrologue(Value result);
  std::optional<Prologues> matchSumOfProducts();
  FailureOr<ReferenceTensor> runPrologue(const Prologue &prologue,
                                         const Loops &loops);
  FailureOr<ReferenceTensors> multiply(const Prologues &prologues);
  FailureOr<ReferenceTensors> runBody();

  linalg::LinalgOp op;
  Frame &frame;
  SmallVector<int64_t> sizes;
  Loops parallel, reductions;
  SmallVector<View, 3> views;
};
} // namespace

LogicalResult Evaluator::findSizes() {
  sizes.assign(op.getNumLoops(), -1);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [expression, size] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         frame[operand.get()].getShape()))
      if (auto loop = dyn_cast<AffineDimExpr>(expression)) {
        int64_t before = std::exchange(sizes[loop.getPosition()], size);
        if (before >= 0 && before != size)
          return op.emitError("has operands of the sizes ")
                 << before << " and " << size << " along loop "
                 << loop.getPosition();
      }
  return llvm::is_contained(sizes, -1) ? refuse(op) : success();
}

LogicalResult Evaluator::addView(OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  bool isLinear = true;
  for (AffineExpr result : map.getResults())
    result.walk([&](AffineExpr part) {
      isLinear &=
          !isa<AffineBinaryOpExpr>(part) ||
          part.getKind() == AffineExprKind::Add ||
          (part.getKind() == AffineExprKind::Mul && part.isPureAffine());
    });
  if (map.getNumSymbols() > 0 ||
      (op.isDpsInit(&operand) &&
       !map.isProjectedPermutation(/*allowZeroInResults=*/true)))
    return refuse(op);
  if (!isLinear)
    return addGatheredView(operand);

  View view{frame[operand.get()], SmallVector<int64_t>(sizes.size())};
  ArrayRef<int64_t> shape = view.tensor.getShape();
  for (auto [axis, pitch] :
       llvm::enumerate(getBroadcastStrides(shape, shape.size()))) {
    AffineMap index = map.getSubMap(axis);
    SmallVector<int64_t> point(sizes.size());
    int64_t start = applyMap(index, point)->front(), least = start,
            most = start;
    view.offset += start * pitch;
    for (size_t loop = 0; loop < sizes.size(); ++loop) {
      point[loop] = 1;
      int64_t step = applyMap(index, point)->front() - start;
      point[loop] = 0;
      view.strides[loop] += step * pitch;
      (step < 0 ? least : most) += step * (sizes[loop] - 1);
    }
    if (!llvm::is_contained(sizes, 0) && (least < 0 || most >= shape[axis]))
      return op.emitError("reaches outside dimension ")
             << axis << " of operand " << operand.getOperandNumber();
  }
  views.push_back(std::move(view));
  return success();
}

/// An index with a quotient or a remainder has no stride, so the view is of a
/// copy that has an element for each point of the operand's loops.
LogicalResult Evaluator::addGatheredView(OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  const ReferenceTensor &source = frame[operand.get()];
  SmallVector<int64_t> extent = sizes;
  for (auto [loop, size] : llvm::enumerate(extent))
    if (size > 0 && !map.isFunctionOfDim(loop))
      size = 1;
  if (failed(checkSize(op, extent)))
    return failure();

  std::vector<Element> elements(ShapedType::getNumElements(extent));
  SmallVector<int64_t> point(extent.size());
  for (Element &element : elements) {
    std::optional<SmallVector<int64_t>> indices = applyMap(map, point);
    if (!indices)
      return refuse(op);
    int64_t offset = 0;
    for (auto [axis, index, size] :
         llvm::enumerate(*indices, source.getShape())) {
      if (index < 0 || index >= size)
        return op.emitError("reaches outside dimension ")
               << axis << " of operand " << operand.getOperandNumber();
      offset = offset * size + index;
    }
    element = source[offset];
    for (size_t loop : llvm::reverse(llvm::seq(point.size()))) {
      if (++point[loop] < extent[loop])
        break;
      point[loop] = 0;
    }
  }
  views.push_back({{source.getFormat(), extent, std::move(elements)},
                   getBroadcastStrides(extent, extent.size())});
  return success();
}

ReferenceTensor Evaluator::read(const View &view, const Loops &loops,
                                ArrayRef<int64_t> extent,
                                ArrayRef<int64_t> point) {
  int64_t offset = view.offset;
  for (auto [index, stride] : llvm::zip(point, view.strides))
    offset += index * stride;
  return gather(view.tensor, extent, pick(view.strides, loops), offset);
}

void Evaluator::setIndices(const Loops &loops, ArrayRef<int64_t> extent,
                           ArrayRef<int64_t> point) {
  frame.loopIndices.assign(sizes.size(), getPositions({1}, 0).reshape({}));
  op.getBlock()->walk([&](linalg::IndexOp index) {
    uint64_t loop = index.getDim();
    size_t axis = llvm::find(loops, loop) - loops.begin();
    int64_t first = point.empty() ? 0 : point[loop];
    frame.loopIndices[loop] = axis < loops.size() && extent[axis] > 1
                                  ? getPositions(extent, axis, first)
                                  : getPositions({1}, 0, first).reshape({});
  });
}

ReferenceTensor Evaluator::write(const View &view, const Loops &loops,
                                 const ReferenceTensor &values) {
  ArrayRef<int64_t> shape = view.tensor.getShape();
  SmallVector<int64_t> extent = pick(sizes, loops),
                       strides = pick(view.strides, loops);
  if (ShapedType::getNumElements(extent) == view.tensor.size() &&
      (values.isSplat() ||
       (values.size() == view.tensor.size() &&
        strides == getBroadcastStrides(extent, extent.size()))))
    return values.reshape(shape);

  std::vector<Element> elements(view.tensor.size());
  for (size_t i = 0; i < elements.size(); ++i)
    elements[i] = view.tensor[i];
  int64_t next = 0;
  forEachOffset(extent, strides, view.offset,
                [&](int64_t index) { elements[index] = values[next++]; });
  return {view.tensor.getFormat(), shape, std::move(elements)};
}

Prologue Evaluator::getPrologue(Value result) {
  Block &body = *op.getBlock();
  Prologue prologue{result,
                    {},
                    llvm::SmallBitVector(body.getNumArguments()),
                    llvm::SmallBitVector(sizes.size())};
  SmallVector<Value> pending{result};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (value.getParentBlock() != &body)
      continue;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      prologue.arguments.set(argument.getArgNumber());
      for (unsigned loop : llvm::seq<unsigned>(sizes.size()))
        if (uses(argument.getArgNumber(), loop))
          prologue.loops.set(loop);
    } else if (prologue.ops.insert(value.getDefiningOp()).second) {
      value.getDefiningOp()->walk([&](Operation *user) {
        llvm::append_range(pending, user->getOperands());
        if (auto index = dyn_cast<linalg::IndexOp>(user))
          prologue.loops.set(index.getDim());
      });
    }
  }
  return prologue;
}

/// The operands of the product that the body adds to its output, if the op is a
/// contraction, which Tensor Cores may sum. A sum of squares is not one.
std::optional<Prologues> Evaluator::matchSumOfProducts() {
  Block &body = *op.getBlock();
  if (op.getNumDpsInits() != 1 || reductions.empty() ||
      !llvm::all_of(llvm::make_pointer_range(body), isMemoryEffectFree))
    return std::nullopt;
  Value total = body.getArguments().back();
  Operation *sum = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum) ||
      !total.hasOneUse() || *total.user_begin() != sum)
    return std::nullopt;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == total).getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product))
    return std::nullopt;

  // Tensor Cores take a float as it is before it is widened to f32.
  auto narrow = [&](Value operand) {
    while (!total.getType().isF64() && operand.getDefiningOp<arith::ExtFOp>())
      operand = operand.getDefiningOp()->getOperand(0);
    return getPrologue(operand);
  };
  Prologue a = narrow(product->getOperand(0)),
           b = narrow(product->getOperand(1));
  auto hasOwnLoop = [&](const Prologue &own, const Prologue &other) {
    return llvm::any_of(parallel, [&](unsigned loop) {
      return own.loops[loop] && !other.loops[loop];
    });
  };
  auto onlyWidens = [](const Prologue &prologue) {
    return prologue.arguments.count() == 1 &&
           llvm::all_of(
               prologue.ops,
               llvm::IsaPred<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>);
  };
  if (!isa<linalg::GenericOp, linalg::ReduceOp>(op) ||
      (hasOwnLoop(a, b) && hasOwnLoop(b, a)) ||
      (onlyWidens(a) && onlyWidens(b) && a.arguments != b.arguments))
    return Prologues{std::move(a), std::move(b)};
  return std::nullopt;
}

FailureOr<ReferenceTensor> Evaluator::runPrologue(const Prologue &prologue,
                                                  const Loops &loops) {
  SmallVector<int64_t> extent = pick(sizes, loops);
  if (failed(checkSize(op, extent)))
    return failure();
  ReferenceTensors arguments;
  for (auto [index, view] : llvm::enumerate(views))
    arguments.push_back(
        read(view, prologue.arguments[index] ? loops : Loops()));
  setIndices(loops, extent, {});
  FailureOr<ReferenceTensors> results =
      frame.run(*op.getBlock(), std::move(arguments), prologue.result,
                [&](Operation *own) { return prologue.ops.contains(own); });
  if (failed(results))
    return failure();
  return results->front();
}

/// The largest size that an element of `integers` may have.
static Number getLargest(const ReferenceTensor &integers) {
  Number largest = 0;
  for (int64_t index : llvm::seq(integers.size())) {
    Integer x = integers[index].integer;
    largest = std::max({largest, -Number(x.low), Number(x.high)});
  }
  return largest;
}

FailureOr<ReferenceTensors> Evaluator::multiply(const Prologues &prologues) {
  const auto &[left, right] = prologues;
  Loops batch, rows, columns;
  for (unsigned loop : parallel)
    (!right.loops[loop]  ? rows
     : !left.loops[loop] ? columns
                         : batch)
        .push_back(loop);
  auto join = [&](const Loops &first, const Loops &second) {
    return llvm::to_vector_of<unsigned>(
        llvm::concat<const unsigned>(batch, first, second));
  };
  auto count = [&](const Loops &loops) {
    return ShapedType::getNumElements(pick(sizes, loops));
  };
  auto stack = [&](const ReferenceTensor &elements, const Loops &first,
                   const Loops &second) {
    return elements.reshape({count(batch), count(first), count(second)});
  };
  FailureOr<ReferenceTensor> a = runPrologue(left, join(rows, reductions));
  if (failed(a))
    return failure();
  FailureOr<ReferenceTensor> b = runPrologue(right, join(reductions, columns));
  if (failed(b))
    return failure();
  // Matrices are multiplied in f64, which does not wrap as integers do.
  if (a->getFormat().isInteger() &&
      getLargest(*a) * getLargest(*b) * count(reductions) >= 0x1p53)
    return runBody();

  const View &output = views.back();
  FailureOr<ReferenceTensor> result = evaluateProduct(
      op,
      {.a = stack(*a, rows, reductions),
       .b = stack(*b, reductions, columns),
       .c = stack(read(output, join(rows, columns)), rows, columns),
       .isReordered =
           llvm::count_if(reductions,
                          [&](unsigned loop) { return sizes[loop] > 1; }) > 1,
       .accumulatorWidth = output.tensor.getFormat().getWidth()},
      frame);
  if (failed(result))
    return failure();
  return ReferenceTensors{write(output, join(rows, columns), *result)};
}

FailureOr<ReferenceTensors> Evaluator::runBody() {
  Block &body = *op.getBlock();
  ArrayRef<View> inputs = ArrayRef(views).take_front(op.getNumDpsInputs()),
                 inits = ArrayRef(views).drop_front(inputs.size());
  ReferenceTensors outputs;
  SmallVector<std::optional<Fold>, 1> folds;
  SmallVector<Value> wanted;
  for (auto [init, view, yielded] :
       llvm::zip_equal(op.getDpsInitsMutable(), inits,
                       body.getTerminator()->getOperands())) {
    outputs.push_back(read(view, parallel));
    folds.push_back(Fold::match(op, init, outputs.back()));
    wanted.push_back(folds.back() ? folds.back()->getTerm() : yielded);
  }
  auto isNeeded = [&](Operation *own) {
    return llvm::none_of(folds, [&](const std::optional<Fold> &fold) {
      return fold && fold->replaces(own);
    });
  };

  // If no step needs the one before, one run of the body takes many steps of
  // the innermost reduction loop.
  constexpr int64_t kPointsPerRun = 1 << 14;
  Loops loops = parallel;
  int64_t mostSteps = 1;
  if (!reductions.empty() &&
      llvm::all_of(folds, std::mem_fn(&std::optional<Fold>::has_value))) {
    loops.insert(loops.begin(), reductions.back());
    mostSteps = std::max<int64_t>(kPointsPerRun / outputs.front().size(), 1);
  }

  SmallVector<int64_t> extent = pick(sizes, loops), point(sizes.size());
  int64_t allSteps = ShapedType::getNumElements(pick(sizes, reductions));
  for (int64_t done = 0, steps = 1; done < allSteps; done += steps) {
    int64_t rest = done;
    for (unsigned loop : llvm::reverse(reductions)) {
      point[loop] = rest % sizes[loop];
      rest /= sizes[loop];
    }
    if (loops.size() > parallel.size())
      extent[0] = steps =
          std::min(mostSteps, sizes[loops[0]] - point[loops[0]]);
    ReferenceTensors arguments;
    for (const View &view : inputs)
      arguments.push_back(read(view, loops, extent, point));
    for (auto [fold, output] : llvm::zip_equal(folds, outputs))
      arguments.push_back(fold ? fold->getArgument() : output);
    setIndices(loops, extent, point);
    FailureOr<ReferenceTensors> values =
        frame.run(body, std::move(arguments), wanted, isNeeded);
    if (failed(values))
      return failure();
    outputs = std::move(*values);
    for (auto [fold, output] : llvm::zip_equal(folds, outputs))
      if (fold)
        fold->include(output, steps);
  }
  for (auto [view, fold, output] : llvm::zip_equal(inits, folds, outputs))
    output = write(view, parallel, fold ? fold->finish(op, frame) : output);
  return outputs;
}

FailureOr<ReferenceTensors> Evaluator::evaluate() {
  if (op->getParentOfType<linalg::LinalgOp>())
    return refuse(op);
  if (failed(findSizes()))
    return failure();
  op.getParallelDims(parallel);
  op.getReductionDims(reductions);
  for (OpOperand &operand : op->getOpOperands()) {
    if (failed(addView(operand)))
      return failure();
    // An output must move with the parallel loops, and with those alone.
    for (unsigned loop : llvm::seq<unsigned>(sizes.size()))
      if (op.isDpsInit(&operand) && sizes[loop] > 1 &&
          uses(operand.getOperandNumber(), loop) !=
              llvm::is_contained(parallel, loop))
        return refuse(op);
  }
  if (failed(checkSize(op, pick(sizes, parallel))))
    return failure();
  // Without a point, the body never runs.
  if (llvm::is_contained(sizes, 0))
    return llvm::map_to_vector<1>(op.getDpsInits(),
                                  [&](Value init) { return frame[init]; });
  std::optional<Prologues> prologues = matchSumOfProducts();
  return prologues ? multiply(*prologues) : runBody();
}

FailureOr<ReferenceTensors> reference::evaluateStructured(linalg::LinalgOp op,
                                                          Frame &frame) {
  return Evaluator(op, frame).evaluate();
}
