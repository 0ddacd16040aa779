//===- MmaSync.cpp - Products by mma.sync ---------------------------------===//

#include "BasicBlocks.h"
#include "InlinePtx.h"
#include "Registers.h"
#include "tc/Dialect/Tile/IR/RegisterHints.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/QuadPairs.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tile;

/// Stacks vectors as the rows of one, which is how `nvgpu` takes a fragment.
static Value stack(Emitter &b, ValueRange rows) {
  auto row = cast<VectorType>(rows.front().getType());
  Value result = ub::PoisonOp::create(
      b, VectorType::get({std::ssize(rows), row.getNumElements()},
                         row.getElementType()));
  for (auto [index, value] : llvm::enumerate(rows))
    result =
        vector::InsertOp::create(b, value, result, static_cast<int64_t>(index));
  return result;
}

/// `nvgpu.mma.sync` would not lower for bf16, would saturate for integers, and
/// takes only K-major operands.
static SmallVector<Value>
emitNvvm(Emitter &b, const tc::MmaSync &instruction, MmaOp op, ValueRange lhs,
         ValueRange rhs, ValueRange acc,
         std::array<NVVM::MMALayout, 2> layouts = {NVVM::MMALayout::row,
                                                   NVVM::MMALayout::col}) {
  std::array elements{*NVVM::symbolizeMMATypes(getPtxType(op, 0)),
                      *NVVM::symbolizeMMATypes(getPtxType(op, 1))};
  std::optional<NVVM::MMAIntOverflow> overflow;
  if (op.getType().getElementType().isInteger())
    overflow = NVVM::MMAIntOverflow::wrapped;
  std::array shape{instruction.rows, kMmaAtom[1], instruction.depth};
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               llvm::to_vector(acc.getTypes()));
  return unpackStruct(b, NVVM::MmaOp::create(b, type, lhs, rhs, acc, shape,
                                             /*b1Op=*/std::nullopt, overflow,
                                             elements, layouts));
}

/// One instruction on the usual fragments. Returns the new accumulator.
static SmallVector<Value> emitInstruction(Emitter &b,
                                          const tc::MmaSync &instruction,
                                          MmaOp op, ValueRange lhs,
                                          ValueRange rhs, ValueRange acc) {
  using enum tc::MmaFormat;
  if (instruction.format == F16) {
    Value sum = stack(
        b, {makeVector(b, acc.take_front(2)), makeVector(b, acc.take_back(2))});
    sum = nvgpu::MmaSyncOp::create(
        b, stack(b, lhs), stack(b, rhs), sum,
        std::array{instruction.rows, kMmaAtom[1], instruction.depth});
    return unpack(b, {vector::ExtractOp::create(b, sum, 0),
                      vector::ExtractOp::create(b, sum, 1)});
  }
  if (instruction.format == F64)
    return instruction.rows == kMmaAtom[0]
               ? emitMmaSync(b, op, lhs, rhs, acc)
               : emitNvvm(b, instruction, op, lhs, rhs, acc);

  SmallVector<Value> left = bitcastToI32(b, lhs), right = bitcastToI32(b, rhs);
  return instruction.format == FP8
             ? emitMmaSync(b, op, left, right, acc)
             : emitNvvm(b, instruction, op, left, right, acc);
}

/// Whether a thread's neighbours in operand 0 or 1 lie along K.
static bool isKMajor(MmaOp op, int index) {
  return getLayout(op->getOperand(index).getType()).getVectorWidth(1 - index) >
         1;
}

/// The K of an instruction, in elements of the tiles.
static int64_t getDepth(const tc::MmaSync &instruction, MmaOp op) {
  return instruction.depth / (op.getNibbles() ? 2 : 1);
}

/// Where the words start that thread 0 gives one instruction, in operand 0
/// or 1.
static SmallVector<Coord> getWordOffsets(const tc::MmaSync &instruction,
                                         MmaOp op, int index) {
  int64_t word = getPacking(op->getOperand(index).getType());
  SmallVector<Coord> offsets;
  if (instruction.hasQuadPairs) {
    offsets.resize(2, {0, 0});
    offsets[1][isKMajor(op, index) ? 1 - index : index] = word;
    return offsets;
  }
  // The lanes hold a word each of eight rows by four words.
  for (int64_t k = 0; k < getDepth(instruction, op); k += 4 * word) {
    if (index == 1)
      offsets.push_back({k, 0});
    for (int64_t row = 0; index == 0 && row < instruction.rows; row += 8)
      offsets.push_back({row, k});
  }
  return offsets;
}

namespace {
struct LowerMmaSync : TilePattern<MmaOp> {
  using TilePattern::TilePattern;

  bool accepts(MmaOp op) const override { return !usesWgmma(op); }

  Results lower(Emitter &b, MmaOp op, Adaptor adaptor) const override {
    using enum NVVM::MMALayout;
    tc::MmaSync instruction =
        *context.getChip().findMmaSync(op.getMmaOperandType(0));
    if (instruction.format == tc::MmaFormat::F16)
      instruction.depth = std::min(instruction.depth, op.getStepK());
    SmallVector<Coord> lhsOffsets = getWordOffsets(instruction, op, 0),
                       rhsOffsets = getWordOffsets(instruction, op, 1);
    Coord atom = instruction.hasQuadPairs
                     ? kQuadPairAtom
                     : Coord{instruction.rows, kMmaAtom[1]};
    int64_t run = atom[0] * atom[1] / tc::kLanesPerWarp;

    if (op->hasAttr(kScheduleBarrierAttrName))
      endBasicBlock(b);
    SmallVector<Value> acc(adaptor.getAcc());
    for (int64_t k = 0; k < op.getK(); k += getDepth(instruction, op)) {
      // Each run of registers is the accumulator of one instruction.
      for (int64_t reg = 0; reg < std::ssize(acc); reg += run) {
        auto [m, n] = getLayout(op.getType()).getCoord(reg);
        auto lhs =
            getWordsAt(adaptor.getA(), op.getA().getType(), {m, k}, lhsOffsets);
        auto rhs =
            getWordsAt(adaptor.getB(), op.getB().getType(), {k, n}, rhsOffsets);
        ArrayRef<Value> sums = ArrayRef(acc).slice(reg, run);
        llvm::copy(instruction.hasQuadPairs
                       ? emitNvvm(b, instruction, op, lhs, rhs, sums,
                                  {isKMajor(op, 0) ? row : col,
                                   isKMajor(op, 1) ? col : row})
                       : emitInstruction(b, instruction, op, lhs, rhs, sums),
                   acc.begin() + reg);
      }
    }
    return {acc};
  }
};
} // namespace

void tile::populateMmaSyncPatterns(const TypeConverter &converter,
                                   const KernelContext &context,
                                   RewritePatternSet &patterns) {
  patterns.add<LowerMmaSync>(converter, context);
}
