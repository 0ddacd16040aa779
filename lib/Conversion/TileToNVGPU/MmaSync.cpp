//===- MmaSync.cpp - Products by mma.sync ---------------------------------===//

#include "Registers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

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

/// One instruction. Returns the four new elements of the accumulator.
static SmallVector<Value> emitInstruction(Emitter &b, MmaOp op, ValueRange lhs,
                                          ValueRange rhs, ValueRange acc) {
  std::array<int64_t, 3> shape{kMmaAtom[0], kMmaAtom[1], op.getStepK()};
  if (getTileElementType(op.getA().getType()).isF16()) {
    Value sum = stack(
        b, {makeVector(b, acc.take_front(2)), makeVector(b, acc.take_back(2))});
    sum = nvgpu::MmaSyncOp::create(b, stack(b, lhs), stack(b, rhs), sum, shape);
    return unpack(b, {vector::ExtractOp::create(b, sum, 0),
                      vector::ExtractOp::create(b, sum, 1)});
  }
  // `nvgpu.mma.sync` does not lower for bf16.
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               llvm::to_vector(acc.getTypes()));
  return unpackStruct(
      b, NVVM::MmaOp::create(
             b, type, bitcastToI32(b, lhs), bitcastToI32(b, rhs), acc, shape,
             /*b1Op=*/std::nullopt, /*intOverflow=*/std::nullopt,
             std::array{NVVM::MMATypes::bf16, NVVM::MMATypes::bf16},
             std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

namespace {
struct LowerMmaSync : TilePattern<MmaOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, MmaOp op, Adaptor adaptor) const override {
    LayoutAttr layout = getLayout(op.getType());
    SmallVector<Value> acc(adaptor.getAcc());
    int64_t half = op.getStepK() / 2;
    for (int64_t k = 0; k < op.getK(); k += op.getStepK()) {
      // Each run of four registers is the accumulator of one instruction.
      for (int64_t reg = 0; reg < std::ssize(acc); reg += 4) {
        auto [m, n] = layout.getCoord(reg);
        auto lhs = getWordsAt(adaptor.getA(), op.getA().getType(), {m, k},
                              {{0, 0}, {8, 0}, {0, half}, {8, half}});
        auto rhs = getWordsAt(adaptor.getB(), op.getB().getType(), {k, n},
                              {{0, 0}, {half, 0}});
        llvm::copy(
            emitInstruction(b, op, lhs, rhs, ArrayRef(acc).slice(reg, 4)),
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
