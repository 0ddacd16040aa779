//===- TensorOps.cpp - Slices, pads and reshapes --------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
/// Where a slice lies among the elements of a tensor.
struct Window {
  SmallVector<int64_t> sizes, strides;
  int64_t offset = 0;
};
} // namespace

/// Without `steps`, each is 1.
static FailureOr<Window> locate(Operation *op, ArrayRef<int64_t> shape,
                                ArrayRef<int64_t> offsets,
                                ArrayRef<int64_t> sizes,
                                ArrayRef<int64_t> steps = {}) {
  Window window{llvm::to_vector(sizes),
                getBroadcastStrides(shape, shape.size())};
  for (size_t i = 0; i < shape.size(); ++i) {
    int64_t step = steps.empty() ? 1 : steps[i];
    Number last = offsets[i] + (Number(sizes[i]) - 1) * step;
    if (sizes[i] < 0 ||
        (sizes[i] > 0 && (std::min<Number>(offsets[i], last) < 0 ||
                          std::max<Number>(offsets[i], last) >= shape[i])))
      return op->emitError("reaches outside dimension ")
             << i << " of a tensor of the sizes (" << shape << ")";
    window.offset += sizes[i] > 0 ? offsets[i] * window.strides[i] : 0;
    window.strides[i] *= sizes[i] > 1 ? step : 0;
  }
  return window;
}

static FailureOr<Window> locate(OffsetSizeAndStrideOpInterface op,
                                ArrayRef<int64_t> shape, const Frame &frame) {
  return locate(op, shape, frame.getIndices(op.getMixedOffsets()),
                frame.getIndices(op.getMixedSizes()),
                frame.getIndices(op.getMixedStrides()));
}

static LogicalResult scatter(Operation *op, const ReferenceTensor &source,
                             const FailureOr<Window> &window,
                             std::vector<Element> &into) {
  if (failed(window))
    return failure();
  if (ShapedType::getNumElements(window->sizes) != source.size())
    return op->emitError("puts a tensor of the sizes (")
           << source.getShape() << ") in a slice of (" << window->sizes << ")";
  int64_t next = 0;
  forEachOffset(window->sizes, window->strides, window->offset,
                [&](int64_t index) { into[index] = source[next++]; });
  return success();
}

static FailureOr<ReferenceTensor> evaluate(tensor::ExtractSliceOp op,
                                           Frame &frame) {
  const ReferenceTensor &source = frame[op.getSource()];
  FailureOr<Window> window = locate(op, source.getShape(), frame);
  if (failed(window) || failed(checkSize(op, window->sizes)))
    return failure();
  // Only static sizes of 1 are dropped, so the result has all dynamic ones.
  SmallVector<int64_t> shape = frame.getIndices(
      getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()));
  return gather(source, window->sizes, window->strides, window->offset)
      .reshape(shape);
}

/// `target`, with `source` in its `window`.
static FailureOr<ReferenceTensor> update(Operation *op,
                                         const ReferenceTensor &target,
                                         const ReferenceTensor &source,
                                         const FailureOr<Window> &window) {
  if (failed(checkSize(op, target.getShape())))
    return failure();
  std::vector<Element> elements(target.size());
  for (auto [index, element] : llvm::enumerate(elements))
    element = target[index];
  if (failed(scatter(op, source, window, elements)))
    return failure();
  return ReferenceTensor(target.getFormat(), target.getShape(),
                         std::move(elements));
}

static FailureOr<ReferenceTensor> evaluate(tensor::InsertSliceOp op,
                                           Frame &frame) {
  const ReferenceTensor &target = frame[op.getDest()];
  return update(op, target, frame[op.getSource()],
                locate(op, target.getShape(), frame));
}

static FailureOr<ReferenceTensor> evaluate(tensor::InsertOp op, Frame &frame) {
  const ReferenceTensor &target = frame[op.getDest()];
  SmallVector<int64_t> ones(op.getIndices().size(), 1);
  return update(op, target, frame[op.getScalar()],
                locate(op, target.getShape(),
                       frame.getIndices(getAsOpFoldResult(op.getIndices())),
                       ones));
}

/// Sets those `elements` of a tensor of `shape` that lie outside the box at
/// `offsets` of `sizes`. The body of `op` runs on all of them at once, like
/// that of a structured op, and on no other, since it may assert.
static LogicalResult fillPadding(tensor::PadOp op, Frame &frame,
                                 ArrayRef<int64_t> shape,
                                 ArrayRef<int64_t> offsets,
                                 ArrayRef<int64_t> sizes,
                                 std::vector<Element> &elements) {
  SmallVector<int64_t> pitches = getBroadcastStrides(shape, shape.size());
  auto getIndex = [&](int64_t position, size_t axis) {
    return shape[axis] == 1 ? 0 : position / pitches[axis] % shape[axis];
  };
  std::vector<int64_t> positions;
  for (int64_t position : llvm::seq(std::ssize(elements)))
    if (llvm::any_of(llvm::seq(shape.size()), [&](size_t axis) {
          int64_t index = getIndex(position, axis) - offsets[axis];
          return index < 0 || index >= sizes[axis];
        }))
      positions.push_back(position);
  if (positions.empty())
    return success();

  Block &body = op.getRegion().front();
  ReferenceTensors arguments;
  for (BlockArgument argument : body.getArguments()) {
    std::vector<Element> indices(argument.use_empty() ? 1 : positions.size());
    for (auto [index, position] : llvm::zip(indices, positions))
      index.integer =
          Integer::exactly(getIndex(position, argument.getArgNumber()));
    arguments.emplace_back(getFormat(argument),
                           ArrayRef<int64_t>{std::ssize(positions)},
                           std::move(indices));
  }
  FailureOr<ReferenceTensors> padding = frame.run(body, std::move(arguments));
  if (failed(padding))
    return failure();
  for (auto [index, position] : llvm::enumerate(positions))
    elements[position] = padding->front()[static_cast<int64_t>(index)];
  return success();
}

static FailureOr<ReferenceTensor> evaluate(tensor::PadOp op, Frame &frame) {
  // A copy, since running the body moves the frame's values.
  ReferenceTensor source = frame[op.getSource()];
  SmallVector<int64_t> before = frame.getIndices(op.getMixedLowPad());
  SmallVector<int64_t> shape = frame.getIndices(op.getMixedHighPad());
  for (auto [size, low, own] :
       llvm::zip_equal(shape, before, source.getShape()))
    size += low + own;
  if (failed(checkSize(op, shape)))
    return failure();

  std::vector<Element> elements(ShapedType::getNumElements(shape));
  if (failed(
          fillPadding(op, frame, shape, before, source.getShape(), elements)))
    return failure();

  // A negative pad crops, so only the part of the source that lands is copied.
  SmallVector<int64_t> from, to, kept;
  for (auto [size, low, own] :
       llvm::zip_equal(shape, before, source.getShape())) {
    from.push_back(std::max<int64_t>(-low, 0));
    to.push_back(std::max<int64_t>(low, 0));
    kept.push_back(
        std::max<int64_t>(std::min(own - from.back(), size - to.back()), 0));
  }
  FailureOr<Window> part = locate(op, source.getShape(), from, kept);
  if (failed(part) ||
      failed(scatter(op, gather(source, kept, part->strides, part->offset),
                     locate(op, shape, to, kept), elements)))
    return failure();
  return ReferenceTensor(source.getFormat(), shape, std::move(elements));
}

static FailureOr<ReferenceTensor> evaluate(tensor::ConcatOp op, Frame &frame) {
  size_t axis = op.getDim();
  SmallVector<int64_t> shape(frame[op.getInputs().front()].getShape());
  for (Value input : op.getInputs().drop_front())
    shape[axis] += frame[input].getShape()[axis];
  if (failed(checkSize(op, shape)))
    return failure();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  SmallVector<int64_t> offsets(shape.size()), sizes = shape;
  for (Value input : op.getInputs()) {
    sizes[axis] = frame[input].getShape()[axis];
    if (failed(scatter(op, frame[input], locate(op, shape, offsets, sizes),
                       elements)))
      return failure();
    offsets[axis] += sizes[axis];
  }
  return ReferenceTensor(getFormat(op), shape, std::move(elements));
}

static FailureOr<ReferenceTensor>
reshape(Operation *op, const ReferenceTensor &source, ArrayRef<int64_t> shape) {
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }) ||
      ShapedType::getNumElements(shape) != source.size())
    return op->emitError("cannot reshape the sizes (")
           << source.getShape() << ") to (" << shape << ")";
  return source.reshape(shape);
}

static FailureOr<ReferenceTensor> evaluate(tensor::ExpandShapeOp op,
                                           Frame &frame) {
  return reshape(op, frame[op.getSrc()],
                 frame.getIndices(op.getMixedOutputShape()));
}

static FailureOr<ReferenceTensor> evaluate(tensor::CollapseShapeOp op,
                                           Frame &frame) {
  const ReferenceTensor &source = frame[op.getSrc()];
  SmallVector<int64_t> shape;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    shape.push_back(ShapedType::getNumElements(
        source.getShape().slice(group.front(), group.size())));
  return reshape(op, source, shape);
}

static FailureOr<ReferenceTensor> evaluate(tensor::ReshapeOp op, Frame &frame) {
  const ReferenceTensor &sizes = frame[op.getShape()];
  SmallVector<int64_t> shape;
  for (int64_t i : llvm::seq(sizes.size()))
    shape.push_back(sizes[i].integer.value);
  return reshape(op, frame[op.getSource()], shape);
}

static FailureOr<ReferenceTensor> evaluate(tensor::CastOp op, Frame &frame) {
  return frame[op.getSource()];
}

static FailureOr<ReferenceTensor> evaluate(tensor::DimOp op, Frame &frame) {
  ArrayRef<int64_t> shape = frame[op.getSource()].getShape();
  uint64_t index = frame.getIndex(op.getIndex());
  if (index >= shape.size())
    return op.emitError("asks for a dimension that its tensor lacks");
  return ReferenceTensor(getFormat(op), {},
                         {{.integer = Integer::exactly(shape[index])}});
}

/// One element for a result of static and dynamic sizes.
template <typename OpTy>
static FailureOr<ReferenceTensor> splat(OpTy op, const Frame &frame,
                                        Element element) {
  SmallVector<int64_t> shape = frame.getIndices(getMixedValues(
      op.getType().getShape(), op.getDynamicSizes(), op.getContext()));
  if (failed(checkSize(op, shape)))
    return failure();
  return ReferenceTensor(getFormat(op), shape, {element});
}

static FailureOr<ReferenceTensor> evaluate(tensor::EmptyOp op, Frame &frame) {
  return splat(op, frame, Element::unknown(getFormat(op)));
}

static FailureOr<ReferenceTensor> evaluate(tensor::SplatOp op, Frame &frame) {
  return splat(op, frame, frame[op.getInput()][0]);
}

static FailureOr<ReferenceTensor> evaluate(tensor::FromElementsOp op,
                                           Frame &frame) {
  std::vector<Element> elements;
  for (Value value : op.getElements())
    elements.push_back(frame[value][0]);
  return ReferenceTensor(getFormat(op), op.getType().getShape(),
                         std::move(elements));
}

/// The element of `table` at `indices`. Outside the table, that is zero.
static Element readAt(const ReferenceTensor &table, ArrayRef<Integer> indices) {
  int64_t offset = 0;
  for (auto [index, size] : llvm::zip_equal(indices, table.getShape())) {
    if (index.value >= 0 && index.value < size)
      offset = offset * size + index.value;
    else if (table.getFormat().isInteger())
      return {.integer = Integer::exactly(0)};
    else
      return table.getFormat().isComplex() ? Element{.complex = Disc::around(0)}
                                           : Element{.real = Real::exactly(0)};
  }
  return table[offset];
}

/// An index that may be another leaves the element a value, but no bounds.
static Element lookUp(const ReferenceTensor &table, ArrayRef<Integer> indices) {
  Element element = readAt(table, indices);
  if (llvm::all_of(indices, std::mem_fn(&Integer::isExact)))
    return element;
  return loosen(table.getFormat(), element);
}

/// In the body of a structured op, the indices are those of many points.
static FailureOr<ReferenceTensor> evaluate(tensor::ExtractOp op, Frame &frame) {
  const ReferenceTensor &source = frame[op.getTensor()];
  ArrayRef<int64_t> points;
  for (Value index : op.getIndices())
    if (!frame[index].getShape().empty())
      points = frame[index].getShape();
  std::vector<Element> elements(ShapedType::getNumElements(points));
  SmallVector<Integer> indices(op.getIndices().size());
  for (auto [point, element] : llvm::enumerate(elements)) {
    for (auto [index, value] : llvm::zip_equal(indices, op.getIndices()))
      index = frame[value][point].integer;
    element = lookUp(source, indices);
  }
  return ReferenceTensor(source.getFormat(), points, std::move(elements));
}

static FailureOr<ReferenceTensor> evaluate(tensor::GatherOp op, Frame &frame) {
  const ReferenceTensor &source = frame[op.getSource()],
                        &coordinates = frame[op.getIndices()];
  ArrayRef<int64_t> gathered = op.getGatherDims();
  SmallVector<int64_t> shape(coordinates.getShape().drop_back()),
      slice(source.getShape());
  bool keepsAll = shape.size() + slice.size() == op.getType().getShape().size();
  for (auto [dim, size] : llvm::enumerate(slice)) {
    bool isGathered = llvm::is_contained(gathered, dim);
    size = isGathered ? 1 : size;
    if (!isGathered || keepsAll)
      shape.push_back(size);
  }
  if (failed(checkSize(op, shape)))
    return failure();

  std::vector<Element> elements(ShapedType::getNumElements(shape));
  SmallVector<Integer> indices(slice.size());
  for (int64_t position : llvm::seq(std::ssize(elements))) {
    int64_t rest = position;
    for (size_t dim = slice.size(); dim-- > 0; rest /= slice[dim])
      indices[dim] = Integer::exactly(rest % slice[dim]);
    int64_t next = rest * std::ssize(gathered);
    for (int64_t dim : gathered)
      indices[dim] = coordinates[next++].integer;
    elements[position] = lookUp(source, indices);
  }
  return ReferenceTensor(source.getFormat(), shape, std::move(elements));
}

static FailureOr<ReferenceTensor> evaluate(tensor::ScatterOp op, Frame &frame) {
  const ReferenceTensor &source = frame[op.getSource()],
                        &target = frame[op.getDest()],
                        &coordinates = frame[op.getIndices()];
  if (failed(checkSize(op, target.getShape())))
    return failure();
  ArrayRef<int64_t> scattered = op.getScatterDims();
  SmallVector<int64_t> sizes(target.getShape()), offsets(sizes.size());
  for (int64_t dim : scattered)
    sizes[dim] = 1;
  if (coordinates.size() / std::ssize(scattered) *
          ShapedType::getNumElements(sizes) !=
      source.size())
    return op.emitError("has a source whose sizes are not those of its "
                        "indices and its destination");

  std::vector<Element> elements(target.size());
  for (auto [index, element] : llvm::enumerate(elements))
    element = target[index];
  // Where two pieces meet, the kernel may store either.
  std::vector<bool> isWritten(elements.size());
  for (int64_t next = 0, read = 0; next < coordinates.size();) {
    for (int64_t dim : scattered)
      offsets[dim] = coordinates[next++].integer.value;
    FailureOr<Window> window = locate(op, target.getShape(), offsets, sizes);
    if (failed(window))
      return failure();
    forEachOffset(
        window->sizes, window->strides, window->offset, [&](int64_t index) {
          elements[index] = source[read++];
          if (isWritten[index])
            elements[index] = loosen(target.getFormat(), elements[index]);
          isWritten[index] = true;
        });
  }
  return ReferenceTensor(target.getFormat(), target.getShape(),
                         std::move(elements));
}

FailureOr<ReferenceTensor> reference::evaluateTensorOp(Operation *op,
                                                       Frame &frame) {
  using namespace tensor;
  FailureOr<ReferenceTensor> result =
      TypeSwitch<Operation *, FailureOr<ReferenceTensor>>(op)
          .Case<ExtractSliceOp, InsertSliceOp, InsertOp, PadOp, ConcatOp,
                ExpandShapeOp, CollapseShapeOp, ReshapeOp, tensor::CastOp,
                DimOp, EmptyOp, SplatOp, FromElementsOp, ExtractOp, GatherOp,
                ScatterOp>([&](auto op) { return evaluate(op, frame); })
          .Default(refuse);
  // An offset that is computed from floats, as an argmax is, may be another.
  bool mayLieElsewhere =
      isa<ExtractSliceOp, InsertSliceOp, InsertOp, PadOp>(op) &&
      llvm::any_of(op->getOperands(), [&](Value operand) {
        return operand.getType().isIndex() && !frame[operand].isExact();
      });
  if (auto scatter = dyn_cast<ScatterOp>(op))
    mayLieElsewhere = !frame[scatter.getIndices()].isExact();
  if (succeeded(result) && mayLieElsewhere)
    return loosen(*result);
  return result;
}
