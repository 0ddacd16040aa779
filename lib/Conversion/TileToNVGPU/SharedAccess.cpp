//===- SharedAccess.cpp - Threads and buffers -----------------------------===//

#include "SharedAccess.h"
#include "Registers.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>
#include <set>

using namespace mlir;
using namespace mlir::tile;

Int BufferAddresses::at(Coord constant) {
  SharedAttr layout = type.getLayout();
  int minor = layout.getMinor(), major = layout.getMajor();
  int64_t width = type.getPanelWidth();
  Coord residue, periods;
  residue[minor] = constant[minor] % width;
  residue[major] = rows.expr ? constant[major] : constant[major] % kSwizzleRows;
  for (int dim : {0, 1})
    periods[dim] = constant[dim] - residue[dim];

  Value &start = residues[residue];
  if (!start) {
    // This is BufferType::getOffset, at run time.
    Int along = thread[minor] + residue[minor];
    Int down = thread[major] + residue[major];
    if (rows.expr)
      down = evaluate(b, rows.expr, Value(down), rows.symbols);
    Int row = along / width * type.getShape()[major] + down;
    Int offset =
        row * layout.getSwizzle() + along % width * getElementBytes(type);
    start = (offset ^ (offset >> layout.getShift() & layout.getMask())) + base;
  }
  return Int(b, start) + type.getUnswizzledOffset(periods);
}

//===----------------------------------------------------------------------===//
// ldmatrix and stmatrix
//===----------------------------------------------------------------------===//

/// If each of the thread's words is its part of an 8 x 16-byte matrix, in the
/// pattern of `ldmatrix`: whether the matrices lie transposed in the buffer.
static std::optional<bool> matchMatrices(const SharedAccess &access) {
  LayoutAttr layout = getLayout(access.tile);
  int64_t bytes = getElementBytes(access.tile), word = getPacking(access.tile);
  for (int dim : {0, 1}) {
    bool transposed = dim != access.buffer.getLayout().getMinor();
    auto isInPlace = [&](int64_t lane) {
      Coord coord = layout.getCoord(0, lane);
      return coord[dim] == lane % 4 * word && coord[1 - dim] == lane / 4;
    };
    if (word * bytes == 4 && layout.getVectorWidth(dim) % word == 0 &&
        (!transposed || bytes == 2) &&
        llvm::all_of(llvm::seq(tc::kLanesPerWarp), isInPlace))
      return transposed;
  }
  return std::nullopt;
}

/// Calls `emit` for each run of 4, 2 or 1 words, with the offset that the
/// thread supplies: lanes 8i to 8i + 7 name the rows of the run's i-th matrix.
static void forEachMatrixRun(
    Emitter &b, const SharedAccess &access,
    function_ref<void(int64_t first, int64_t count, Int offset)> emit) {
  LayoutAttr layout = getLayout(access.tile);
  int64_t packing = getPacking(access.tile),
          words = layout.getCount(Owner::Register) / packing;
  Int lane = access.context.getLane(b);
  std::array<Int, 2> warpOrigin =
      access.context.getThreadCoord(b, layout, /*withLane=*/false);
  std::map<SmallVector<Coord>, BufferAddresses> addresses;

  for (int64_t first = 0, count = 0; first < words; first += count) {
    count = std::min<int64_t>(4, llvm::bit_floor<uint64_t>(words - first));
    // Runs whose matrices are arranged alike share the thread's part.
    SmallVector<Coord> corners;
    Coord least = layout.getShape();
    for (int64_t word : llvm::seq(first, first + count)) {
      Coord corner = corners.emplace_back(layout.getCoord(word * packing));
      least = {std::min(least[0], corner[0]), std::min(least[1], corner[1])};
    }
    for (Coord &corner : corners)
      corner = {corner[0] - least[0], corner[1] - least[1]};

    if (!addresses.contains(corners)) {
      std::array<Int, 2> thread = warpOrigin;
      for (int dim : {0, 1}) {
        Int part = Int::i32(b, corners[0][dim]);
        for (int64_t matrix : llvm::seq<int64_t>(1, count))
          part = (lane / 8).equals(matrix).select(
              Int::i32(b, corners[matrix][dim]), part);
        thread[dim] = thread[dim] + part;
      }
      int major = access.buffer.getLayout().getMajor();
      thread[major] = thread[major] + lane % 8;
      addresses.try_emplace(corners, b, access.buffer, access.base, thread,
                            access.rows);
    }
    emit(first, count, addresses.at(corners).at(access.origin + least));
  }
}

static SmallVector<Value> readMatrices(Emitter &b, const SharedAccess &access,
                                       bool transposed) {
  Type element = access.tile.getElementType();
  int64_t packing = getPacking(access.tile);
  auto word = VectorType::get(packing, element);
  // `nvgpu.ldmatrix` does not lower for 8-bit floats.
  if (element.isFloat(8))
    element = b.getI8Type();
  SmallVector<Value> words;
  forEachMatrixRun(b, access, [&](int64_t, int64_t count, Int offset) {
    Value row = access.context.getSharedMemRef(b, offset, 4 * packing, element);
    Value matrices = nvgpu::LdMatrixOp::create(
        b, VectorType::get({count, packing}, element), row,
        Value(Int::i64(b, 0).toIndex()), transposed, count);
    for (int64_t matrix : llvm::seq(count))
      words.push_back(b.createOrFold<vector::BitCastOp>(
          word, vector::ExtractOp::create(b, matrices, matrix)));
  });
  return packing == 1 ? unpack(b, words) : words;
}

static void writeMatrices(Emitter &b, const SharedAccess &access,
                          ValueRange words, bool transposed) {
  forEachMatrixRun(b, access, [&](int64_t first, int64_t count, Int offset) {
    NVVM::StMatrixOp::create(
        b, access.context.getSharedPointer(b, offset),
        bitcastToI32(b, words.slice(first, count)),
        transposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8),
        NVVM::LdStMatrixEltType::B16);
  });
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

static int64_t getVectorWidth(const SharedAccess &access) {
  return std::gcd(getLayout(access.tile)
                      .getVectorWidth(access.buffer.getLayout().getMinor()),
                  tc::kVectorBytes / getElementBytes(access.tile));
}

/// Counts the cycles in which the banks serve the first vector of each lane, if
/// lanes with `laneBit` set access `shift` further on.
static int64_t countWavefronts(const SharedAccess &access, int64_t laneBit,
                               Coord shift) {
  constexpr int64_t banks = 32, bankBytes = 4;
  int64_t bytes = std::max(
      getVectorWidth(access) * getElementBytes(access.tile), bankBytes);
  int64_t lanesAtOnce = banks * bankBytes / bytes, total = 0;
  for (int64_t first = 0; first < tc::kLanesPerWarp; first += lanesAtOnce) {
    std::map<int64_t, std::set<int64_t>> rowsOfBank;
    int64_t worst = 0;
    for (int64_t lane : llvm::seq(first, first + lanesAtOnce)) {
      Coord coord = getLayout(access.tile).getCoord(0, lane) +
                    (lane & laneBit ? shift : Coord{0, 0});
      int64_t word = access.buffer.getOffset(coord) / bankBytes;
      rowsOfBank[word % banks].insert(word / banks);
      worst = std::max(worst, std::ssize(rowsOfBank[word % banks]));
    }
    total += worst;
  }
  return total;
}

namespace {
/// Some lanes access each pair of vectors in the other order. A 32-bit
/// accumulator needs this: neighbouring rows would meet in the same banks.
struct Stagger {
  /// The lanes with this bit swap; none if it is 0.
  int64_t laneBit = 0;
  /// The distance within a pair, in registers.
  int64_t registers = 0;

  bool isSecond(int64_t reg) const { return registers && reg / registers % 2; }
  int64_t getPartner(int64_t reg) const {
    return isSecond(reg) ? reg - registers : reg + registers;
  }
};
} // namespace

static Stagger chooseStagger(const SharedAccess &access) {
  LayoutAttr layout = getLayout(access.tile);
  Stagger best;
  int64_t fewest = countWavefronts(access, 0, {0, 0});
  for (Digit digit :
       llvm::concat<const Digit>(layout.getColumns(), layout.getRows())) {
    if (digit.owner != Owner::Register || digit.stride < getVectorWidth(access))
      continue;
    for (int64_t half = 1; digit.size % (2 * half) == 0; half *= 2) {
      for (int64_t laneBit = 1; laneBit < tc::kLanesPerWarp; laneBit *= 2) {
        int64_t count = countWavefronts(access, laneBit,
                                        layout.getCoord(half * digit.stride));
        if (count < fewest)
          std::tie(fewest, best) =
              std::pair(count, Stagger{laneBit, half * digit.stride});
      }
    }
  }
  return best;
}

/// Where a lane accesses the first of a pair of vectors, and the second.
static std::array<BufferAddresses, 2>
getPairAddresses(Emitter &b, const SharedAccess &access, Stagger stagger,
                 Int keeps) {
  LayoutAttr layout = getLayout(access.tile);
  std::array<Int, 2> first = access.context.getThreadCoord(b, layout),
                     second = first;
  for (int dim : {0, 1}) {
    int64_t shift = layout.getCoord(stagger.registers)[dim];
    Int kept = keeps.select(Int::i32(b, shift), 0);
    first[dim] = first[dim] + shift - kept;
    second[dim] = second[dim] + kept;
  }
  return {BufferAddresses(b, access.buffer, access.base, first, access.rows),
          BufferAddresses(b, access.buffer, access.base, second, access.rows)};
}

static SmallVector<Value> readVectors(Emitter &b, const SharedAccess &access) {
  LayoutAttr layout = getLayout(access.tile);
  auto type =
      VectorType::get(getVectorWidth(access), access.tile.getElementType());
  int64_t width = type.getNumElements();
  // A swap of whole words costs one select each, and of narrower elements more.
  bool isWordPair = width == 2 && getElementBytes(access.tile) == 4;
  Stagger stagger =
      isWordPair && !access.rows.expr ? chooseStagger(access) : Stagger();
  Int keeps = (access.context.getLane(b) & stagger.laneBit).equals(0);
  std::array addresses = getPairAddresses(b, access, stagger, keeps);

  SmallVector<Value> vectors;
  for (int64_t reg = 0; reg < layout.getCount(Owner::Register); reg += width) {
    Int offset = addresses[stagger.isSecond(reg)].at(
        access.origin +
        layout.getCoord(std::min(reg, stagger.getPartner(reg))));
    vectors.push_back(loadVector(
        b, type,
        access.context.getSharedMemRef(b, offset, width, type.getElementType()),
        Int::i64(b, 0)));
  }
  SmallVector<Value> loaded = unpack(b, vectors), elements;
  for (int64_t reg : llvm::seq<int64_t>(std::ssize(loaded)))
    elements.push_back(b.createOrFold<arith::SelectOp>(
        keeps, loaded[reg], loaded[stagger.getPartner(reg)]));
  return pack(b, elements, access.tile);
}

static void writeVectors(Emitter &b, const SharedAccess &access,
                         ValueRange words) {
  LayoutAttr layout = getLayout(access.tile);
  int64_t width = getVectorWidth(access);
  Stagger stagger = chooseStagger(access);
  Int keeps = (access.context.getLane(b) & stagger.laneBit).equals(0);
  std::array addresses = getPairAddresses(b, access, stagger, keeps);

  SmallVector<Value> elements = unpack(b, words);
  for (int64_t reg = 0; reg < std::ssize(elements); reg += width) {
    int64_t partner = stagger.getPartner(reg);
    SmallVector<Value> vector;
    for (int64_t i : llvm::seq(width))
      vector.push_back(b.createOrFold<arith::SelectOp>(keeps, elements[reg + i],
                                                       elements[partner + i]));
    Int offset = addresses[stagger.isSecond(reg)].at(
        access.origin + layout.getCoord(std::min(reg, partner)));
    storeVector(b, makeVector(b, vector),
                access.context.getSharedMemRef(b, offset, width,
                                               access.tile.getElementType()),
                Int::i64(b, 0));
  }
}

SmallVector<Value> SharedAccess::read(Emitter &b) const {
  std::optional<bool> transposed = matchMatrices(*this);
  return transposed && context.getChip().hasLdmatrix
             ? readMatrices(b, *this, *transposed)
             : readVectors(b, *this);
}

void SharedAccess::write(Emitter &b, ValueRange words) const {
  std::optional<bool> transposed = matchMatrices(*this);
  emitIf(b, context.isFirstHolder(b, getLayout(tile)), [&] {
    if (transposed && context.getChip().hasStmatrix)
      writeMatrices(b, *this, words, *transposed);
    else
      writeVectors(b, *this, words);
  });
}
