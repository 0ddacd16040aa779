//===- Split.cpp - Which tiles have a split K -----------------------------===//

#include "tc/Dialect/TC/Utils/Split.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static Type getSumType(FusedOp op) {
  return getAccumulatorType(getElementTypeOrSelf(op.getFactors().front()));
}

SmallVector<OpFoldResult> tc::getPartsSizes(ImplicitLocOpBuilder &b,
                                            FusedOp op) {
  ScheduleAttr schedule = op.getScheduleAttr();
  SmallVector<Value> sizes = LoopNest::of(b, op).output.sizes;
  Tail tail = Tail::of(schedule, llvm::map_to_vector(sizes, getStaticValue));
  Value &cut = sizes.end()[tail.dim - 2];
  cut = Int(b, cut) - tail.first * schedule.getTile()[tail.dim];

  int64_t unit = kVectorBytes * 8 / getSumType(op).getIntOrFloatBitWidth();
  sizes.back() = Int(b, sizes.back()).ceilDiv(unit) * unit;
  SmallVector<OpFoldResult> all{
      b.getIndexAttr(op.getNumProducts() * schedule.getNumPartials())};
  all.append(getAsOpFoldResult(sizes));
  return all;
}

MemRefType tc::getPartsType(FusedOp op) {
  ScratchBuilder b(op);
  return MemRefType::get(decomposeMixedValues(getPartsSizes(b, op)).first,
                         getSumType(op));
}
