//===- MmaSync.cpp - Products by mma.sync ---------------------------------===//

#include "InlinePtx.h"
#include "Registers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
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

/// `nvgpu.mma.sync` would not lower for bf16, and would saturate for i8.
static SmallVector<Value> emitNvvm(Emitter &b, MmaOp op, ValueRange lhs,
                                   ValueRange rhs, ValueRange acc) {
  NVVM::MMATypes element = *NVVM::symbolizeMMATypes(getPtxType(op, 0));
  std::optional<NVVM::MMAIntOverflow> overflow;
  if (element == NVVM::MMATypes::s8)
    overflow = NVVM::MMAIntOverflow::wrapped;
  // Each run of two registers holds eight rows.
  std::array<int64_t, 3> shape{std::ssize(acc) * 4, kMmaAtom[1], op.getStepK()};
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               llvm::to_vector(acc.getTypes()));
  return unpackStruct(b, NVVM::MmaOp::create(b, type, lhs, rhs, acc, shape,
                                             /*b1Op=*/std::nullopt, overflow,
                                             std::array{element, element},
                                             std::array{NVVM::MMALayout::row,
                                                        NVVM::MMALayout::col}));
}

/// Multiplies one atom. Returns the four new elements of the accumulator.
static SmallVector<Value> emitAtom(Emitter &b, const tc::Chip &chip, MmaOp op,
                                   ValueRange lhs, ValueRange rhs,
                                   ValueRange acc) {
  Type element = op.getOperandElementType(0);
  if (element.isF16()) {
    Value sum = stack(
        b, {makeVector(b, acc.take_front(2)), makeVector(b, acc.take_back(2))});
    sum = nvgpu::MmaSyncOp::create(
        b, stack(b, lhs), stack(b, rhs), sum,
        std::array{kMmaAtom[0], kMmaAtom[1], op.getStepK()});
    return unpack(b, {vector::ExtractOp::create(b, sum, 0),
                      vector::ExtractOp::create(b, sum, 1)});
  }
  if (element.isF64() && chip.hasWideF64Mma)
    return emitMmaSync(b, op, lhs, rhs, acc);
  if (element.isF64()) {
    SmallVector<Value> sums =
        emitNvvm(b, op, lhs.take_front(1), rhs, acc.take_front(2));
    sums.append(emitNvvm(b, op, lhs.take_back(1), rhs, acc.take_back(2)));
    return sums;
  }
  SmallVector<Value> left = bitcastToI32(b, lhs), right = bitcastToI32(b, rhs);
  return element.isFloat(8) ? emitMmaSync(b, op, left, right, acc)
                            : emitNvvm(b, op, left, right, acc);
}

namespace {
struct LowerMmaSync : TilePattern<MmaOp> {
  using TilePattern::TilePattern;
  bool accepts(MmaOp op) const override { return !usesWgmma(op); }

  Results lower(Emitter &b, MmaOp op, Adaptor adaptor) const override {
    LayoutAttr layout = getLayout(op.getType());
    SmallVector<Value> acc(adaptor.getAcc());
    // A thread has a word of each half of the step, but only one f64.
    SmallVector<Coord> lhsOffsets{{0, 0}, {8, 0}}, rhsOffsets{{0, 0}};
    if (int64_t half = op.getStepK() / 2;
        !op.getOperandElementType(0).isF64()) {
      lhsOffsets.append({{0, half}, {8, half}});
      rhsOffsets.push_back({half, 0});
    }
    for (int64_t k = 0; k < op.getK(); k += op.getStepK()) {
      // Each run of four registers is the accumulator of one instruction.
      for (int64_t reg = 0; reg < std::ssize(acc); reg += 4) {
        auto [m, n] = layout.getCoord(reg);
        auto lhs =
            getWordsAt(adaptor.getA(), op.getA().getType(), {m, k}, lhsOffsets);
        auto rhs =
            getWordsAt(adaptor.getB(), op.getB().getType(), {k, n}, rhsOffsets);
        llvm::copy(emitAtom(b, context.getChip(), op, lhs, rhs,
                            ArrayRef(acc).slice(reg, 4)),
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
