//===- Pack.cpp - linalg.pack and linalg.unpack ---------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

static constexpr int64_t kInPadding = -1;

/// For each element of the tensor of shape `packed`, its offset in the one of
/// shape `plain`.
template <typename OpTy>
static FailureOr<std::vector<int64_t>>
getPlainOffsets(OpTy op, const Frame &frame, ArrayRef<int64_t> plain,
                ArrayRef<int64_t> packed) {
  if (failed(checkSize(op, packed)))
    return failure();
  SmallVector<int64_t> tiles = frame.getIndices(op.getMixedTiles());
  ArrayRef<int64_t> order = op.getOuterDimsPerm(), tiled = op.getInnerDimsPos();
  std::vector<int64_t> offsets(ShapedType::getNumElements(packed));
  for (int64_t dim : llvm::seq(std::ssize(plain))) {
    // With these strides, an element's offset is its index along `dim`.
    SmallVector<int64_t> strides(packed.size());
    int64_t outer =
        order.empty() ? dim : llvm::find(order, dim) - order.begin();
    int64_t tile = 1;
    bool fits = true;
    if (size_t which = llvm::find(tiled, dim) - tiled.begin();
        which < tiled.size()) {
      tile = tiles[which];
      strides[plain.size() + which] = 1;
      fits = tile > 0 && packed[plain.size() + which] == tile;
    }
    strides[outer] = tile;
    if (!fits || packed[outer] * tile < plain[dim])
      return op.emitError("cannot hold the sizes (")
             << plain << ") in (" << packed << ") with tiles of (" << tiles
             << ")";

    auto offset = offsets.begin();
    forEachOffset(packed, strides, 0, [&](int64_t index) {
      *offset = *offset == kInPadding || index >= plain[dim]
                    ? kInPadding
                    : *offset * plain[dim] + index;
      ++offset;
    });
  }
  return offsets;
}

FailureOr<ReferenceTensor> reference::evaluatePack(linalg::PackOp op,
                                                   Frame &frame) {
  const ReferenceTensor &source = frame[op.getSource()];
  ArrayRef<int64_t> shape = frame[op.getDest()].getShape();
  FailureOr<std::vector<int64_t>> offsets =
      getPlainOffsets(op, frame, source.getShape(), shape);
  if (failed(offsets))
    return failure();
  Element padding = op.getPaddingValue() ? frame[op.getPaddingValue()][0]
                                         : Element::unknown(source.getFormat());
  std::vector<Element> elements;
  elements.reserve(offsets->size());
  for (int64_t offset : *offsets)
    elements.push_back(offset == kInPadding ? padding : source[offset]);
  return ReferenceTensor(source.getFormat(), shape, std::move(elements));
}

FailureOr<ReferenceTensor> reference::evaluateUnpack(linalg::UnPackOp op,
                                                     Frame &frame) {
  const ReferenceTensor &source = frame[op.getSource()];
  ArrayRef<int64_t> shape = frame[op.getDest()].getShape();
  FailureOr<std::vector<int64_t>> offsets =
      getPlainOffsets(op, frame, shape, source.getShape());
  if (failed(offsets))
    return failure();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  for (auto [index, offset] : llvm::enumerate(*offsets))
    if (offset != kInPadding)
      elements[offset] = source[static_cast<int64_t>(index)];
  return ReferenceTensor(source.getFormat(), shape, std::move(elements));
}
