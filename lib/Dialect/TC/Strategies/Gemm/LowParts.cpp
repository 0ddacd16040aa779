//===- LowParts.cpp - The operands of 3xTF32 ------------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/LowParts.h"

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Real.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

Tf32Parts tc::splitForTf32(ImplicitLocOpBuilder &b, Value operand) {
  constexpr int32_t kSignAndLowBits = INT32_MIN | ((1 << 13) - 1);
  Real whole(b, isa<BufferType>(operand.getType()) ? readWhole(b, operand)
                                                   : operand);
  // One LOP3 both restores the sign and clears the low bits.
  Int size = whole.abs().atMost(kLargestF32).getBits();
  Real high = whole.withBits(size ^ (whole.getBits() & kSignAndLowBits));
  return {high, whole - high};
}

SmallVector<Value> tc::multiplyAs3xTf32(ImplicitLocOpBuilder &b, Value lhs,
                                        ValueRange rhs, ValueRange totals,
                                        MmaBuilder multiply, Value lowRhs) {
  // The three products of high and low parts start from zero, and are added in
  // true f32. The small ones come first: beside the large one, Tensor Cores
  // would cut them off.
  SmallVector<Value> sums(totals.size(), Real(b, totals.front()).like(0));
  auto accumulate = [&](Value left, ValueRange rights) {
    for (auto [right, sum] : llvm::zip_equal(rights, sums))
      sum = multiply(left, right, sum);
  };
  Tf32Parts parts = splitForTf32(b, lhs);
  accumulate(parts.low, rhs);
  // An infinity on the right makes a NaN with a low part of zero. Any finite
  // number will do in its place, because the large product is then infinite or
  // NaN, as it should be.
  for (Value &sum : sums)
    sum = arith::MaxNumFOp::create(b, sum, Real(b, sum).like(-kLargestF32));
  // This product makes no such NaN, and carries the real ones of both sides.
  // The large one cannot: it reads a NaN with only low bits as an infinity.
  accumulate(parts.high, llvm::map_to_vector(rhs, [&](Value right) {
               return lowRhs ? lowRhs : splitForTf32(b, right).low;
             }));
  accumulate(lhs, rhs);
  for (auto [sum, total] : llvm::zip(sums, totals))
    sum = arith::AddFOp::create(b, total, sum);
  return sums;
}

MemRefType tc::getLowPartsType(const Gemm &gemm) {
  if (!gemm.splitsF32() || gemm.getWindow())
    return nullptr;
  GroupOp group = gemm.getGroup();
  MatmulProblem problem = getMatmulProblem(gemm);
  Chip chip = getDeviceChip(group);
  if (!KernelMemory(problem, chip, Schedule::of(group.getScheduleAttr()))
           .splitsOnce())
    return nullptr;
  int64_t unit = kVectorBytes / getElementBytes(problem.operand);
  return MemRefType::get(
      {problem.n, llvm::divideCeilSigned(problem.k, unit) * unit},
      problem.operand);
}

bool tc::hasLowParts(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  return group.getScratch() && group.getSchedule()->getNumPartials() == 1;
}

KernelOperand tc::getLowParts(GroupKernel &kernel) {
  return {kernel.getArgument(kernel.group.getScratch()), /*transposed=*/true,
          kVectorBytes, kVectorBytes};
}

void tc::storeLowParts(GroupKernel &kernel, const KernelOperand &rhs) {
  // Along K and N. Each thread has four vectors in flight.
  constexpr Coord kTile{128, 16};
  ImplicitLocOpBuilder &b = kernel.b;
  kernel.kernel.setWarps({kWarpsPerWarpgroup, 1});
  ViewOp from = rhs.view(b, kTile), to = getLowParts(kernel).view(b, kTile);
  ValueRange place = kernel.beginWork(
      {b.createOrFold<NumTilesOp>(to, 0), b.createOrFold<NumTilesOp>(to, 1)});
  Value whole = LoadOp::create(
      b, RankedTensorType::get(from.getType().getShape(), rhs.getElementType()),
      from, place);
  StoreOp::create(b, splitForTf32(b, whole).low, to, place);
}
