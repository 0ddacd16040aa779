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
