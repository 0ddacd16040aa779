//===- ReductionOps.cpp - Reductions and scans inside a warp --------------===//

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
/// A work-efficient scan of one row, digit by digit. On the way up each digit
/// combines the values that it tells apart into one total. On the way down it
/// turns what precedes that total into what precedes each of them.
struct RowScan {
  Emitter &b;
  Combiner combiner;
  Int lane;

  /// The exclusive prefixes of a thread's `values`, which are in the row's
  /// order, and which `digits` tell apart.
  SmallVector<Value> getPrefixes(ArrayRef<Digit> digits,
                                 ArrayRef<Value> values) {
    if (digits.empty())
      return {getIdentity(b, combiner, values.front().getType())};
    return digits.back().owner == Owner::Lane ? acrossLanes(digits, values)
                                              : acrossRegisters(digits, values);
  }

  SmallVector<Value> acrossRegisters(ArrayRef<Digit> digits,
                                     ArrayRef<Value> values) {
    size_t size = digits.back().size;
    SmallVector<Value> totals, prefixes;
    for (size_t first = 0; first < values.size(); first += size)
      totals.push_back(combineAll(b, combiner, values.slice(first, size)));
    SmallVector<Value> carries = getPrefixes(digits.drop_back(), totals);
    for (size_t i : llvm::seq(values.size()))
      prefixes.push_back(
          i % size == 0 ? carries[i / size]
                        : combine(b, combiner, prefixes.back(), values[i - 1]));
    return prefixes;
  }

  SmallVector<Value> acrossLanes(ArrayRef<Digit> digits,
                                 ArrayRef<Value> values) {
    // Take the digit's lowest bit, and leave the others to the recursion.
    SmallVector<Digit> rest(digits);
    int64_t bit = rest.back().stride;
    rest.back() = {rest.back().size / 2, Owner::Lane, 2 * bit};
    if (rest.back().size == 1)
      rest.pop_back();

    SmallVector<Value> others, totals;
    for (Value value : values) {
      others.push_back(exchange(b, value, bit));
      totals.push_back(combine(b, combiner, value, others.back()));
    }
    SmallVector<Value> prefixes = getPrefixes(rest, totals);
    Value isFirst = (lane & bit).equals(0);
    for (auto [prefix, other] : llvm::zip(prefixes, others))
      prefix = arith::SelectOp::create(b, isFirst, prefix,
                                       combine(b, combiner, prefix, other));
    return prefixes;
  }
};

struct LowerScan : TilePattern<ScanOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ScanOp op, Adaptor adaptor) const override {
    LayoutAttr layout = getLayout(op.getType());
    if (op.getDim() == 0)
      layout = layout.transpose();
    // The registers of each row, by their column.
    std::map<int64_t, std::map<int64_t, int64_t>> rows;
    for (int64_t reg : llvm::seq(layout.getCount(Owner::Register))) {
      auto [row, column] = layout.getCoord(reg);
      rows[row][column] = reg;
    }

    RowScan scan{b, op.getCombiner(), context.getLane(b)};
    SmallVector<Value> elements(adaptor.getSource());
    for (const auto &row : llvm::make_second_range(rows)) {
      auto registers = llvm::to_vector(llvm::make_second_range(row));
      auto values = llvm::map_to_vector(
          registers, [&](int64_t reg) { return elements[reg]; });
      for (auto [reg, prefix] :
           llvm::zip(registers, scan.getPrefixes(layout.getColumns(), values)))
        elements[reg] = op.getExclusive() ? prefix
                                          : combine(b, op.getCombiner(), prefix,
                                                    elements[reg]);
    }
    return {elements};
  }
};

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
  patterns.add<LowerReduce, LowerScan>(converter, context);
}
