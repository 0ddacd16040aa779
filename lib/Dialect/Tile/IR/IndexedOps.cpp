//===- IndexedOps.cpp - Verifiers of the ops on positions -----------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tile;

LogicalResult IotaOp::verify() {
  if (!getType().getElementType().isSignlessInteger(32))
    return emitOpError("gives i32, not ") << getType().getElementType();
  return success();
}

bool ConcatOp::keepsLayout() { return false; }

LayoutAttr ConcatOp::inferOperandLayout(LayoutAttr whole) {
  if (!getInterleaved())
    return whole.slice(getTileShape(getFirst().getType()));
  // Neighbouring registers take turns, so their numbers lose the lowest bit.
  if (whole.getVectorWidth(getDim()) % 2 != 0)
    return {};
  std::array digits{llvm::to_vector(whole.getRows()),
                    llvm::to_vector(whole.getColumns())};
  for (Digit &digit : llvm::concat<Digit>(digits[0], digits[1]))
    if (digit.owner == Owner::Register)
      (digit.stride == 1 ? digit.size : digit.stride) /= 2;
  return LayoutAttr::getNormalized(getContext(), digits[0], digits[1]);
}

LogicalResult ConcatOp::verify() {
  RankedTensorType part = getFirst().getType();
  auto [rows, columns] = getTileShape(part);
  if (part.getElementType() != getType().getElementType() ||
      !llvm::is_contained({Coord{2 * rows, columns}, Coord{rows, 2 * columns}},
                          getTileShape(getType())))
    return emitOpError("cannot make a ")
           << getType() << " from two of " << part;
  LayoutAttr whole = getLayout(getType());
  if (whole ? !getLayout(part) || inferOperandLayout(whole) != getLayout(part)
            : getLayout(part) != nullptr)
    return emitOpError(
        "needs layouts in which every thread keeps its elements");
  return success();
}

LogicalResult AssertOp::verify() {
  Type element = getCondition().getType().getElementType();
  if (!element.isSignlessInteger(1))
    return emitOpError("tests a tile of i1, not of ") << element;
  return success();
}

ViewOp LookupOp::getViewOp() { return getView().getDefiningOp<ViewOp>(); }

LogicalResult LookupOp::verify() {
  ViewOp view = getViewOp();
  if (!view || view.getWindow() || view.getSliding())
    return emitOpError("needs a plain view that comes straight from tile.view");
  if (view.hasRange())
    return emitOpError("cannot take a view with 'from' or 'to'; add the origin "
                       "to the indices");
  Type expected = getIntegerTileType(getType(), 64);
  if (std::ssize(getIndices()) != view.getRank() ||
      llvm::count(getIndices().getTypes(), expected) != view.getRank())
    return emitOpError("needs ")
           << view.getRank() << " indices of " << expected;
  return success();
}

int64_t LookupOp::getVectorBytes() {
  return getContiguous() ? getViewOp().getWholeVectorBytes()
                         : getElementBytes(getType());
}

LogicalResult SwapDimsOp::verify() {
  RankedTensorType source = getSource().getType();
  auto [rows, columns] = getTileShape(source);
  if (source.getElementType() != getType().getElementType() ||
      getTileShape(getType()) != Coord{columns, rows})
    return emitOpError("cannot make a ") << getType() << " from " << source;
  LayoutAttr layout = getLayout(source);
  if (getLayout(getType()) != (layout ? layout.transpose() : layout))
    return emitOpError(
        "needs layouts in which every thread keeps its elements");
  return success();
}

bool SwapDimsOp::keepsLayout() { return false; }

LayoutAttr SwapDimsOp::inferResultLayout(LayoutAttr operand) {
  return operand.transpose();
}

LayoutAttr SwapDimsOp::inferOperandLayout(LayoutAttr result) {
  return result.transpose();
}

/// Whether one thread can run `op` alone, on scalars.
static bool isScalarCode(Operation *op) {
  if (isa<ViewOp, NumTilesOp, LoadElementOp>(op))
    return true;
  auto isScalar = [](Type type) { return type.isSignlessIntOrIndexOrFloat(); };
  return (isa<YieldElementOp, RoundTf32Op>(op) ||
          llvm::is_contained<StringRef>({"arith", "math", "scf"},
                                        op->getName().getDialectNamespace())) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

LogicalResult ReplaceNansOp::verifyRegions() {
  Type element = getType().getElementType(),
       i32 = IntegerType::get(getContext(), 32);
  if (!llvm::equal(getBody()->getArgumentTypes(), std::array{i32, i32}))
    return emitOpError("needs a region that takes a row and a column, as i32");
  if (!isa<YieldElementOp>(getBody()->back()) ||
      getYielded().getType() != element)
    return emitOpError("needs a region that ends with a tile.yield_element of ")
           << element;
  auto check = [](Operation *op) -> WalkResult {
    if (isScalarCode(op))
      return success();
    return op->emitOpError(
        "cannot be inside tile.replace_nans, which holds only scalar code");
  };
  return failure(getBody()->walk(check).wasInterrupted());
}

LogicalResult ReadPeerOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel || kernel.getClusterSize() == 1 ||
      !getBuffer().getDefiningOp<AllocOp>())
    return emitOpError("needs a kernel with a cluster, and a tile.alloc");
  BufferType buffer = getBuffer().getType();
  auto [rows, columns] = getTileShape(getType());
  if (buffer.getElementType() != getType().getElementType() ||
      rows > buffer.getRows() || columns != buffer.getColumns() ||
      (buffer.getLayout() && buffer.getLayout().getMinor() != 1))
    return emitOpError("reads whole, contiguous rows, so it cannot take a ")
           << getType() << " from " << buffer;
  return success();
}

/// Whether the rows of `buffer` follow each other in memory, unswizzled.
static bool isRowMajor(BufferType buffer) {
  SharedAttr layout = buffer.getLayout();
  if (!layout)
    return buffer.getRows() == 1 || buffer.getColumns() <= kMaxPanelWidth;
  return layout.isUnswizzled() &&
         (buffer.getRows() == 1 ||
          (layout.getMinor() == 1 &&
           buffer.getPanelWidth() == buffer.getColumns()));
}

template <typename OpT>
static LogicalResult verifyIndexedAccess(OpT op) {
  Type memory = op.getMemory().getType();
  RankedTensorType offsets = op.getOffsets().getType();
  auto buffer = dyn_cast<BufferType>(memory);
  if (buffer && !isRowMajor(buffer))
    return op.emitOpError(
               "needs an unswizzled buffer of one row, or of at most ")
           << kMaxPanelWidth << " columns, not " << buffer;
  if (auto view = op.getMemory().template getDefiningOp<ViewOp>();
      !buffer && (!view || view.getWindow() || view.hasRange() ||
                  getTileShape(memory) != Coord{1, 1}))
    return op.emitOpError(
        "needs a plain view with tiles of 1x1, straight from tile.view");
  if (unsigned bits = buffer ? 32 : 64;
      !offsets.getElementType().isSignlessInteger(bits))
    return op.emitOpError("needs offsets of i") << bits << ", not " << offsets;
  int64_t count = std::ssize(op.getValues());
  if (!llvm::isPowerOf2_64(count) ||
      count * getElementBytes(memory) > tc::kVectorBytes)
    return op.emitOpError("moves a power of two of elements, in at most ")
           << tc::kVectorBytes << " bytes, but has " << count;
  Type expected = offsets.clone(getTileElementType(memory));
  for (Type type : op.getValues().getTypes())
    if (type != expected)
      return op.emitOpError("moves tiles of ") << expected << ", not " << type;
  return success();
}

LogicalResult GatherOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (getBlock() && (!kernel || kernel.getClusterSize() == 1 ||
                     !getMemory().getDefiningOp<AllocOp>()))
    return emitOpError("can only name a block in a kernel with a cluster, and "
                       "for a tile.alloc");
  return verifyIndexedAccess(*this);
}

LogicalResult ScatterOp::verify() { return verifyIndexedAccess(*this); }

LogicalResult WhereOp::verifyRegions() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (!kernel)
    return emitOpError("belongs in a tile.kernel");
  Coord shape{kernel.getComputeWarps() * tc::kLanesPerWarp, 1};
  if (getTileShape(getMask().getType()) != shape ||
      !getMask().getType().getElementType().isSignlessInteger(1))
    return emitOpError("needs a mask of ")
           << shape[0] << "x1xi1, with a row for each computing thread, not "
           << getMask().getType();
  for (Operation &op : *getBody()) {
    if (!isa<GatherOp, ScatterOp, IotaOp, tensor::SplatOp, arith::ConstantOp>(
            op) &&
        !op.hasTrait<OpTrait::Elementwise>())
      return op.emitOpError("cannot be inside tile.where, which holds only "
                            "gathers, scatters and elementwise ops");
    SmallVector<Type> types(op.getOperandTypes());
    llvm::append_range(types, op.getResultTypes());
    for (Type type : types)
      if (auto tile = dyn_cast<RankedTensorType>(type);
          tile && tile.getShape() != ArrayRef(shape))
        return op.emitOpError("has a ")
               << tile << " inside a tile.where of " << shape[0] << "x1";
  }
  return success();
}
