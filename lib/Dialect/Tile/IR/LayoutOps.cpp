//===- LayoutOps.cpp - Ops that rearrange registers -----------------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::tile;

#include "tc/Dialect/Tile/IR/LayoutInterface.cpp.inc"

/// Fails unless the op's source and result have one element type, and layouts
/// are given for both or for neither.
static LogicalResult verifyAlike(Operation *op) {
  Type source = op->getOperand(0).getType(),
       result = op->getResult(0).getType();
  if (getTileElementType(source) != getTileElementType(result))
    return op->emitOpError("cannot change the element type");
  if (!getLayout(source) != !getLayout(result))
    return op->emitOpError("needs a layout on both types or on neither");
  return success();
}

//===----------------------------------------------------------------------===//
// tile.broadcast
//===----------------------------------------------------------------------===//

void BroadcastOp::build(OpBuilder &builder, OperationState &state, Value source,
                        Coord shape) {
  build(
      builder, state,
      Type(RankedTensorType::get(shape, getTileElementType(source.getType()))),
      source);
}

LogicalResult BroadcastOp::verify() {
  if (failed(verifyAlike(*this)))
    return failure();
  RankedTensorType source = getSource().getType();
  for (int dim : {0, 1}) {
    if (source.getDimSize(dim) == 1)
      continue;
    if (source.getDimSize(dim) != getType().getDimSize(dim))
      return emitOpError(
                 "can only repeat a dimension of size 1, but dimension ")
             << dim << " goes from " << source.getDimSize(dim) << " to "
             << getType().getDimSize(dim);
    if (getLayout(source) &&
        !getLayout(source).agreesAlong(getLayout(getType()), dim))
      return emitOpError(
          "needs layouts in which every thread keeps its elements");
  }
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSource()))
    return splat.resizeSplat(getType());
  return getSource().getType() == getType() ? getSource() : Value();
}

bool BroadcastOp::keepsLayout() { return getSource().getType() == getType(); }

LayoutAttr BroadcastOp::inferOperandLayout(LayoutAttr result) {
  for (int dim : {0, 1})
    if (getSource().getType().getDimSize(dim) == 1)
      result = result.withDigits(dim, {});
  return result;
}

//===----------------------------------------------------------------------===//
// tile.relayout
//===----------------------------------------------------------------------===//

static Coord getRelayoutShape(Type source, bool transposed) {
  Coord shape = getTileShape(source);
  return {shape[transposed], shape[!transposed]};
}

void RelayoutOp::build(OpBuilder &builder, OperationState &state, Value source,
                       bool transposed) {
  Type type =
      RankedTensorType::get(getRelayoutShape(source.getType(), transposed),
                            getTileElementType(source.getType()));
  build(builder, state, type, source, transposed);
}

void RelayoutOp::build(OpBuilder &builder, OperationState &state,
                       LayoutAttr layout, Value source) {
  Type type = getRegisterType(layout, getTileElementType(source.getType()));
  build(builder, state, type, source, /*transposed=*/false);
}

LogicalResult RelayoutOp::verify() {
  Coord shape = getRelayoutShape(getSource().getType(), getTransposed());
  if (shape != getTileShape(getType()))
    return emitOpError("gives a tile of ")
           << shape[0] << "x" << shape[1] << ", not " << getType();
  return verifyAlike(*this);
}

bool RelayoutOp::keepsLayout() { return false; }

bool RelayoutOp::isLocal() {
  LayoutAttr from = getLayout(getSource().getType()), to = getLayout(getType());
  return !getTransposed() && from.agreesAlong(to, 0) && from.agreesAlong(to, 1);
}

//===----------------------------------------------------------------------===//
// tile.reshape
//===----------------------------------------------------------------------===//

/// The layout of the same registers as a single row.
static LayoutAttr flatten(LayoutAttr layout) {
  return LayoutAttr::getNormalized(
      layout.getContext(), {},
      llvm::to_vector_of<Digit>(
          llvm::concat<const Digit>(layout.getRows(), layout.getColumns())));
}

LogicalResult ReshapeOp::verify() {
  LayoutAttr from = getLayout(getSource().getType()), to = getLayout(getType());
  if (!from || !to || flatten(from) != flatten(to))
    return emitOpError(
        "needs layouts in which every thread keeps its elements");
  return verifyAlike(*this);
}
