//===- IndexedOps.cpp - Verifiers of the ops on positions -----------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tile;

LogicalResult IotaOp::verify() {
  if (!getType().getElementType().isSignlessInteger(32))
    return emitOpError("gives i32, not ") << getType().getElementType();
  return success();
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
  if (whole
          ? !getLayout(part) || whole.slice({rows, columns}) != getLayout(part)
          : getLayout(part) != nullptr)
    return emitOpError(
        "needs layouts in which every thread keeps its elements");
  return success();
}

ViewOp LookupOp::getViewOp() { return getView().getDefiningOp<ViewOp>(); }

LogicalResult LookupOp::verify() {
  ViewOp view = getViewOp();
  if (!view || view.getWindow() || view.getSliding())
    return emitOpError("needs a plain view that comes straight from tile.view");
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

template <typename OpT>
static LogicalResult verifyIndexedAccess(OpT op) {
  BufferType buffer = op.getBuffer().getType();
  RankedTensorType offsets = op.getOffsets().getType();
  if (buffer.getRows() != 1 ||
      (buffer.getLayout() && !buffer.getLayout().isPlain()))
    return op.emitOpError("needs a plain buffer of one row, not ") << buffer;
  if (!offsets.getElementType().isSignlessInteger(32))
    return op.emitOpError("needs offsets of i32, not ") << offsets;
  int64_t count = std::ssize(op.getValues());
  if (!llvm::isPowerOf2_64(count) ||
      count * getElementBytes(buffer) > tc::kVectorBytes)
    return op.emitOpError("moves a power of two of elements, in at most ")
           << tc::kVectorBytes << " bytes, but has " << count;
  Type expected = offsets.clone(buffer.getElementType());
  for (Type type : op.getValues().getTypes())
    if (type != expected)
      return op.emitOpError("moves tiles of ") << expected << ", not " << type;
  return success();
}

LogicalResult GatherOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (getBlock() && (!kernel || kernel.getClusterSize() == 1 ||
                     !getBuffer().getDefiningOp<AllocOp>()))
    return emitOpError("can only name a block in a kernel with a cluster, and "
                       "for a tile.alloc");
  return verifyIndexedAccess(*this);
}

LogicalResult ScatterOp::verify() { return verifyIndexedAccess(*this); }
