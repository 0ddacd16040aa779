//===- Structured.cpp - The structured ops of linalg ----------------------===//
//
// Indexing maps are linear, so each operand is a strided view over the loops.
// A sum of products is gathered into matrices and multiplied. Any other body is
// run once for each point of the reduction loops, on all the points of the
// parallel loops at a time.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"
#include "Reductions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
using Loops = SmallVector<unsigned>;

/// An operand, seen from the loops.
struct View {
  ReferenceTensor tensor;
  /// The step through its elements for each loop.
  SmallVector<int64_t> strides;
  int64_t offset = 0;
};

class Evaluator {
public:
  Evaluator(linalg::LinalgOp op, Frame &frame) : op(op), frame(frame) {}
  FailureOr<ReferenceTensors> evaluate();

private:
  LogicalResult findSizes();
  LogicalResult addView(OpOperand &operand);
  bool uses(size_t operand, unsigned loop) {
    return op.getMatchingIndexingMap(&op->getOpOperand(operand))
        .isFunctionOfDim(loop);
  }

  /// The elements of `view` at all points of `loops`, with the other loops at
  /// `point`, or else at 0.
  ReferenceTensor read(const View &view, const Loops &loops,
                       ArrayRef<int64_t> point = {});
  /// The inverse: `view`'s tensor with those elements replaced.
  ReferenceTensor write(const View &view, const Loops &loops,
                        const ReferenceTensor &values);

  bool isSumOfProducts();
  FailureOr<ReferenceTensors> multiply();
  FailureOr<ReferenceTensors> runBody();

  linalg::LinalgOp op;
  Frame &frame;
  SmallVector<int64_t> sizes;
  Loops parallel, reductions;
  SmallVector<View, 3> views;
};
} // namespace

static SmallVector<int64_t> pick(ArrayRef<int64_t> values, const Loops &loops) {
  return llvm::map_to_vector(loops,
                             [&](unsigned loop) { return values[loop]; });
}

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
  bool isLinear = map.getNumSymbols() == 0;
  for (AffineExpr result : map.getResults())
    result.walk([&](AffineExpr part) {
      isLinear &=
          !isa<AffineBinaryOpExpr>(part) ||
          part.getKind() == AffineExprKind::Add ||
          (part.getKind() == AffineExprKind::Mul && part.isPureAffine());
    });
  if (!isLinear || (op.isDpsInit(&operand) &&
                    !map.isProjectedPermutation(/*allowZeroInResults=*/true)))
    return refuse(op);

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

ReferenceTensor Evaluator::read(const View &view, const Loops &loops,
                                ArrayRef<int64_t> point) {
  int64_t offset = view.offset;
  for (auto [index, stride] : llvm::zip(point, view.strides))
    offset += index * stride;
  return gather(view.tensor, pick(sizes, loops), pick(view.strides, loops),
                offset);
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

/// Whether the body adds the product of the two inputs, perhaps widened, to the
/// output, in types whose products f64 holds.
bool Evaluator::isSumOfProducts() {
  if (op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 ||
      reductions.empty())
    return false;
  Block &body = *op.getBlock();
  Operation *sum = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum) ||
      body.getNumArguments() != 3 ||
      !llvm::is_contained(sum->getOperands(), body.getArgument(2)))
    return false;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == body.getArgument(2))
          .getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product))
    return false;
  SmallVector<Value, 2> factors;
  for (Value factor : product->getOperands()) {
    while (
        isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(factor.getDefiningOp()))
      factor = factor.getDefiningOp()->getOperand(0);
    factors.push_back(factor);
  }
  return llvm::all_of(body.getArguments().take_front(2), [&](Value input) {
    Type type = input.getType();
    return llvm::is_contained(factors, input) &&
           (isa<FloatType>(type) || type.isInteger(8) || type.isInteger(16));
  });
}

FailureOr<ReferenceTensors> Evaluator::multiply() {
  Loops batch, rows, columns;
  for (unsigned loop : parallel)
    (!uses(1, loop) ? rows : !uses(0, loop) ? columns : batch).push_back(loop);
  auto join = [&](const Loops &first, const Loops &second) {
    return llvm::to_vector_of<unsigned>(
        llvm::concat<const unsigned>(batch, first, second));
  };
  auto count = [&](const Loops &loops) {
    return ShapedType::getNumElements(pick(sizes, loops));
  };
  auto stack = [&](const View &view, const Loops &first, const Loops &second) {
    return read(view, join(first, second))
        .reshape({count(batch), count(first), count(second)});
  };
  for (const Loops &loops : {join(rows, reductions), join(reductions, columns)})
    if (failed(checkSize(op, pick(sizes, loops))))
      return failure();

  FailureOr<ReferenceTensor> result = evaluateProduct(
      op,
      {.a = stack(views[0], rows, reductions),
       .b = stack(views[1], reductions, columns),
       .c = stack(views[2], rows, columns),
       .isReordered =
           llvm::count_if(reductions,
                          [&](unsigned loop) { return sizes[loop] > 1; }) > 1,
       .accumulatorWidth = views[2].tensor.getFormat().getWidth()},
      frame);
  if (failed(result))
    return failure();
  return ReferenceTensors{write(views[2], join(rows, columns), *result)};
}

FailureOr<ReferenceTensors> Evaluator::runBody() {
  SmallVector<int64_t> extent = pick(sizes, parallel), point(sizes.size());
  NumberFormat indexFormat = NumberFormat::integer(64);
  auto constant = [](int64_t index) {
    return Element{.integer = Integer::exactly(index)};
  };
  SmallVector<ReferenceTensor> indices(
      sizes.size(), ReferenceTensor(indexFormat, {}, {constant(0)}));
  if (op.hasIndexSemantics())
    for (auto [position, loop] : llvm::enumerate(parallel))
      indices[loop] = getPositions(extent, position);

  size_t inputs = op.getNumDpsInputs();
  ReferenceTensors outputs;
  for (const View &view : ArrayRef(views).drop_front(inputs))
    outputs.push_back(read(view, parallel));
  SmallVector<std::optional<Totals>, 1> totals;
  for (auto [init, output] : llvm::zip_equal(op.getDpsInitsMutable(), outputs))
    totals.push_back(Totals::match(op, init, output));
  for (int64_t step :
       llvm::seq(ShapedType::getNumElements(pick(sizes, reductions)))) {
    for (unsigned loop : llvm::reverse(reductions)) {
      point[loop] = step % sizes[loop];
      step /= sizes[loop];
      indices[loop] = ReferenceTensor(indexFormat, {}, {constant(point[loop])});
    }
    ReferenceTensors arguments;
    for (const View &view : ArrayRef(views).take_front(inputs))
      arguments.push_back(read(view, parallel, point));
    for (auto [total, output] : llvm::zip_equal(totals, outputs))
      arguments.push_back(total ? total->getIdentity() : output);
    frame.loopIndices = indices;
    FailureOr<ReferenceTensors> yielded =
        frame.run(*op.getBlock(), std::move(arguments));
    if (failed(yielded))
      return failure();
    outputs = std::move(*yielded);
    for (auto [total, output] : llvm::zip_equal(totals, outputs))
      if (total)
        total->include(output);
  }
  for (auto [view, total, output] :
       llvm::zip_equal(ArrayRef(views).drop_front(inputs), totals, outputs))
    output = write(view, parallel, total ? total->finish(op, frame) : output);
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
  return isSumOfProducts() ? multiply() : runBody();
}

FailureOr<ReferenceTensors> reference::evaluateStructured(linalg::LinalgOp op,
                                                          Frame &frame) {
  return Evaluator(op, frame).evaluate();
}
