//===- ExpandRelayouts.cpp - Layout conversions through shared memory -----===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEEXPANDRELAYOUTS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// A buffer of this size repays its barriers, and fits beside most rings.
static constexpr int64_t kPieceBytes = 16384;

/// Numbers a tile's elements, with neighbours along `dim` next to each other.
static Value getOffsets(ImplicitLocOpBuilder &b, LayoutAttr layout, int dim) {
  Type type = getRegisterType(layout, b.getI32Type());
  Int inner(b, IotaOp::create(b, type, dim));
  return Int(b, IotaOp::create(b, type, 1 - dim)) * layout.getShape()[dim] +
         inner;
}

static Value allocateUnswizzled(ImplicitLocOpBuilder &b, int64_t count,
                                Type element) {
  int64_t unit = tc::kVectorBytes / getElementBytes(element);
  auto type =
      BufferType::get(b.getContext(), 1,
                      llvm::divideCeilSigned(count, unit) * unit, element, {});
  int64_t bytes = getUnswizzledPanelWidth(type) * getElementBytes(element);
  return AllocOp::create(
      b, type.withLayout(SharedAttr::get(b.getContext(), 1, bytes, bytes)));
}

/// Moves `tile` to the layout of `type` through one buffer. Null, after an
/// error, if it is too large.
static Value moveWhole(ImplicitLocOpBuilder &b, Value tile,
                       RankedTensorType type) {
  Type element = type.getElementType();
  auto [rows, columns] = getTileShape(type);
  if (rows % kSwizzleRows == 0 &&
      columns * getElementBytes(element) % tc::kVectorBytes == 0) {
    auto buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), rows, columns, element, {}));
    setBufferType(buffer, getSwizzledType(buffer, buffer.getType(), columns));
    WriteOp::create(b, tile, buffer);
    return ReadOp::create(b, type, buffer, Coord{0, 0});
  }

  if (rows * columns > kMaxTileSide) {
    b.emitError("this tile must change its layout, but has ")
        << rows * columns << " elements and the limit is " << kMaxTileSide
        << "; use a smaller tile";
    return {};
  }
  LayoutAttr to = getLayout(type);
  int minor = to.getVectorWidth(0) > 1 ? 0 : 1;
  Value buffer = allocateUnswizzled(b, rows * columns, element);
  ScatterOp::create(b, tile, buffer,
                    getOffsets(b, getLayout(tile.getType()), minor), Value());
  return GatherOp::create(b, type, buffer, getOffsets(b, to, minor), Value(),
                          Value())
      .getResult(0);
}

/// The same, but a large tile goes in halves if both layouts can be cut.
static Value moveInPieces(ImplicitLocOpBuilder &b, Value tile, LayoutAttr to) {
  LayoutAttr from = getLayout(tile.getType());
  RankedTensorType type =
      getRegisterType(to, getTileElementType(tile.getType()));
  if (type.getNumElements() * getElementBytes(type) <= kPieceBytes)
    return moveWhole(b, tile, type);
  for (int dim : {0, 1}) {
    Coord half = to.getShape(), second{0, 0};
    second[dim] = half[dim] /= 2;
    if (to.getShape()[dim] % 2 != 0 || !from.slice(half) || !to.slice(half))
      continue;
    auto moveHalf = [&](Coord offsets) {
      return moveInPieces(b, SliceOp::create(b, tile, offsets, half),
                          to.slice(half));
    };
    Value first = moveHalf({0, 0});
    return first ? ConcatOp::create(b, type, first, moveHalf(second)) : Value();
  }
  return moveWhole(b, tile, type);
}

static LogicalResult expand(RelayoutOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (op.getTransposed()) {
    op.getSourceMutable().set(swapDims(b, op.getSource()));
    op.setTransposed(false);
  }
  if (op.isLocal())
    return success();

  // Memory holds whole bytes, so a mask travels as i8.
  Type element = op.getType().getElementType();
  unsigned bits = element.getIntOrFloatBitWidth();
  unsigned stored = std::max(llvm::bit_ceil(bits), 8u);
  if (stored > (element.isInteger() ? 128 : 64) ||
      (stored != bits && !element.isInteger()))
    return op.emitOpError("cannot move elements of ")
           << element
           << " between threads; convert them to 8, 16, 32 or 64 bits first";
  Value tile = op.getSource();
  if (stored != bits)
    tile = Int(b, tile).to(b.getIntegerType(stored));
  tile = moveInPieces(b, tile, getLayout(op.getType()));
  if (!tile)
    return failure();
  op.replaceAllUsesWith(stored == bits ? tile
                                       : Value(Int(b, tile).to(element)));
  op.erase();
  return success();
}

namespace {
struct ExpandRelayouts : tile::impl::TileExpandRelayoutsBase<ExpandRelayouts> {
  void runOnOperation() override {
    if (failed(requireLayouts(getOperation())) ||
        getOperation()
            .walk([](RelayoutOp op) -> WalkResult { return expand(op); })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
