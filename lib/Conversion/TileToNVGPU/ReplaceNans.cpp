//===- ReplaceNans.cpp - A slow path for the elements that are NaN --------===//
//
// The common case must cost little, and the region must be emitted only once.
// So a thread tests all of its registers together, and branches around a loop:
//
//   if (any of r0 ... rN is NaN)
//     for (i in 0 ... N)
//       r0, ..., rN = r1, ..., rN, (r0 is NaN ? region(position of i) : r0)
//
// Registers cannot be indexed, so the loop rotates them past the region.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "Registers.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::tile;

/// Emits `condition ? replace() : kept`, with a branch.
static ValueRange replaceIf(Emitter &b, Value condition, ValueRange kept,
                            function_ref<SmallVector<Value>()> replace) {
  auto branch = scf::IfOp::create(b, kept.getTypes(), condition,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, replace());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, kept);
  return branch.getResults();
}

static Int isEitherNan(Emitter &b, Value first, Value second) {
  return {b,
          arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, first, second)};
}

/// `LayoutAttr::getCoord` along `dim`, for a register that is not a constant.
static Int getRegisterCoord(Emitter &b, LayoutAttr layout, int dim, Int reg) {
  Int coord = Int::i32(b, 0);
  for (Digit digit : layout.getDigits(dim)) {
    coord = coord * digit.size;
    if (digit.owner == Owner::Register)
      coord = coord + reg / digit.stride % digit.size;
  }
  return coord;
}

namespace {
struct LowerReplaceNans : TilePattern<ReplaceNansOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ReplaceNansOp op, Adaptor adaptor) const override {
    SmallVector<Value> elements = unpack(b, adaptor.getSource());
    Int anyNan(b, arith::ConstantIntOp::create(b, 0, 1));
    for (size_t reg = 0; reg < elements.size(); reg += 2)
      anyNan = anyNan | isEitherNan(b, elements[reg],
                                    elements[(reg + 1) % elements.size()]);
    ValueRange replaced = replaceIf(b, anyNan, elements,
                                    [&] { return emitLoop(b, op, elements); });
    return {pack(b, replaced, op.getType())};
  }

private:
  SmallVector<Value> emitLoop(Emitter &b, ReplaceNansOp op,
                              ArrayRef<Value> elements) const {
    auto loop =
        scf::ForOp::create(b, Int::i32(b, 0), Int::i32(b, std::ssize(elements)),
                           Int::i32(b, 1), elements);
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointToStart(loop.getBody());
    Value first = loop.getRegionIterArg(0);
    auto rotated =
        llvm::to_vector_of<Value>(loop.getRegionIterArgs().drop_front());
    llvm::append_range(
        rotated, replaceIf(b, isEitherNan(b, first, first), first, [&] {
          return emitRegion(b, op, Int(b, loop.getInductionVar()));
        }));
    scf::YieldOp::create(b, rotated);
    return SmallVector<Value>(loop.getResults());
  }

  /// What the region gives for the element in register `reg`.
  SmallVector<Value> emitRegion(Emitter &b, ReplaceNansOp op, Int reg) const {
    LayoutAttr layout = getLayout(op.getType());
    std::array thread = context.getThreadCoord(b, layout);
    IRMapping mapping;
    for (int dim : {0, 1})
      mapping.map(op.getBody()->getArgument(dim),
                  Value(thread[dim] + getRegisterCoord(b, layout, dim, reg)));
    for (Operation &nested : op.getBody()->without_terminator())
      b.clone(nested, mapping);
    return {mapping.lookupOrDefault(op.getYielded())};
  }
};
} // namespace

void tile::populateReplaceNansPatterns(const TypeConverter &converter,
                                       const KernelContext &context,
                                       RewritePatternSet &patterns) {
  patterns.add<LowerReplaceNans>(converter, context);
}
