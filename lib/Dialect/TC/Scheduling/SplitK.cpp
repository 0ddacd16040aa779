//===- SplitK.cpp - Which tiles have a split K ----------------------------===//

#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/StreamingSchedule.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

bool tc::canSumWholeRows(const MatmulProblem &problem) {
  // A dynamic size could grow until split-K only wastes memory.
  if (problem.needsWhole[0] == problem.needsWhole[1] || problem.isDynamic ||
      problem.taps > 0 || problem.isBatchInvariant)
    return false;
  int64_t bytes = problem.products *
                  tile::getElementBytes(getAccumulatorType(problem.operand));
  return (problem.needsWhole[0] ? problem.m : problem.n) * bytes <=
         getLongestHeldRow(/*isContiguous=*/true) * int64_t{sizeof(float)};
}

SmallVector<OpFoldResult> tc::getPartsSizes(ImplicitLocOpBuilder &b,
                                            const Gemm &gemm) {
  ScheduleAttr schedule = gemm.getGroup().getScheduleAttr();
  GemmSpace space(b, gemm);
  auto sizes = llvm::map_to_vector(
      space.order, [&](unsigned dim) { return space.sizes[dim]; });
  Tail tail = Tail::of(schedule, llvm::map_to_vector(sizes, getStaticValue));
  Value &cut = sizes.end()[tail.dim - 2];
  cut = Int(b, cut) - tail.first * schedule.getTile()[tail.dim];

  int64_t unit =
      kVectorBytes * 8 / gemm.front().getType().getIntOrFloatBitWidth();
  sizes.back() = Int(b, sizes.back()).ceilDiv(unit) * unit;
  SmallVector<OpFoldResult> all{b.getIndexAttr(
      std::ssize(gemm.getContractions()) * schedule.getNumPartials())};
  all.append(getAsOpFoldResult(sizes));
  return all;
}

MemRefType tc::getPartsType(const Gemm &gemm) {
  ScratchBuilder b(gemm.getGroup());
  return MemRefType::get(decomposeMixedValues(getPartsSizes(b, gemm)).first,
                         gemm.front().getType());
}
