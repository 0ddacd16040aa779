//===- DataOps.cpp - Ops that move and multiply tiles ---------------------===//

#include "tc/Dialect/Tile/IR/TileHintOps.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tile;

#define GET_OP_CLASSES
#include "tc/Dialect/Tile/IR/TileHintOps.cpp.inc"

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static LogicalResult verifyWindow(Operation *op, WindowAttr window,
                                  ArrayRef<int64_t> shape) {
  if (!window)
    return success();
  if (std::ssize(shape) < window.getRank() + 2)
    return op->emitOpError("needs images, ")
           << window.getRank()
           << " spatial dimensions and channels for its window";
  shape = shape.drop_back().take_back(window.getRank() + 1);
  return window.verifyImage([&] { return op->emitOpError(); },
                            shape.drop_front());
}

static LogicalResult verifyPatches(Operation *op, WindowAttr window,
                                   int64_t rank, int64_t rows) {
  if (window || rank < 3 || rows % kPatchWidth != 0)
    return op->emitOpError("needs a rank of 3 or more, a multiple of ")
           << kPatchWidth << " rows and no window for its patches";
  return success();
}

LogicalResult ViewOp::verify() {
  MemRefType source = getSourceType();
  auto argument = dyn_cast<BlockArgument>(getSource());
  if (!argument || !isa<KernelOp>(argument.getOwner()->getParentOp()))
    return emitOpError("must view an argument of a kernel");
  if (source.getRank() < 2 || source.getMemorySpace())
    return emitOpError(
        "needs a memref of rank 2 or more in the default memory space");
  if (source.getElementType() != getType().getElementType())
    return emitOpError("cannot view elements of ")
           << source.getElementType() << " as " << getType().getElementType();
  for (int64_t size : source.getShape())
    if (size > kMaxExtent)
      return emitOpError("has a size of ")
             << size << ", but the limit is " << kMaxExtent;
  if (getSliding() && !getWindow())
    return emitOpError("needs a window to slide");
  if (int64_t channels = source.getShape().back();
      getAllTaps() &&
      (!getWindow() || channels < 1 || getDimSize(getRank() - 1) > kMaxExtent))
    return emitOpError("needs a window and a static number of channels for "
                       "'all_taps', with from 1 to ")
           << kMaxExtent << " columns";
  for (ValueRange bounds : {ValueRange(getOrigin()), ValueRange(getEnd())})
    if (!bounds.empty() && std::ssize(bounds) != source.getRank())
      return emitOpError("needs ")
             << source.getRank() << " values in 'from' and in 'to', but has "
             << bounds.size();
  if (hasRange() && getWindow())
    return emitOpError("cannot have a window together with 'from' or 'to'");
  if (TypedAttr padding = getPaddingAttr();
      padding && (!isa<IntegerAttr, FloatAttr>(padding) ||
                  padding.getType() != source.getElementType()))
    return emitOpError("needs a number of type ")
           << source.getElementType() << " as its padding, not " << padding;
  if (hasPatches(*this) &&
      failed(verifyPatches(*this, getWindowAttr(), getRank(),
                           getType().getRows())))
    return failure();
  return verifyWindow(*this, getWindowAttr(), source.getShape());
}

TypedAttr ViewOp::getPaddingValue() {
  return getPadding().value_or(
      Builder(getContext()).getZeroAttr(getType().getElementType()));
}

int64_t ViewOp::getDimSize(int64_t dim) {
  int64_t size = getSourceType().getDimSize(dim);
  return getAllTaps() && dim + 1 == getRank() ? size * getWindow()->getNumTaps()
                                              : size;
}

int64_t ViewOp::getTileSize(int64_t dim) {
  int64_t tileDim = dim - (getRank() - 2);
  if (hasPatches(*this) && tileDim == 0)
    return kPatchWidth;
  if (hasPatches(*this) && tileDim == -1)
    return getType().getRows() / kPatchWidth;
  return tileDim < 0 ? 1 : getType().getShape()[tileDim];
}

int64_t ViewOp::getVectorBytes() {
  int64_t element = getElementBytes(getType());
  SmallVector<int64_t> strides = getStrides();
  if (strides.pop_back_val() != 1)
    return element;
  int64_t bytes = std::gcd<int64_t>(tc::kVectorBytes, getAlignment());
  strides.push_back(getType().getColumns());
  if (getAllTaps())
    strides.push_back(getSourceType().getShape().back());
  if (hasRange())
    strides.push_back(static_cast<int64_t>(getColumnMultiple()));
  for (int64_t stride : strides)
    if (ShapedType::isStatic(stride))
      bytes = std::gcd(bytes, stride % tc::kVectorBytes * element);
  return std::max(bytes, element);
}

int64_t ViewOp::getWholeVectorBytes() {
  int64_t element = getElementBytes(getType());
  int64_t columns = getSourceType().getShape().back();
  int64_t row =
      ShapedType::isStatic(columns) ? columns * element : getRowAlignment();
  return std::max(std::gcd(getVectorBytes(), row), element);
}

static FailureOr<ViewOp> getDefiningView(Operation *op, Value view) {
  if (auto viewOp = view.getDefiningOp<ViewOp>())
    return viewOp;
  return op->emitOpError("needs a view that comes straight from tile.view");
}

LogicalResult NumTilesOp::verify() {
  FailureOr<ViewOp> view = getDefiningView(*this, getView());
  if (failed(view))
    return failure();
  if (static_cast<int64_t>(getDim()) >= view->getRank())
    return emitOpError("asks for dimension ")
           << getDim() << " of " << view->getSourceType();
  if (auto dim = static_cast<int64_t>(getDim()); view->getWindow() &&
                                                 dim >= view->getNumBatches() &&
                                                 dim + 1 < view->getRank())
    return emitOpError(
        "can only count the batches and the columns of a window");
  if (view->hasRange())
    return emitOpError("cannot count the tiles of a view with 'from' or 'to'");
  return success();
}

OpFoldResult NumTilesOp::fold(FoldAdaptor) {
  auto view = getView().getDefiningOp<ViewOp>();
  int64_t size = view.getDimSize(getDim());
  if (ShapedType::isDynamic(size))
    return {};
  return IntegerAttr::get(
      getType(), llvm::divideCeilSigned(size, view.getTileSize(getDim())));
}

template <typename OpT>
static LogicalResult verifyViewAccess(OpT op) {
  FailureOr<ViewOp> view = getDefiningView(op, op.getView());
  if (failed(view))
    return failure();
  if (std::ssize(op.getIndices()) != view->getRank())
    return op.emitOpError("needs ")
           << view->getRank() << " indices, but has " << op.getIndices().size();
  if ((view->getWindow() && isa<StoreOp, CopyOutOp>(*op)) ||
      (view->getSliding() && !isa<CopyInOp>(*op)))
    return op.emitOpError(
        "cannot write through a window, or load from one that slides");
  if (view->getAllTaps() &&
      !llvm::all_of(
          op.getIndices().drop_front(view->getNumBatches()).drop_back(2),
          [](Value tap) { return matchPattern(tap, m_Zero()); }))
    return op.emitOpError("needs 0 as the index of each tap, since its view "
                          "has 'all_taps'");
  return success();
}

LogicalResult LoadOp::verify() { return verifyViewAccess(*this); }
LogicalResult StoreOp::verify() { return verifyViewAccess(*this); }

ViewOp LoadElementOp::getViewOp() { return getView().getDefiningOp<ViewOp>(); }

LogicalResult LoadElementOp::verify() {
  if (getView().getType().getShape() != Coord{1, 1})
    return emitOpError("needs a view with tiles of 1x1, not ")
           << getView().getType();
  return verifyViewAccess(*this);
}

ViewOp PrefetchOp::getViewOp() { return getView().getDefiningOp<ViewOp>(); }

LogicalResult PrefetchOp::verify() {
  if (failed(verifyViewAccess(*this)))
    return failure();
  ViewOp view = getViewOp();
  if (view.getType().getRows() != 1 || view.getStrides().back() != 1 ||
      view.getWindow() || view.hasRange())
    return emitOpError("needs tiles of one contiguous row, in a view without a "
                       "window, 'from' or 'to'");
  auto nest = (*this)->getParentOfType<ForWorkOp>();
  auto isComputedInside = [&](Value index) {
    return nest.getRegion().isAncestor(index.getParentRegion()) &&
           !llvm::is_contained(nest.getBody()->getArguments(), index) &&
           !matchPattern(index, m_Constant());
  };
  if (nest && llvm::any_of(getIndices(), isComputedInside))
    return emitOpError("takes only constants, the indices of its "
                       "tile.for_work, and values from before that loop");
  return success();
}

LogicalResult CopyInOp::verify() {
  if (getTf32() && (getEngine() == Engine::Async ||
                    !getBuffer().getType().getElementType().isF32()))
    return emitOpError("can only round f32 to tf32, and not by cp.async");
  if (!getMulticast().empty() && getEngine() != Engine::Tma)
    return emitOpError("can only multicast by tma");
  int64_t previous = -1;
  if (!llvm::all_of(getMulticast(), [&](int64_t dim) {
        return std::exchange(previous, dim) < dim && dim < 2;
      }))
    return emitOpError("must multicast along dimension 0, 1 or both");
  return verifyViewAccess(*this);
}

LogicalResult CopyOutOp::verify() {
  if (getEngine() == Engine::Async)
    return emitOpError("cannot use cp.async, which only copies in");
  return verifyViewAccess(*this);
}

LogicalResult TensorMapOp::verify() {
  if (getSource().getType().getRank() < 2)
    return emitOpError("needs a memref of rank 2 or more");
  if (getTf32() && !getTileElementType(getSource().getType()).isF32())
    return emitOpError("can only round f32 to tf32");
  if (failed(verifyWindow(*this, getWindowAttr(),
                          getSource().getType().getShape())))
    return failure();
  if (getWindow() &&
      getSource().getType().getRank() > getWindow()->getRank() + 3)
    return emitOpError("can have only one batch with a window");
  if (hasPatches(*this) &&
      failed(verifyPatches(*this, getWindowAttr(),
                           getSource().getType().getRank(), getBox()[0])))
    return failure();
  return SharedAttr::verify([&] { return emitOpError(); }, 1, getSwizzle(),
                            tc::kVectorBytes);
}

//===----------------------------------------------------------------------===//
// Buffers and registers
//===----------------------------------------------------------------------===//

/// Checks that `piece` at `offsets` is one cell of a grid laid over `whole`.
static LogicalResult verifyPiece(Operation *op, Type whole, Type piece,
                                 ArrayRef<int64_t> offsets) {
  if (getTileElementType(whole) != getTileElementType(piece))
    return op->emitOpError("cannot change the element type");
  for (int dim : {0, 1}) {
    int64_t size = getTileShape(piece)[dim];
    if (size < 1 || offsets[dim] < 0 || offsets[dim] % size != 0 ||
        offsets[dim] > getTileShape(whole)[dim] - size)
      return op->emitOpError("needs offsets inside ")
             << whole << " that are multiples of the sizes of " << piece;
  }
  return success();
}

LogicalResult ReadOp::verify() {
  Type whole = getBuffer().getType();
  AffineMap rows = getRows().value_or(AffineMap());
  if (getSymbols().size() != (rows ? rows.getNumSymbols() : 0))
    return emitOpError("needs one operand for each symbol of its rows");
  if (!rows)
    return verifyPiece(*this, whole, getType(), getOffsets());

  bool isSimple = rows.getNumDims() == 1 && rows.getNumResults() == 1;
  for (AffineExpr result : rows.getResults())
    result.walk([&](AffineExpr part) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(part);
      if (!binary || part.getKind() == AffineExprKind::Add ||
          part.getKind() == AffineExprKind::Mul)
        return;
      auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
      isSimple &= part.getKind() != AffineExprKind::CeilDiv && divisor &&
                  divisor.getValue() > 0 && divisor.getValue() <= kMaxExtent;
    });
  if (!isSimple || getBuffer().getDefiningOp<TransposeOp>())
    return emitOpError(
        "needs a map from one row to another, whose floordiv and mod take "
        "positive constants, and a buffer that is not transposed");
  return verifyPiece(
      *this,
      RankedTensorType::get({kMaxTileSide, getTileShape(whole)[1]},
                            getTileElementType(whole)),
      getType(), getOffsets());
}

LogicalResult WriteOp::verify() {
  Type buffer = getBuffer().getType(), value = getValue().getType();
  if (getTileShape(buffer) != getTileShape(value))
    return emitOpError("cannot fill ") << buffer << " with " << value;
  return verifyPiece(*this, buffer, value, {0, 0});
}

void SliceOp::build(OpBuilder &builder, OperationState &state, Value source,
                    Coord offsets, Coord shape) {
  Type type = source.getType();
  build(builder, state,
        getRegisterType(getLayout(type).slice(shape), getTileElementType(type)),
        source, offsets);
}

LogicalResult SliceOp::verify() {
  if (failed(
          verifyPiece(*this, getSource().getType(), getType(), getOffsets())))
    return failure();
  LayoutAttr source = getLayout(getSource().getType()),
             result = getLayout(getType());
  if (!source || !result || source.slice(result.getShape()) != result)
    return emitOpError(
        "needs layouts in which every thread keeps its elements");
  return success();
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSource()))
    return splat.resizeSplat(getType());
  return getSource().getType() == getType() ? getSource() : Value();
}

Type MmaOp::getMmaOperandType(unsigned index) {
  return getNibbles() ? IntegerType::get(getContext(), 4)
                      : getOperandElementType(index);
}

int64_t MmaOp::getStepK() {
  int64_t bytes = kMmaStepBytes;
  Type factor = getMmaOperandType(0);
  if (const tc::MmaSync *instruction = tc::getChip(*this).findMmaSync(factor))
    bytes = std::max(instruction->depth * factor.getIntOrFloatBitWidth() / 8,
                     tc::kVectorBytes);
  // Later chips keep Turing's short instruction for f16.
  if (getPerWarp() && factor.isF16() && getK() == tc::kVectorBytes / 2)
    bytes = tc::kVectorBytes;
  return bytes / getElementBytes(getA().getType());
}

MutableArrayRef<OpOperand> MmaOp::getTiedOperands() { return getAccMutable(); }

LogicalResult MmaOp::verify() {
  Coord a = getTileShape(getA().getType()), b = getTileShape(getB().getType());
  if (std::optional<int64_t> first = getFirstColumn(*this)) {
    int64_t columns = getTileShape(getType())[1];
    if (!isa<BufferType>(getB().getType()) || *first % kSwizzleRows != 0 ||
        *first > b[1] - columns)
      return emitOpError("needs a tile.first_column that is a multiple of ")
             << kSwizzleRows << ", and a buffer with " << columns
             << " columns from there on";
    b[1] = columns;
  }
  if (a[1] != b[0] || getTileShape(getType()) != Coord{a[0], b[1]})
    return emitOpError("cannot add the product of ")
           << a[0] << "x" << a[1] << " and " << b[0] << "x" << b[1] << " to "
           << getType();
  Type lhs = getOperandElementType(0), rhs = getOperandElementType(1);
  if (getAccumulatorType(lhs, rhs) != getType().getElementType())
    return emitOpError("cannot multiply ")
           << lhs << " by " << rhs << " into " << getType().getElementType();
  if (lhs.isInteger(4) || (getNibbles() && !lhs.isInteger(8)))
    return emitOpError("takes i4 as i8 with 'nibbles'");
  if ((getUnsignedA() || getUnsignedB()) && !lhs.isInteger())
    return emitOpError("can only take integers as unsigned, not ") << lhs;
  if (getPromote() && (getAsync() || !getType().getElementType().isF32()))
    return emitOpError("can only promote into f32, and not with async");
  if (getK() % getStepK() != 0)
    return emitOpError("needs a K that is a multiple of ")
           << getStepK() << ", but has " << getK();
  return success();
}

//===----------------------------------------------------------------------===//
// Rings
//===----------------------------------------------------------------------===//

int64_t RingOp::getBytes() {
  return getMbarrierOffset() +
         (hasMbarriers() ? RingType::getMbarrierBytes(getType().getDepth())
                         : 0);
}

template <typename OpT>
static LogicalResult verifyRingAccess(OpT op) {
  if (!op.getRingOp())
    return op.emitOpError("needs a ring that comes straight from tile.ring");
  return success();
}

LogicalResult ProduceOp::verify() {
  if (failed(verifyRingAccess(*this)))
    return failure();
  if (getCondition() && getRingOp().hasMbarriers())
    return emitOpError("can have no condition on a tma ring");
  ArrayRef<Type> buffers = getRing().getType().getBuffers();
  if (getBody()->getArgumentTypes() != TypeRange(buffers))
    return emitOpError(
        "needs the slot's buffers as the arguments of its region");
  auto fills = [&](Operation &op, Value buffer) {
    auto copy = dyn_cast<CopyInOp>(op);
    return copy && copy.getBuffer() == buffer &&
           copy.getEngine() == getRingOp().getEngine();
  };
  if (!llvm::all_of_zip(*getBody(), getBody()->getArguments(), fills))
    return emitOpError("must hold one tile.copy_in by the ring's engine for "
                       "each buffer, in order");
  return success();
}

LogicalResult WaitOp::inferReturnTypes(MLIRContext *,
                                       std::optional<Location> loc,
                                       ValueRange operands, DictionaryAttr,
                                       OpaqueProperties, RegionRange,
                                       SmallVectorImpl<Type> &types) {
  auto ring = dyn_cast<RingType>(operands.front().getType());
  if (!ring)
    return emitOptionalError(loc, "tile.wait needs a ring");
  llvm::append_range(types, ring.getBuffers());
  return success();
}

LogicalResult WaitOp::verify() {
  int64_t depth = getRing().getType().getDepth();
  if (static_cast<int64_t>(getAhead()) >= depth)
    return emitOpError("cannot be ")
           << getAhead() << " slots ahead in a ring of " << depth;
  return verifyRingAccess(*this);
}

LogicalResult ReleaseOp::verify() { return verifyRingAccess(*this); }
LogicalResult DrainOp::verify() { return verifyRingAccess(*this); }

BufferType JoinOp::getJoinedType(Type half) {
  auto type = cast<BufferType>(half);
  return BufferType::getChecked(
      [&] { return mlir::emitError(UnknownLoc::get(half.getContext())); },
      half.getContext(), type.getRows(), 2 * type.getColumns(),
      type.getElementType(), type.getLayout());
}

bool JoinOp::canJoin(Value left, Value right) {
  auto type = dyn_cast<BufferType>(left.getType());
  if (!type || !type.getLayout() || right.getType() != type ||
      type.getBytes() % kBufferAlignment != 0)
    return false;
  // Panels follow each other, so those of two buffers must not alternate.
  if (type.getLayout().getMinor() == 0 &&
      type.getRows() != type.getPanelWidth())
    return false;
  auto getSource = [](Value buffer) {
    while (auto transpose = buffer.getDefiningOp<TransposeOp>())
      buffer = transpose.getSource();
    return buffer.getDefiningOp<WaitOp>() ? cast<OpResult>(buffer) : OpResult();
  };
  OpResult first = getSource(left), second = getSource(right);
  return first && second && first.getOwner() == second.getOwner() &&
         first.getResultNumber() + 1 == second.getResultNumber();
}

LogicalResult JoinOp::verify() {
  if (!canJoin(getLeft(), getRight()))
    return emitOpError(
        "needs consecutive buffers of one 'tile.wait', whose "
        "layout puts the columns of the second after the first's");
  return success();
}
