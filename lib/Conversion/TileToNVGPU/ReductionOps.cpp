//===- ReductionOps.cpp - Reductions inside a warp ------------------------===//

#include "Lowering.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <map>

using namespace mlir;
using namespace mlir::tile;

/// The value of the lane that differs from this one in `bit`.
static Value exchange(Emitter &b, Value value, int64_t bit) {
  Type type = value.getType();
  if (getElementBytes(type) == 4)
    return NVVM::ShflOp::create(
        b, type, Int::i32(b, -1), value, Int::i32(b, bit),
        Int::i32(b, tc::kLanesPerWarp - 1), NVVM::ShflKind::bfly, UnitAttr());
  Int bits(b, b.createOrFold<arith::BitcastOp>(b.getI64Type(), value));
  Int low(b, exchange(b, bits.toI32(), bit));
  Int high(b, exchange(b, (bits >> 32).toI32(), bit));
  return b.createOrFold<arith::BitcastOp>(
      type, Value((high.toI64() << 32) | low.toI64()));
}

/// A tree has a shorter chain of latencies than a loop, and a smaller error.
static Value combineAll(Emitter &b, Combiner combiner, ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value first = combineAll(b, combiner, values.take_front(half));
  return combine(b, combiner, first,
                 combineAll(b, combiner, values.drop_front(half)));
}

namespace {
struct LowerReduce : TilePattern<ReduceOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ReduceOp op, Adaptor adaptor) const override {
    size_t kept = 1 - op.getDim();
    LayoutAttr from = getLayout(op.getSource().getType()),
               to = getLayout(op.getType());
    std::map<int64_t, SmallVector<Value>> rows;
    for (int64_t reg : llvm::seq(from.getCount(Owner::Register)))
      rows[from.getCoord(reg)[kept]].push_back(adaptor.getSource()[reg]);

    // Both lanes of a pair combine the same two values, so all end up equal.
    DenseMap<int64_t, Value> totals;
    for (auto &[row, elements] : rows) {
      Value total = combineAll(b, op.getCombiner(), elements);
      for (Digit digit : op.getReducedDigits(Owner::Lane))
        for (int64_t bit = digit.stride; bit < digit.stride * digit.size;
             bit *= 2)
          total = combine(b, op.getCombiner(), total, exchange(b, total, bit));
      totals[row] = total;
    }

    SmallVector<Value> elements;
    for (int64_t reg : llvm::seq(to.getCount(Owner::Register)))
      elements.push_back(totals.at(to.getCoord(reg)[kept]));
    return {elements};
  }
};
} // namespace

void tile::populateReductionPatterns(const TypeConverter &converter,
                                     const KernelContext &context,
                                     RewritePatternSet &patterns) {
  patterns.add<LowerReduce>(converter, context);
}
