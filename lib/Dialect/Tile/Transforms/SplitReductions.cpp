//===- SplitReductions.cpp - Reductions and scans across warps ------------===//

#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

#include <numeric>

namespace mlir::tile {
#define GEN_PASS_DEF_TILESPLITREDUCTIONS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// Up to this many partial results, each thread reads all that it needs and
/// reduces them itself, which saves a second pass through shared memory.
static constexpr int64_t kMaxPartialsPerThread = 32;

/// Moves a tile of partial results so that no two warps share a line along
/// `dim`. The threads go to different lines first.
static Value gatherIntoWarps(ImplicitLocOpBuilder &b, Value tile, int dim) {
  Coord shape = getTileShape(tile.getType()), lines = shape;
  lines[dim] = 1;
  LayoutAttr layout = getCoalescedLayout(
      b.getContext(), lines, /*vector=*/1,
      tile.getDefiningOp()->getParentOfType<KernelOp>().getComputeWarps());
  int64_t taken = layout.getCount(Owner::Lane);
  int64_t lanes = std::gcd(shape[dim], tc::kLanesPerWarp / taken);
  return RelayoutOp::create(
      b,
      layout.withDigits(dim, {{lanes, Owner::Lane, taken},
                              {shape[dim] / lanes, Owner::Register, 1}}),
      tile);
}

static void splitReduction(ReduceOp op) {
  SmallVector<Digit> warps = op.getReducedDigits(Owner::Warp);
  if (warps.empty() || op.getPerWarp())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  int dim = static_cast<int>(op.getDim());
  LayoutAttr spread =
      getLayout(op.getSource().getType()).withDigits(dim, warps);
  Value partial = ReduceOp::create(
      b, getRegisterType(spread, op.getType().getElementType()),
      op.getCombiner(), op.getSource(), dim, /*per_warp=*/true);

  LayoutAttr needed =
      spread.withDigits(dim, Digit{spread.getShape()[dim], Owner::Register, 1});
  if (needed.getCount(Owner::Register) > kMaxPartialsPerThread) {
    partial = ReduceOp::create(b, op.getCombiner(),
                               gatherIntoWarps(b, partial, dim), dim);
    needed = spread.withDigits(dim, {});
  }
  op.getSourceMutable().set(RelayoutOp::create(b, needed, partial));
}

/// Reshapes `tile` to rows of `columns` elements, which its layout must allow.
static Value reshape(ImplicitLocOpBuilder &b, Value tile, int64_t columns) {
  LayoutAttr layout = getLayout(tile.getType());
  auto rows = llvm::to_vector_of<Digit>(
      llvm::concat<const Digit>(layout.getRows(), layout.getColumns()));
  SmallVector<Digit> low;
  while (columns > 1) {
    // Normalization may have joined two digits across the new boundary.
    Digit &last = rows.back();
    int64_t size = std::min(last.size, columns);
    low.insert(low.begin(), {size, last.owner, last.stride});
    columns /= size;
    last = {last.size / size, last.owner, last.stride * size};
    if (last.size == 1)
      rows.pop_back();
  }
  return ReshapeOp::create(
      b,
      getRegisterType(LayoutAttr::getNormalized(b.getContext(), rows, low),
                      getTileElementType(tile.getType())),
      tile);
}

/// Scans rows that cross warps. A segment is a run of a row that one warp
/// holds. Each is scanned on its own, and then takes in the total of those
/// before it.
static Value scanRows(ImplicitLocOpBuilder &b, ScanOp op, Value tile) {
  Combiner combiner = op.getCombiner();
  LayoutAttr layout = getLayout(tile.getType());
  int64_t columns = layout.getShape()[1], length = 1;
  for (Digit digit : layout.getColumns())
    length = digit.owner == Owner::Warp ? 1 : length * digit.size;

  Value segments = reshape(b, tile, length);
  Value totals =
      reshape(b, ReduceOp::create(b, combiner, segments, 1), columns / length);
  Value carries = ScanOp::create(b, combiner, gatherIntoWarps(b, totals, 1), 1,
                                 /*exclusive=*/true);
  carries = RelayoutOp::create(b, getLayout(totals.getType()), carries);
  carries = BroadcastOp::create(b, segments.getType(), reshape(b, carries, 1));
  Value local = ScanOp::create(b, combiner, segments, 1, op.getExclusive());
  return ReshapeOp::create(b, tile.getType(),
                           combine(b, combiner, carries, local));
}

static void splitScan(ScanOp op) {
  if (!op.crossesWarps())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto orient = [&](Value tile) {
    return op.getDim() == 1 ? tile : swapDims(b, tile);
  };
  op.replaceAllUsesWith(orient(scanRows(b, op, orient(op.getSource()))));
  op.erase();
}

namespace {
struct SplitReductions : tile::impl::TileSplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    if (failed(requireLayouts(getOperation())))
      return signalPassFailure();
    getOperation().walk(splitReduction);
    getOperation().walk(splitScan);
  }
};
} // namespace
