//===- Rows.cpp - The kernels of a tc.fused that reduces ------------------===//
//
// Each piece of work is a few whole rows. If they fit the registers they are
// read once, and the region runs on that one tile. If not, the tile steps along
// them once for each reduction that needs the one before, and once to store.
//
//===----------------------------------------------------------------------===//

#include "Rows.h"
#include "Positions.h"
#include "Region.h"
#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// What a warp takes with one 16-byte access of 16-bit elements.
static constexpr int64_t kWarpRun = 256;
/// The elements of a tile of short rows, and of one that loops. Each thread
/// gets 16, so that it has several loads in flight.
static constexpr int64_t kSmallTile = 2048, kLoopTile = 4096;
static constexpr int64_t kLoopWarps = 8;
/// Beyond 16 warps, a thread has too few registers to hold its elements.
static constexpr int64_t kMaxWarps = 16;

static int64_t roundToPower(int64_t size) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(size, 1)));
}

/// For `count` contiguous rows of `length`, of which a thread can hold `held`
/// elements. As few warps as possible share a row: one needs no barrier.
static RowPlan planAlongColumns(int64_t count, int64_t length, int64_t held) {
  if (length > kMaxWarps * kLanesPerWarp * held)
    return {1, {1, kLoopTile}, kLoopWarps, /*loops=*/true};
  int64_t sharing =
      roundToPower(llvm::divideCeilSigned(length, kLanesPerWarp * held));
  int64_t unit = std::min(roundToPower(length), kWarpRun * sharing);
  int64_t width = std::max(llvm::divideCeilSigned(length, unit) * unit, unit);
  int64_t warps = std::max(sharing, kWarpsPerWarpgroup);
  int64_t rows =
      std::min(std::max(warps / sharing, kSmallTile / roundToPower(width)),
               roundToPower(count));
  return {1,
          {rows, width},
          std::clamp<int64_t>(rows * unit / kWarpRun, 1, warps),
          /*loops=*/false};
}

/// For strided rows, of which `count` lie side by side. A tile takes enough of
/// them to move whole sectors.
static RowPlan planAlongRows(int64_t count, int64_t length, int64_t held) {
  int64_t side = std::min(roundToPower(count), kLanesPerWarp);
  if (length * side > kLoopWarps * kLanesPerWarp * held)
    return {0, {kLoopTile / side, side}, kLoopWarps, /*loops=*/true};
  int64_t height = roundToPower(length);
  side = std::min(roundToPower(count), std::max(side, kSmallTile / height));
  return {0,
          {height, side},
          std::clamp<int64_t>(height * side * kLoopWarps / kLoopTile, 1,
                              kLoopWarps),
          /*loops=*/false};
}

SmallVector<RowPlan> tc::planRows(FusedOp op, const LoopNest &nest) {
  size_t dim = op.getFirstReduction().getDim();
  bool isLast = dim + 1 == nest.getRank();
  int64_t count = guessSize(nest.sizes[isLast ? dim - 1 : dim + 1]);
  int64_t bytes = 4;
  for (ReduceOp reduce : op.getOps<ReduceOp>())
    bytes = std::max(bytes, tile::getElementBytes(reduce.getType()));
  auto plan = [&](int64_t length) {
    return (isLast ? planAlongColumns : planAlongRows)(count, length,
                                                       /*held=*/128 / bytes);
  };
  if (std::optional<int64_t> length = getConstantIntValue(nest.sizes[dim]))
    return {plan(*length)};
  if (!isLast)
    return {plan(tile::kMaxExtent)};
  // Each is a kernel more to compile, and none idles more than 3 lanes in 4.
  return {plan(kWarpRun), plan(4 * kWarpRun), plan(kLoopTile),
          plan(tile::kMaxExtent)};
}

/// The reductions of `op` in rounds, of which each needs only those before it.
static SmallVector<SmallVector<ReduceOp>> getRounds(FusedOp op) {
  SmallVector<SmallVector<ReduceOp>> rounds;
  DenseMap<Operation *, size_t> needs;
  for (Operation &nested : *op.getBody()) {
    size_t round = 0;
    for (Value operand : nested.getOperands())
      round = std::max(round, needs.lookup(operand.getDefiningOp()));
    if (auto reduce = dyn_cast<ReduceOp>(nested)) {
      rounds.resize(std::max(rounds.size(), round + 1));
      rounds[round++].push_back(reduce);
    }
    needs[&nested] = round;
  }
  return rounds;
}

namespace {
class RowKernelBuilder {
public:
  RowKernelBuilder(FusedOp op, const RowPlan &plan,
                   ArrayRef<KernelOperand> operands, ValueRange scalars)
      : op(op), plan(plan), operands(operands), scalars(scalars),
        b(op.getLoc(), op.getContext()), dim(op.getFirstReduction().getDim()),
        knownLength(getConstantIntValue(op.getFirstReduction().getLength())) {}

  tile::KernelOp build(StringRef name) {
    tile::KernelOp kernel = begin(name);
    if (plan.loops)
      emitLoops();
    else
      emitOneTile();
    return kernel;
  }

private:
  /// Makes the kernel, and leaves the builder in its loop over the work.
  tile::KernelOp begin(StringRef name) {
    auto kernel = tile::KernelOp::create(
        b, name, ArrayRef<int64_t>{plan.warps, 1}, /*stages=*/1,
        ArrayRef<int64_t>{1, 1}, /*persistent=*/false,
        /*shared_bytes=*/IntegerAttr());
    body = b.createBlock(&kernel.getRegion());
    for (const KernelOperand &operand : operands)
      views.push_back(operand.view(
          b, body->addArgument(operand.memref.getType(), op.getLoc()),
          plan.tile));
    for (Value scalar : scalars)
      body->addArgument(scalar.getType(), scalar.getLoc());
    length = knownLength ? Value(Int::i32(b, *knownLength))
                         : body->addArgument(b.getI32Type(), op.getLoc());

    SmallVector<Value> extents;
    for (size_t other : llvm::seq<size_t>(views.back().getRank()))
      if (other != dim)
        extents.push_back(
            b.createOrFold<tile::NumTilesOp>(views.back(), other));
    work = tile::ForWorkOp::create(b, extents, /*band=*/1);
    b.setInsertionPointToStart(work.getBody());
    return kernel;
  }

  RankedTensorType getTileType(Type element) const {
    return RankedTensorType::get(plan.tile, element);
  }

  /// Runs `emit` on the region of the tile that lies `step` tiles along the
  /// rows. It knows the reductions that are done.
  void withTile(Value step, function_ref<void(RegionTiles &)> emit) {
    place.assign(work.getBody()->args_begin(), work.getBody()->args_end());
    place.insert(place.begin() + dim, step);
    RegionTiles region(b, plan.tile, place);
    region.fetch = [&](BlockArgument element) {
      tile::ViewOp view = views[element.getArgNumber()];
      return region.fromStorage(
          tile::LoadOp::create(b, getTileType(view.getType().getElementType()),
                               view, place),
          element.getType());
    };
    for (auto [scalar, argument] :
         llvm::zip(scalars, body->getArguments().drop_front(operands.size())))
      region.bindScalar(scalar, argument);
    for (auto [reduction, total] : totals)
      region.bind(reduction, {total});
    emit(region);
  }

  /// What `reduce` combines of this tile. Past the end of a row, that is
  /// nothing, whatever the region makes of the zeros there.
  Value getTerms(RegionTiles &region, ReduceOp reduce) {
    Value terms = region.get(reduce.getInput()).re;
    if (knownLength && *knownLength > 0 && *knownLength % plan.getWidth() == 0)
      return terms;
    Int positions(b, emitPositions(b, plan.tile, place, dim));
    Value end = tensor::SplatOp::create(b, length, getTileType(b.getI32Type()));
    return (positions < end)
        .select(Int(b, terms),
                tile::getIdentity(b, reduce.getCombiner(), terms.getType()));
  }

  Value finish(ReduceOp reduce, Value terms) {
    Value total =
        tile::ReduceOp::create(b, reduce.getLoc(), terms.getType(),
                               reduce.getCombiner(), terms, plan.axis);
    totals.emplace_back(reduce, total);
    return total;
  }

  void store(RegionTiles &region) {
    tile::StoreOp::create(b, region.toStorage(region.get(op.getYielded())),
                          views.back(), place);
  }

  void emitOneTile() {
    withTile(Int::i32(b, 0), [&](RegionTiles &region) {
      for (ReduceOp reduce : op.getOps<ReduceOp>())
        region.bind(reduce, {finish(reduce, getTerms(region, reduce))});
      store(region);
    });
  }

  /// A loop along the rows, in which `emit` updates the tiles `carried`.
  ValueRange
  emitSteps(SmallVector<Value> carried,
            function_ref<void(RegionTiles &, MutableArrayRef<Value>)> emit) {
    auto loop = scf::ForOp::create(
        b, Int::i32(b, 0), Int(b, length).ceilDiv(plan.getWidth()),
        Int::i32(b, 1), carried,
        [](OpBuilder &, Location, Value, ValueRange) {});
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    llvm::copy(loop.getRegionIterArgs(), carried.begin());
    withTile(loop.getInductionVar(),
             [&](RegionTiles &region) { emit(region, carried); });
    scf::YieldOp::create(b, carried);
    return loop.getResults();
  }

  void emitLoops() {
    // Threads combine on their own in a loop, and with each other after it.
    for (ArrayRef<ReduceOp> round : getRounds(op)) {
      auto identities = llvm::map_to_vector(round, [&](ReduceOp reduce) {
        return tile::getIdentity(b, reduce.getCombiner(),
                                 getTileType(reduce.getType()));
      });
      ValueRange partials = emitSteps(
          identities, [&](RegionTiles &region, MutableArrayRef<Value> carried) {
            for (auto [index, partial] : llvm::enumerate(carried)) {
              ReduceOp reduce = round[index];
              partial = tile::combine(b, reduce.getCombiner(), partial,
                                      getTerms(region, reduce));
            }
          });
      for (auto [reduce, partial] : llvm::zip(round, partials))
        finish(reduce, partial);
    }
    if (views.back().getSourceType().getDimSize(dim) == 1)
      withTile(Int::i32(b, 0), [&](RegionTiles &region) { store(region); });
    else
      emitSteps({}, [&](RegionTiles &region, auto) { store(region); });
  }

  FusedOp op;
  const RowPlan &plan;
  ArrayRef<KernelOperand> operands;
  ValueRange scalars;
  ImplicitLocOpBuilder b;
  size_t dim;
  std::optional<int64_t> knownLength;

  Block *body = nullptr;
  tile::ForWorkOp work;
  SmallVector<tile::ViewOp> views;
  Value length;
  /// The indices of the tile that is being built.
  SmallVector<Value> place;
  /// Each reduction that is done, with its tile.
  SmallVector<std::pair<Value, Value>> totals;
};
} // namespace

tile::KernelOp tc::buildRowKernel(FusedOp op, const RowPlan &plan,
                                  StringRef name,
                                  ArrayRef<KernelOperand> operands,
                                  ValueRange scalars) {
  return RowKernelBuilder(op, plan, operands, scalars).build(name);
}
