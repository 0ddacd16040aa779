//===- GlobalAccess.cpp - Threads and views -------------------------------===//

#include "GlobalAccess.h"
#include "Registers.h"
#include "SharedAccess.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/Peeling.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tile;

static Int getSize(Emitter &b, ViewOp view, int64_t dim) {
  if (view.getAllTaps() && dim + 1 == view.getRank())
    return Int::i32(b, view.getDimSize(dim));
  return Int(b, b.createOrFold<memref::DimOp>(view.getSource(), dim)).toI32();
}

/// The memory of a view's tensor, as one dimension.
static Value getElements(Emitter &b,
                         memref::ExtractStridedMetadataOp metadata) {
  OpFoldResult zero = b.getIndexAttr(0), one = b.getIndexAttr(1);
  OpFoldResult unbounded = Value(Int::i64(b, INT64_MAX).toIndex());
  return memref::ReinterpretCastOp::create(
      b,
      MemRefType::get(ShapedType::kDynamic,
                      getTileElementType(metadata.getSource().getType())),
      metadata.getBaseBuffer(), zero, ArrayRef(unbounded), ArrayRef(one));
}

std::pair<Value, Int> tile::flatten(Emitter &b, ViewOp view) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, view.getSource());
  return {getElements(b, metadata),
          Int::i64(b, metadata.getConstifiedMixedOffset())};
}

static Value loadOrPad(Emitter &b, ViewOp view, VectorType type, Value isInside,
                       Value elements, function_ref<Int()> getOffset) {
  auto guard = scf::IfOp::create(b, type, isInside, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(guard.thenBlock());
  scf::YieldOp::create(b, loadVector(b, type, elements, getOffset()));
  b.setInsertionPointToStart(guard.elseBlock());
  scf::YieldOp::create(b, createConstant(b, type, view.getPaddingValue()));
  return guard.getResult(0);
}

SmallVector<Value> tile::lookUp(Emitter &b, LookupOp op,
                                ArrayRef<ValueRange> indices) {
  auto metadata =
      memref::ExtractStridedMetadataOp::create(b, op.getViewOp().getSource());
  Value elements = getElements(b, metadata);
  LayoutAttr layout = getLayout(op.getType());
  int64_t width = std::gcd(layout.getVectorWidth(1),
                           op.getVectorBytes() / getElementBytes(op.getType()));
  auto type = VectorType::get(width, op.getType().getElementType());
  SmallVector<Value> vectors;
  for (int64_t reg = 0; reg < layout.getCount(Owner::Register); reg += width) {
    Int inside(b, arith::ConstantIntOp::create(b, 1, 1));
    Int offset = Int::i64(b, metadata.getConstifiedMixedOffset());
    for (auto [tile, size, stride] :
         llvm::zip(indices, metadata.getConstifiedMixedSizes(),
                   metadata.getConstifiedMixedStrides())) {
      // Without its sign, a negative index is too large.
      Int index(b, tile[reg]);
      inside = inside & (index < Int::i64(b, size));
      offset = offset + index * Int::i64(b, stride);
    }
    vectors.push_back(loadOrPad(b, op.getViewOp(), type, inside, elements,
                                [&] { return offset; }));
  }
  return pack(b, unpack(b, vectors), op.getType());
}

Int tile::getNumTiles(Emitter &b, ViewOp view, int64_t dim) {
  return getSize(b, view, dim).ceilDiv(view.getTileSize(dim));
}

static Int extendSigned(Emitter &b, Value value) {
  return {b, b.createOrFold<arith::ExtSIOp>(b.getI64Type(), value)};
}

Int tile::getTileStart(Emitter &b, ViewOp view, Value index, size_t dim) {
  Int start =
      extendSigned(b, index) * view.getTileSize(static_cast<int64_t>(dim));
  if (!view.getOrigin().empty())
    start = start + extendSigned(b, view.getOrigin()[dim]);
  return start.maxSigned(-kMaxTileSide).minSigned(kMaxExtent).toI32();
}

/// Whether `from` or `to` makes a difference along `dim`.
static bool hasRangeAlong(ViewOp view, size_t dim) {
  return (!view.getOrigin().empty() && !isZeroInteger(view.getOrigin()[dim])) ||
         (!view.getEnd().empty() &&
          getConstantIntValue(view.getEnd()[dim]).value_or(0) < kMaxExtent);
}

/// The size of the tensor along `dim`, or less if the view ends sooner.
static Int getEnd(Emitter &b, ViewOp view, size_t dim) {
  Int size = getSize(b, view, static_cast<int64_t>(dim));
  return view.getEnd().empty()
             ? size
             : size.minSigned(view.getEnd()[dim]).maxSigned(0);
}

RankedTensorType tile::getCopyType(const KernelContext &context, ViewOp view,
                                   int64_t bytes) {
  ViewType type = view.getType();
  return getRegisterType(
      getCoalescedLayout(view.getContext(), type.getShape(),
                         bytes / getElementBytes(type),
                         context.getKernel().getComputeWarps()),
      type.getElementType());
}

GlobalAccess::GlobalAccess(Emitter &b, const KernelContext &context,
                           ViewOp view, ValueRange indices, LayoutAttr layout)
    : b(b), context(context), view(view), layout(layout),
      thread(context.getThreadCoord(b, layout)) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, view.getSource());
  elements = getElements(b, metadata);

  Int ofTile = Int::i64(b, metadata.getConstifiedMixedOffset()),
      ofThread = Int::i64(b, 0);
  Int inside(b, arith::ConstantIntOp::create(b, 1, 1));
  bool hasPatch =
      hasPatches(view) &&
      llvm::any_of(ArrayRef(view.getStrides()).drop_back().take_back(2),
                   [](int64_t stride) { return stride != 0; });
  for (auto [dim, index, mixed] :
       llvm::enumerate(indices, metadata.getConstifiedMixedStrides())) {
    if (view.getWindow() && static_cast<int64_t>(dim) >= view.getNumBatches() &&
        (dim + 1 < indices.size() || view.getAllTaps()))
      continue;
    Int stride = Int::i64(b, mixed);
    int64_t side = view.getTileSize(dim),
            size = view.getSourceType().getDimSize(dim);
    bool isBounded = !isZeroInteger(mixed);
    int64_t tileDim = static_cast<int64_t>(dim) - (view.getRank() - 2);
    if (hasPatch && (tileDim == -1 || tileDim == 0)) {
      patch.push_back({getTileStart(b, view, index, dim),
                       isBounded ? Value(getEnd(b, view, dim)) : Value(),
                       stride});
      continue;
    }
    bool hasRange = isBounded && hasRangeAlong(view, dim);
    if (hasRange) {
      Int first = getTileStart(b, view, index, dim), end = getEnd(b, view, dim);
      ofTile = ofTile + extendSigned(b, first) * stride;
      if (tileDim < 0) {
        inside = inside & (first < end);
      } else {
        position[tileDim] = first + thread[tileDim];
        reach[tileDim] = end - position[tileDim];
      }
    } else {
      ofTile = ofTile + Int(b, index).toI64() * (stride * side);
      if (isBounded)
        inside = inside & (Int(b, index) < getNumTiles(b, view, dim));
    }

    if (tileDim < 0)
      continue;
    strides[tileDim] = stride;
    ofThread = ofThread + thread[tileDim].toI64() * stride;
    if (isBounded && !hasRange &&
        (ShapedType::isDynamic(size) || size % side != 0))
      reach[tileDim] =
          getSize(b, view, dim) - thread[tileDim] - Int(b, index) * side;
  }
  if (view.getWindow()) {
    window.emplace(b, view, indices, metadata.getConstifiedMixedStrides(),
                   thread);
    ofTile = ofTile + window->getTapOffset();
  }
  start = ofTile + ofThread;
  tileInside = inside;
}

WindowAccess::Pixel GlobalAccess::getPatchPixel(int64_t constant) {
  WindowAccess::Pixel pixel{Int::i64(b, 0),
                            {b, arith::ConstantIntOp::create(b, 1, 1)}};
  Int row = thread[0] + constant;
  for (auto [side, step] : llvm::zip_equal(
           patch, std::array{row / kPatchWidth, row % kPatchWidth})) {
    Int at = step + side.first;
    pixel.offset = pixel.offset + extendSigned(b, at) * side.stride;
    if (side.end)
      pixel.isInside = pixel.isInside & (at < side.end);
  }
  return pixel;
}

Int GlobalAccess::getOffset(Coord constant) {
  Int ofRow = window           ? window->getPixel(constant).offset
              : !patch.empty() ? getPatchPixel(constant[0]).offset
                               : Int(b, strides[0]) * constant[0];
  if (view.getAllTaps())
    return Int(b, start) + ofRow;
  return Int(b, start) + (ofRow + Int(b, strides[1]) * constant[1]);
}

Int GlobalAccess::isInside(Coord constant) {
  Int inside(b, tileInside);
  if (window)
    inside = inside & window->getPixel(constant).isInside;
  if (!patch.empty())
    inside = inside & getPatchPixel(constant[0]).isInside;
  for (int dim : {0, 1}) {
    if (reach[dim])
      inside = inside & Int::i32(b, constant[dim]).lessSigned(reach[dim]);
    if (position[dim])
      inside =
          inside & Int::i32(b, -1 - constant[dim]).lessSigned(position[dim]);
  }
  return inside;
}

int64_t GlobalAccess::getWidth(int64_t bytes) {
  return std::gcd(layout.getVectorWidth(1),
                  bytes / getElementBytes(view.getType()));
}

bool GlobalAccess::triesVectors() {
  return isPeeled(view) &&
         getWidth(tc::kVectorBytes) > getWidth(view.getWholeVectorBytes());
}

Int GlobalAccess::isWholeVector(Coord constant, int64_t width) {
  // All of a thread's vectors lie a multiple of their width from its first.
  int64_t bytes = getElementBytes(view.getType());
  Int base(b, memref::ExtractAlignedPointerAsIndexOp::create(b, elements));
  Int address = base.toI32() + Int(b, start).toI32() * bytes;
  Int fits = (address % (width * bytes)).equals(0) & tileInside;
  if (!position[1] || reach[0])
    return fits & isInside(constant) & isInside(constant + Coord{0, width - 1});
  // One unsigned comparison tests both ends, and the alignment with them.
  Int starts = (getEnd(b, view, view.getRank() - 1) - (width - 1)).maxSigned(0);
  return Int(b, position[1]) + constant[1] < fits.select(starts, 0);
}

SmallVector<Value> GlobalAccess::loadPeeled() {
  Type element = view.getType().getElementType();
  int64_t width = getWidth(tc::kVectorBytes);
  auto type = VectorType::get(width, element);
  SmallVector<Value> vectors;
  for (int64_t reg = 0; reg < layout.getCount(Owner::Register); reg += width) {
    Coord first = layout.getCoord(reg);
    auto branch = scf::IfOp::create(b, type, isWholeVector(first, width),
                                    /*withElseRegion=*/true);
    vectors.push_back(branch.getResult(0));
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, loadVector(b, type, elements, getOffset(first)));
    b.setInsertionPointToStart(branch.elseBlock());
    SmallVector<Value> singles;
    for (int64_t index : llvm::seq(width)) {
      Coord coord = first + Coord{0, index};
      singles.push_back(loadOrPad(b, view, VectorType::get(1, element),
                                  isInside(coord), elements,
                                  [&] { return getOffset(coord); }));
    }
    scf::YieldOp::create(b, makeVector(b, unpack(b, singles)));
  }
  return pack(b, unpack(b, vectors), getRegisterType(layout, element));
}

void GlobalAccess::storePeeled(ArrayRef<Value> values) {
  int64_t width = getWidth(tc::kVectorBytes);
  for (int64_t reg = 0; reg < std::ssize(values); reg += width) {
    Coord first = layout.getCoord(reg);
    auto branch = scf::IfOp::create(b, isWholeVector(first, width),
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointToStart(branch.thenBlock());
    Value vector = makeVector(b, values.slice(reg, width));
    storeVector(b, vector, elements, getOffset(first));
    b.setInsertionPointToStart(branch.elseBlock());
    for (int64_t index : llvm::seq(width)) {
      Coord coord = first + Coord{0, index};
      Value single = makeVector(b, values.slice(reg + index, 1));
      emitIf(b, isInside(coord),
             [&] { storeVector(b, single, elements, getOffset(coord)); });
    }
  }
}

SmallVector<Value> GlobalAccess::load(ValueRange mask) {
  if (mask.empty() && triesVectors())
    return loadPeeled();
  return loadBy(view.getWholeVectorBytes(), mask);
}

SmallVector<Value> GlobalAccess::loadBy(int64_t bytes, ValueRange mask) {
  Type element = view.getType().getElementType();
  auto type = VectorType::get(
      mask.empty() ? getWidth(std::min(bytes, view.getVectorBytes())) : 1,
      element);
  // Along a stride of 0, one load serves all registers.
  std::map<Coord, Value> loaded;
  SmallVector<Value> vectors;
  for (int64_t reg = 0; reg < layout.getCount(Owner::Register);
       reg += type.getNumElements()) {
    Coord coord = layout.getCoord(reg);
    for (int dim : {0, 1})
      if (mask.empty() && strides[dim] && matchPattern(strides[dim], m_Zero()))
        coord[dim] = 0;
    Value &vector = loaded[coord];
    if (!vector)
      vector = loadOrPad(b, view, type,
                         mask.empty() ? isInside(coord)
                                      : isInside(coord) & mask[reg],
                         elements, [&] { return getOffset(coord); });
    vectors.push_back(vector);
  }
  return pack(b, unpack(b, vectors), getRegisterType(layout, element));
}

void GlobalAccess::store(ValueRange words, ValueRange mask) {
  SmallVector<Value> values = unpack(b, words);
  int64_t width = mask.empty() ? getWidth(view.getWholeVectorBytes()) : 1;
  emitIf(b, context.isFirstHolder(b, layout) & tileInside, [&] {
    tileInside = arith::ConstantIntOp::create(b, 1, 1);
    if (mask.empty() && triesVectors())
      return storePeeled(values);
    for (int64_t reg = 0; reg < std::ssize(values); reg += width) {
      Coord coord = layout.getCoord(reg);
      Value vector = makeVector(b, ArrayRef(values).slice(reg, width));
      emitIf(b, mask.empty() ? isInside(coord) : isInside(coord) & mask[reg],
             [&] { storeVector(b, vector, elements, getOffset(coord)); });
    }
  });
}

void GlobalAccess::copyAsync(BufferType buffer, Value base) {
  int64_t width = getWidth(view.getVectorBytes());
  bool bypassL1 = width * getElementBytes(buffer) == tc::kVectorBytes;
  bool endsInsideVector =
      reach[1] && view.getWholeVectorBytes() < view.getVectorBytes();
  BufferAddresses addresses(b, buffer, base, thread);
  // Along a range, one unsigned comparison tests both ends and the batch.
  int dim = position[1] != nullptr;
  Value first = std::exchange(position[dim], nullptr), end, rest = reach[1];
  if (first) {
    end =
        Int(b, tileInside).select(getEnd(b, view, view.getRank() - 2 + dim), 0);
    tileInside = arith::ConstantIntOp::create(b, 1, 1);
    reach[dim] = nullptr;
  }
  emitIf(b, context.isFirstHolder(b, layout), [&] {
    for (int64_t reg = 0; reg < layout.getCount(Owner::Register);
         reg += width) {
      // What is not read is filled with zeros.
      Coord coord = layout.getCoord(reg);
      Int count = endsInsideVector ? (Int(b, rest) - coord[1]).minSigned(width)
                                   : Int::i32(b, width);
      Int inside = isInside(coord);
      if (first)
        inside = inside & (Int(b, first) + coord[dim] < end);
      nvgpu::DeviceAsyncCopyOp::create(
          b, nvgpu::DeviceAsyncTokenType::get(b.getContext()),
          context.getSharedMemRef(b, addresses.at(coord), width,
                                  buffer.getElementType()),
          Value(Int::i64(b, 0).toIndex()), elements,
          Value(getOffset(coord).toIndex()), b.getIndexAttr(width),
          inside.select(count, 0).toIndex(),
          bypassL1 ? b.getUnitAttr() : nullptr);
    }
  });
}

/// Transposes the 4x4 matrix of which each of four lanes has a row in `words`.
static void transposeInQuad(Emitter &b, Int lane,
                            MutableArrayRef<Value> words) {
  for (size_t bit : {1, 2}) {
    Int keepsLow = (lane & static_cast<int64_t>(bit)).equals(0);
    for (size_t index : {size_t{0}, 3 - bit}) {
      Int low(b, words[index]), high(b, words[index + bit]);
      Int other(b, NVVM::ShflOp::create(b, b.getI32Type(), Int::i32(b, -1),
                                        keepsLow.select(high, low),
                                        Int::i32(b, static_cast<int64_t>(bit)),
                                        Int::i32(b, tc::kLanesPerWarp - 1),
                                        NVVM::ShflKind::bfly, UnitAttr()));
      words[index] = keepsLow.select(low, other);
      words[index + bit] = keepsLow.select(other, high);
    }
  }
}

SmallVector<Value> tile::loadOperand(Emitter &b, const KernelContext &context,
                                     LoadOp op) {
  constexpr int64_t kQuad = 4;
  ViewOp view = op.getViewOp();
  LayoutAttr layout = getLayout(op.getType());
  Type element = op.getType().getElementType();
  int64_t word = getPacking(op.getType()), width = kQuad * word,
          run = kQuad * width, columns = layout.getShape()[1];
  if (word == 1 || columns % run != 0 ||
      view.getWholeVectorBytes() != tc::kVectorBytes)
    return GlobalAccess(b, context, view, op.getIndices(), layout).load();

  auto rows = llvm::to_vector(layout.getRows());
  int64_t registers = columns / kQuad;
  for (Digit &digit : llvm::reverse(rows))
    if (digit.owner == Owner::Register)
      digit.stride = std::exchange(registers, registers * digit.size);
  LayoutAttr wide =
      LayoutAttr::getNormalized(b.getContext(), rows,
                                {{columns / run, Owner::Register, width},
                                 {kQuad, Owner::Lane, 1},
                                 {width, Owner::Register, 1}});
  SmallVector<Value> loaded =
      GlobalAccess(b, context, view, op.getIndices(), wide).load();

  SmallVector<Value> bits = bitcastToI32(b, loaded), words(loaded.size());
  for (int64_t first = 0; first < std::ssize(bits); first += kQuad) {
    MutableArrayRef<Value> own = MutableArrayRef(bits).slice(first, kQuad);
    transposeInQuad(b, context.getLane(b), own);
    for (int64_t index : llvm::seq(kQuad)) {
      Coord at = wide.getCoord(first * word) + Coord{0, index * width};
      words[layout.getRegister(at) / word] = vector::BitCastOp::create(
          b, VectorType::get(word, element), makeVector(b, own[index]));
    }
  }
  return words;
}
