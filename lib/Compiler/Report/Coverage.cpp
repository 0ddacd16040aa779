//===- Coverage.cpp - The part of an operand that a kernel reaches --------===//
//
// The head and the tail of a product see whole operands, but each takes only
// some of their tiles.
//
//===----------------------------------------------------------------------===//

#include "Costs.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Bounds the indices of a sequential kernel by those of its loops.
class Ranges {
public:
  ConstantIntRanges get(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    ConstantIntRanges range = compute(value);
    known.try_emplace(value, range);
    return range;
  }

private:
  ConstantIntRanges compute(Value value) {
    unsigned width = ConstantIntRanges::getStorageBitwidth(value.getType());
    ConstantIntRanges range = ConstantIntRanges::maxRange(width);
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      Operation *owner = argument.getOwner()->getParentOp();
      if (auto nest = dyn_cast<tile::ForWorkOp>(owner))
        return getBelow(APInt::getZero(width),
                        nest.getExtents()[argument.getArgNumber()]);
      auto loop = dyn_cast<scf::ForOp>(owner);
      return loop && value == loop.getInductionVar()
                 ? getBelow(get(loop.getLowerBound()).smin(),
                            loop.getUpperBound())
                 : range;
    }
    auto op = value.getDefiningOp<InferIntRangeInterface>();
    if (!op || !llvm::all_of(op->getOperandTypes(),
                             llvm::IsaPred<IntegerType, IndexType>))
      return range;
    op.inferResultRanges(
        llvm::map_to_vector(op->getOperands(),
                            [&](Value operand) { return get(operand); }),
        [&](Value result, const ConstantIntRanges &inferred) {
          if (result == value)
            range = inferred;
        });
    return range;
  }

  ConstantIntRanges getBelow(const APInt &first, Value end) {
    APInt last = get(end).smax();
    return ConstantIntRanges::fromSigned(first,
                                         last.sgt(first) ? last - 1 : first);
  }

  DenseMap<Value, ConstantIntRanges> known;
};
} // namespace

/// The rows of `view` for `side` 0, and its columns for 1.
static double countSide(tile::ViewOp view, int side) {
  ArrayRef<int64_t> sizes = view.getSourceType().getShape();
  if (!view.getWindow() || side == 1)
    return toCount(view.getDimSize(view.getRank() + side - 2));
  sizes = sizes.drop_front(view.getNumBatches());
  double positions = toCount(sizes.front());
  for (auto [dim, size] :
       llvm::zip(view.getWindow()->getDims(), sizes.drop_front()))
    positions *=
        ShapedType::isDynamic(size) ? NAN : toCount(dim.countPositions(size));
  return positions;
}

double tc::getCoverage(tile::ViewOp view, ValueRange indices) {
  Ranges ranges;
  double share = 1;
  for (int side : {0, 1}) {
    double size = countSide(view, side),
           step = toCount(view.getType().getShape()[side]);
    if (!(size > 0) || view.getStrides().end()[side - 2] == 0 ||
        view.getSliding() || !view.getOrigin().empty() ||
        (side == 0 && tile::hasPatches(view)))
      continue;
    ConstantIntRanges range = ranges.get(indices.take_back(2)[side]);
    auto clip = [&](double tiles) {
      return std::clamp(tiles * step, 0.0, size);
    };
    share *= (clip(range.smax().signedRoundToDouble() + 1) -
              clip(range.smin().signedRoundToDouble())) /
             size;
  }
  return share;
}
