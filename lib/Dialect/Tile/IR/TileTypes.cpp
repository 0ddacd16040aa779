//===- TileTypes.cpp - Types of the tile dialect --------------------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tile;

static ParseResult parseTile(AsmParser &parser, int64_t &rows, int64_t &columns,
                             Type &elementType) {
  SmallVector<int64_t> shape;
  if (parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(elementType))
    return failure();
  if (shape.size() != 2)
    return parser.emitError(parser.getNameLoc(),
                            "a tile has 2 dimensions, not ")
           << shape.size();
  rows = shape[0];
  columns = shape[1];
  return success();
}

static void printTile(AsmPrinter &printer, int64_t rows, int64_t columns,
                      Type elementType) {
  printer << rows << 'x' << columns << 'x' << elementType;
}

#define GET_TYPEDEF_CLASSES
#include "tc/Dialect/Tile/IR/TileTypes.cpp.inc"

void TileDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tc/Dialect/Tile/IR/TileTypes.cpp.inc"
      >();
}

Coord tile::getTileShape(Type type) {
  return TypeSwitch<Type, Coord>(type)
      .Case<ViewType, BufferType>([](auto tile) { return tile.getShape(); })
      .Case([](RankedTensorType tile) {
        return Coord{tile.getDimSize(0), tile.getDimSize(1)};
      });
}

Type tile::getTileElementType(Type type) {
  return TypeSwitch<Type, Type>(type)
      .Case<ViewType, BufferType, ShapedType>(
          [](auto tile) { return tile.getElementType(); })
      .Default(type);
}

int64_t tile::getElementBytes(Type type) {
  return llvm::divideCeil(getTileElementType(type).getIntOrFloatBitWidth(), 8);
}

Type tile::getAccumulatorType(Type a, Type b) {
  auto isFp8 = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  if ((isFp8(a) && isFp8(b)) ||
      (a == b && isa<Float16Type, BFloat16Type, Float32Type>(a)))
    return Float32Type::get(a.getContext());
  if (a == b && (a.isSignlessInteger(8) || a.isSignlessInteger(4)))
    return IntegerType::get(a.getContext(), 32);
  return a == b && a.isF64() ? a : nullptr;
}

ViewType tile::getViewType(Type tile) {
  // The parser calls this before it has checked `tile`.
  auto tensor = dyn_cast<RankedTensorType>(tile);
  if (!isa<BufferType>(tile) && !(tensor && tensor.getRank() == 2))
    return {};
  auto [rows, columns] = getTileShape(tile);
  MLIRContext *context = tile.getContext();
  return ViewType::getChecked(
      [&] { return emitError(UnknownLoc::get(context)); }, context, rows,
      columns, getTileElementType(tile));
}

Type tile::getIntegerTileType(Type tile, unsigned bits) {
  // The parser calls this before it has checked `tile`.
  auto tensor = dyn_cast<RankedTensorType>(tile);
  return tensor ? tensor.clone(IntegerType::get(tile.getContext(), bits))
                : tile;
}

LayoutAttr tile::getLayout(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? dyn_cast_if_present<LayoutAttr>(tensor.getEncoding())
                : nullptr;
}

RankedTensorType tile::getRegisterType(LayoutAttr layout, Type elementType) {
  return RankedTensorType::get(layout.getShape(), elementType, layout);
}

LogicalResult ViewType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t rows, int64_t columns,
                               Type elementType) {
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > kMaxTileSide)
    return emitError() << "the sides of a tile are from 1 to " << kMaxTileSide
                       << ", not " << rows << "x" << columns;
  // This one holds a complex number of f64.
  if (elementType.isSignlessInteger(128))
    return success();
  if (!(elementType.isSignlessInteger() || isa<FloatType>(elementType)) ||
      !llvm::is_contained({8u, 16u, 32u, 64u},
                          elementType.getIntOrFloatBitWidth()))
    return emitError() << "memory holds floats and signless integers of 8, 16, "
                          "32 or 64 bits, and i128, not "
                       << elementType;
  return success();
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t rows, int64_t columns,
                                 Type elementType, SharedAttr layout) {
  if (failed(ViewType::verify(emitError, rows, columns, elementType)))
    return failure();
  if (!layout)
    return success();
  Coord shape{rows, columns};
  int64_t minorBytes = shape[layout.getMinor()] * getElementBytes(elementType);
  if (minorBytes % layout.getSwizzle() != 0 ||
      (!layout.isUnswizzled() && shape[layout.getMajor()] % kSwizzleRows != 0))
    return emitError() << "a buffer needs a multiple of " << kSwizzleRows
                       << " rows, each a multiple of " << layout.getSwizzle()
                       << " bytes, but has " << shape[layout.getMajor()]
                       << " rows of " << minorBytes << " bytes";
  return success();
}

int64_t BufferType::getBytes() const {
  return getRows() * getColumns() * getElementBytes(*this);
}

BufferType BufferType::withLayout(SharedAttr layout) const {
  return get(getContext(), getRows(), getColumns(), getElementType(), layout);
}

BufferType BufferType::transpose() const {
  SharedAttr layout = getLayout();
  if (layout)
    layout = SharedAttr::get(getContext(), layout.getMajor(),
                             layout.getSwizzle(), layout.getChunk());
  return get(getContext(), getColumns(), getRows(), getElementType(), layout);
}

int64_t BufferType::getPanelWidth() const {
  return getLayout().getSwizzle() / getElementBytes(*this);
}

int64_t BufferType::getUnswizzledOffset(Coord coord) const {
  SharedAttr layout = getLayout();
  int64_t along = coord[layout.getMinor()], width = getPanelWidth();
  int64_t row =
      along / width * getShape()[layout.getMajor()] + coord[layout.getMajor()];
  return row * layout.getSwizzle() + along % width * getElementBytes(*this);
}

int64_t BufferType::getOffset(Coord coord) const {
  int64_t offset = getUnswizzledOffset(coord);
  return offset ^ (offset >> getLayout().getShift() & getLayout().getMask());
}

LogicalResult RingType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t depth, ArrayRef<Type> buffers) {
  if (depth < 1 || depth > 32)
    return emitError() << "a ring has from 1 to 32 slots, not " << depth;
  if (!llvm::all_of(buffers, llvm::IsaPred<BufferType>))
    return emitError() << "a ring's slots hold only buffers";
  return success();
}

int64_t RingType::getBufferOffset(size_t index) const {
  int64_t offset = 0;
  for (Type buffer : getBuffers().take_front(index))
    offset +=
        llvm::alignTo(cast<BufferType>(buffer).getBytes(), kBufferAlignment);
  return offset;
}

int64_t RingType::getMbarrierBytes(int64_t depth) {
  return depth * 2 * kMbarrierBytes;
}
